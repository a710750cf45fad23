// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A pretend Gaudi2 for the unmodified habanalabs.ko. That driver sleeps between its polls, so
 * nothing is trapped: the BARs are hidden RAM, and a timer looks at the few registers that matter.
 * It runs no job. Load it only in a throw-away guest, and never beside fakegpu.
 */
#include <linux/crc32.h>
#include <linux/debugfs.h>
#include <linux/habanalabs/cpucp_if.h>
#include <linux/hrtimer.h>
#include <linux/hwmon.h>
#include <linux/irq.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/version.h>

#define BUS 0x50
#define TICK_NS NSEC_PER_MSEC  /* the driver gives the MMU two */
#define REGISTERS_AT 0x4000000 /* in the first BAR */
#define SRAM_AT 0xd000000
#define SRAM_ADDRESS 0x1000fffffd000000ULL
#define DCORE 0x200000
#define ENGINE 0x10000
#define QUEUE_LENGTH 4096
#define MSIX_CAPABILITY 16

/* Byte offsets. */
enum {
    TPC_QUEUES = 0x400a000,
    TPC_STATUS = 0x400bd84,
    DRAM_MMU = 0x4081000,
    MME_QUEUES = 0x40ca000,
    MME_STATUS = 0x40cb000,
    SYNC_OBJECTS = 0x4100000,
    COPY_DONE_RING = 0x411e054, /* its high half is 0x100 further */
    EDMA_QUEUES = 0x41ca000,
    EDMA_DONE_ADDRESS = 0x41cb8c0,
    EDMA_DONE_VALUE = 0x41cb8c4,
    UNHEEDED = 0x4c4b100,
    HALT = 0x4c4b104,
    FEATURES = 0x4c4b150,
    REPLY = 0x4c4b15c,
    BOOT_ERRORS = 0x4c4b160,
    BOOT_STATUS = 0x4c4b300,
    COMMAND = 0x4c4b304,
    PDMA_QUEUES = 0x4c8a000,
    DIRTY = 0x4cc1174,
    MESSAGES_WRITTEN = 0x4cc1200,
    MESSAGE_RING = 0x4cc1204,
    EVENT_RING = 0x4cc1220,
    EVENT_RING_BYTES = 0x4cc1228,
    RINGS_STATE = 0x4cc1230,
    HOST_MMU = 0x4d01000,
    ROTATOR_QUEUES = 0x4e0a000,
    COPY_START = 0x4e8b8ec,
};

static const struct {
    u64 start, size;
} bars[] = { { SZ_4G, SZ_256M }, { SZ_4G + SZ_256M, SZ_16K }, { 2 * SZ_4G, SZ_4G } };

static u8 *bar;
#define REG(offset) (*(u32 *)(bar + REGISTERS_AT + (offset)))

static u32 config[64], boot_command, messages_read, events_written, pending_irq;
static u32 busy_tpcs, messages;
static struct pci_dev *device;
static struct hrtimer timer;

static void *host_memory(u32 low, u32 high)
{
    return phys_to_virt(low | (u64)high << 32);
}

static void make_idle(u32 queues)
{
    REG(queues + 0x1c) = REG(queues + 0x20) = REG(queues + 0xd84) = U32_MAX;
}

static void write_boot_descriptor(void)
{
    struct lkd_fw_comms_desc *descriptor = memset(bar + SRAM_AT, 0, sizeof(*descriptor));
    struct cpu_dyn_regs *places = &descriptor->cpu_dyn_regs;

    memset32((u32 *)places, UNHEEDED, sizeof(*places) / 4);
    places->cpu_boot_dev_sts0 = FEATURES;
    places->cpu_boot_dev_sts1 = FEATURES + 4;
    places->cpu_boot_err0 = BOOT_ERRORS;
    places->cpu_boot_err1 = BOOT_ERRORS + 4;
    places->cpu_boot_status = BOOT_STATUS;
    places->kmd_msg_to_cpu = COMMAND;
    places->cpu_cmd_status_to_host = REPLY;
    places->gic_host_halt_irq = HALT;
    strscpy(descriptor->cur_fw_ver, "Preboot version hl-gaudi2-1.17.0-fw-51.2.0-sec-9 (pretend)");
    descriptor->img_addr = SRAM_ADDRESS + SZ_1M;
    descriptor->header.magic = HL_COMMS_DESC_MAGIC;
    descriptor->header.version = HL_COMMS_DESC_VER;
    descriptor->header.size = sizeof(*descriptor) - sizeof(descriptor->header);
    descriptor->header.crc32 = ~crc32_le(U32_MAX, (u8 *)places, descriptor->header.size);
}

static void reset(void)
{
    REG(HALT) = REG(DIRTY) = 0;
    REG(BOOT_STATUS) = CPU_BOOT_STATUS_WAITING_FOR_BOOT_FIT;
    REG(FEATURES) = CPU_BOOT_DEV_STS0_ENABLED | CPU_BOOT_DEV_STS0_FW_LD_COM_EN |
                    CPU_BOOT_DEV_STS0_FW_HARD_RST_EN | CPU_BOOT_DEV_STS0_SECURITY_EN |
                    CPU_BOOT_DEV_STS0_MAP_HWMON_EN;
    REG(MESSAGES_WRITTEN) = messages_read = events_written = 0;

    for (u32 dcore = 0; dcore < 4 * DCORE; dcore += DCORE) {
        for (u32 tpc = dcore; tpc < dcore + 7 * ENGINE; tpc += ENGINE) {
            make_idle(TPC_QUEUES + tpc);
            REG(TPC_STATUS + tpc) = U32_MAX;
        }
        make_idle(MME_QUEUES + dcore);
        REG(MME_STATUS + dcore) = U32_MAX;
        make_idle(EDMA_QUEUES + dcore);
        make_idle(EDMA_QUEUES + dcore + ENGINE);
    }
    for (u32 engine = 0; engine <= ENGINE; engine += ENGINE) {
        make_idle(PDMA_QUEUES + engine);
        make_idle(ROTATOR_QUEUES + engine);
    }
}

/* Every command is taken and succeeds, so any file will do as firmware. */
static void run_boot_loader(void)
{
    u32 command = REG(COMMAND) >> COMMS_COMMAND_CMD_SHIFT, reply;

    if (command == COMMS_CLR_STS) {
        reply = COMMS_STS_NOOP;
    } else if (command != COMMS_NOOP) {
        boot_command = command;
        reply = COMMS_STS_ACK;
    } else {
        if (boot_command == COMMS_PREP_DESC)
            write_boot_descriptor();
        if (boot_command == COMMS_EXEC)
            REG(BOOT_STATUS) = CPU_BOOT_STATUS_SRAM_AVAIL;
        if (boot_command == COMMS_RST_DEV)
            reset();
        boot_command = COMMS_NOOP;
        reply = COMMS_STS_OK;
    }
    REG(REPLY) = reply << COMMS_STATUS_STATUS_SHIFT;
}

static void describe_card(struct cpucp_info *info)
{
    for (int i = 0; i < 3; i++)
        info->sensors[i] = (struct cpucp_sensor){ hwmon_temp, BIT(cpucp_temp_input) };
    info->card_location = 3;
    info->cpld_version = 0x10;
    strscpy(info->card_name, "HL225");
    strscpy(info->cpucp_version, "armcpd version hl-gaudi2-1.17.0-fw-51.2.0-sec-9 (pretend)");
    strscpy(info->fw_os_version, "Pretend OS 2.7.2");
}

/* The sensors are made up. Unknown messages succeed. */
static u64 answer(const struct cpucp_packet *packet)
{
    switch ((packet->ctl & CPUCP_PKT_CTL_OPCODE_MASK) >> CPUCP_PKT_CTL_OPCODE_SHIFT) {
    case CPUCP_PACKET_TEST: /* after any reset, it follows a test packet to each engine */
        memset32(&REG(SYNC_OBJECTS), 0x5a5a, 1024);
        return CPUCP_PACKET_FENCE_VAL;
    case CPUCP_PACKET_INFO_GET:
        describe_card(phys_to_virt(packet->addr));
        break;
    case CPUCP_PACKET_TEMPERATURE_GET:
        return 41000 + 1000 * packet->sensor_index;
    case CPUCP_PACKET_POWER_GET:
        return 321000;
    case CPUCP_PACKET_MAX_POWER_GET:
        return 600000;
    case CPUCP_PACKET_TOTAL_ENERGY_GET:
        return ktime_to_ms(ktime_get()) * 321;
    case CPUCP_PACKET_FREQUENCY_CURR_GET:
        return 1650000000;
    case CPUCP_PACKET_FREQUENCY_GET:
        return 1800000000;
    case CPUCP_PACKET_PCIE_REPLAY_CNT_GET:
        return 7;
    }
    return 0;
}

static void run_firmware(void)
{
    if (REG(RINGS_STATE) == PQ_INIT_STATUS_READY_FOR_CP) {
        REG(RINGS_STATE) = PQ_INIT_STATUS_READY_FOR_HOST;
        messages_read = 0;
    }
    while (messages_read != REG(MESSAGES_WRITTEN) % QUEUE_LENGTH) {
        const u64 *ring = host_memory(REG(MESSAGE_RING), REG(MESSAGE_RING + 4));
        struct cpucp_packet *packet = phys_to_virt(ring[2 * messages_read]);

        packet->result = answer(packet);
        packet->fence = CPUCP_PACKET_FENCE_VAL;
        messages_read = (messages_read + 1) % QUEUE_LENGTH;
        messages++;
    }
}

static void finish_invalidation(u32 mmu)
{
    REG(mmu) = REG(mmu + 0x34) = REG(mmu + 0x8c) = 0;
}

/* Whatever is asked of an MMU or a copy engine is done at once, and moves no byte. */
static void run_engines(void)
{
    for (u32 i = 0; i < 16; i++)
        finish_invalidation(DRAM_MMU + i / 4 * DCORE + i % 4 * ENGINE);
    finish_invalidation(HOST_MMU);
    REG(HOST_MMU + 0x54) = 1;

    /* The driver starts its ring anew in a reset that the chip does not see, so all is marked. */
    if (xchg(&REG(COPY_START), 0))
        memset32(host_memory(REG(COPY_DONE_RING), REG(COPY_DONE_RING + 0x100)), 1, QUEUE_LENGTH);
    if (REG(EDMA_DONE_VALUE))
        REG(SYNC_OBJECTS + (REG(EDMA_DONE_ADDRESS) & 0x7ffc)) = 1;
    for (u32 tpc = 0; tpc < 6; tpc++)
        REG(TPC_STATUS + tpc * ENGINE) = tpc < busy_tpcs ? 0 : U32_MAX;
}

static enum hrtimer_restart tick(struct hrtimer *unused)
{
    if (REG(HALT))
        reset();
    run_boot_loader();
    run_firmware();
    run_engines();
    if (pending_irq)
        generic_handle_irq(xchg(&pending_irq, 0));
    hrtimer_forward_now(&timer, TICK_NS);
    return HRTIMER_RESTART;
}

/* debugfs fakegaudi/event: the firmware reports the event with the number that is written. */
static int raise_event(void *unused, u64 number)
{
    struct hl_eq_entry *ring = host_memory(REG(EVENT_RING), REG(EVENT_RING + 4));
    int irq = pci_irq_vector(device, 0);

    if (irq <= 0 || !REG(EVENT_RING_BYTES))
        return -ENODEV;
    ring[events_written++ % (REG(EVENT_RING_BYTES) / sizeof(*ring))] =
        (struct hl_eq_entry){ .hdr.ctl = EQ_CTL_READY_MASK | number << EQ_CTL_EVENT_TYPE_SHIFT };
    pending_irq = irq;
    return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(event_fops, NULL, raise_event, "%llu\n");

static u32 writable_bits(int dword)
{
    if (dword >= 4 && dword < 10)
        return -bars[dword / 2 - 2].size >> dword % 2 * 32;
    return dword == 1 ? 0x547 : dword == MSIX_CAPABILITY ? 0xc0000000 : 0;
}

static int config_read(struct pci_bus *bus, uint devfn, int where, int size, u32 *value)
{
    u32 dword = devfn ? U32_MAX : where < 256 ? config[where / 4] : 0;

    *value = dword >> where % 4 * 8 & GENMASK(size * 8 - 1, 0);
    return 0;
}

static int config_write(struct pci_bus *bus, uint devfn, int where, int size, u32 value)
{
    u32 shift = where % 4 * 8, mask = writable_bits(where / 4) & GENMASK(size * 8 - 1, 0) << shift;

    if (devfn == 0 && where < 256)
        config[where / 4] = (config[where / 4] & ~mask) | (value << shift & mask);
    return 0;
}

static int plug(void)
{
    static struct pci_ops ops = { .read = config_read, .write = config_write };
    static struct resource numbers = { .start = BUS, .end = BUS, .flags = IORESOURCE_BUS };
    static struct resource window = DEFINE_RES_MEM(SZ_4G, 2 * SZ_4G);
    static struct pci_sysdata sysdata;
    LIST_HEAD(windows);

    config[0] = config[11] = 0x10201da3;
    config[1] = PCI_STATUS_CAP_LIST << 16 | PCI_COMMAND_MEMORY;
    config[2] = 0x12000001; /* an accelerator, of the first revision */
    for (size_t i = 0; i < ARRAY_SIZE(bars); i++) {
        config[4 + 2 * i] = lower_32_bits(bars[i].start) | PCI_BASE_ADDRESS_MEM_TYPE_64;
        config[5 + 2 * i] = upper_32_bits(bars[i].start);
    }
    config[13] = MSIX_CAPABILITY * 4;
    config[MSIX_CAPABILITY] = 511 << 16 | PCI_CAP_ID_MSIX; /* 512 vectors, in the second BAR */
    config[MSIX_CAPABILITY + 1] = 2;
    config[MSIX_CAPABILITY + 2] = SZ_8K | 2;

    pci_add_resource(&windows, &numbers);
    pci_add_resource(&windows, &window);
    struct pci_bus *bus = pci_scan_root_bus(NULL, BUS, &ops, &sysdata, &windows);
    device = pci_get_domain_bus_and_slot(0, BUS, 0);
    if (!bus || !device)
        return -ENODEV;
    pci_bus_claim_resources(bus);
    pci_bus_add_devices(bus);
    return 0;
}

static int __init fakegaudi_init(void)
{
    struct dentry *directory = debugfs_create_dir("fakegaudi", NULL);

    debugfs_create_file_unsafe("event", 0200, directory, NULL, &event_fops);
    debugfs_create_u32("busy_tpcs", 0600, directory, &busy_tpcs);
    debugfs_create_u32("messages", 0444, directory, &messages);

    bar = memremap(bars[0].start, bars[0].size, MEMREMAP_WB);
    if (!bar)
        panic("fakegaudi: no hidden RAM");
    reset();
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
    hrtimer_setup(&timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
#else
    hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
    timer.function = tick;
#endif
    hrtimer_start(&timer, TICK_NS, HRTIMER_MODE_REL_HARD);
    if (plug())
        panic("fakegaudi: no bus");
    return 0;
}

module_init(fakegaudi_init);
MODULE_DESCRIPTION("A pretend Gaudi2");
MODULE_LICENSE("Dual MIT/GPL");
