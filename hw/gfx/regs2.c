#include "hw/gfx/regs2.h"

#include <errno.h>

#include "hw/gfx/slot.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define SET_STATE 0xc0282000UL
#define SET_STATE_V2 0xc02c2001UL
#define BROADCAST UINT32_MAX
#define COMPUTE_ME 1
#define HIQ_ME 2
#define WAVE_COUNT_MASK 0x7ffU

/* The argument of both ioctls; the older one stops before xcc. */
struct bank {
    uint32_t use_srbm, use_grbm, pg_lock;
    uint32_t se, sh, instance;
    uint32_t me, pipe, queue, vmid;
    uint32_t xcc;
};

int wg_regs2_open(struct wg_io *io, const struct wg_device *device, uint64_t deadline_ns,
                  struct wg_regs2 *ret)
{
    int handle = wg_open(io, device->debugfs, WG_REGS2_FILE);

    if (handle < 0)
        return handle;
    *ret = (struct wg_regs2){ io, device, handle, deadline_ns };
    return 0;
}

void wg_regs2_close(struct wg_regs2 *regs)
{
    regs->io->ops->close(regs->io, regs->handle);
}

static const struct wg_register_layout *layout_of(const struct wg_regs2 *regs)
{
    return regs->device->generation->layout;
}

static int select_bank(struct wg_regs2 *regs, struct bank *bank)
{
    struct wg_io *io = regs->io;

    /* The driver does not check this, and writes through whatever it finds past its table. */
    if (bank->xcc >= regs->device->gc_base_count)
        return -ERANGE;

    if (!regs->old_ioctl) {
        int r = io->ops->ioctl(io, regs->handle, SET_STATE_V2, bank);
        if (r != -EINVAL)
            return r;
        regs->old_ioctl = true;
    }
    return bank->xcc == 0 ? io->ops->ioctl(io, regs->handle, SET_STATE, bank) : -EINVAL;
}

int wg_regs2_select_none(struct wg_regs2 *regs)
{
    return select_bank(regs, &(struct bank){ 0 });
}

int wg_regs2_read(struct wg_regs2 *regs, uint64_t first, size_t count, uint32_t *ret)
{
    uint64_t address = first * sizeof(*ret);

    if (regs->deadline_ns && wg_io_now(regs->io) > regs->deadline_ns)
        return -ETIME;

    ssize_t size = regs->io->ops->pread(regs->io, regs->handle, ret, count * sizeof(*ret), address);
    if (size < 0)
        return (int)size;
    return (size_t)size == count * sizeof(*ret) ? 0 : -EBADMSG;
}

static int read_registers(struct wg_regs2 *regs, const struct bank *bank, uint32_t offset,
                          size_t count, uint32_t *ret)
{
    return wg_regs2_read(regs, (uint64_t)regs->device->gc_bases[bank->xcc] + offset, count, ret);
}

static int read_hqd_register(struct wg_regs2 *regs, const struct bank *bank,
                             enum wg_hqd_register which, struct wg_hqd *hqd)
{
    const uint32_t *offsets = layout_of(regs)->hqd;

    /* Both halves of the write pointer come in one read, so that a carry cannot fall between. */
    size_t count = which == WG_HQD_WPTR_LO && offsets[WG_HQD_WPTR_HI] ? 2 : 1;
    int r = read_registers(regs, bank, offsets[which], count, &hqd->value[which]);

    return r == 0 && which == WG_HQD_ACTIVE && hqd->value[which] == UINT32_MAX ? -EIO : r;
}

/* Reads up to and including `last`, unless the slot is empty. Returns whether it is active. */
static int read_hqd(struct wg_regs2 *regs, const struct bank *bank, enum wg_hqd_register last,
                    struct wg_hqd *ret)
{
    *ret = (struct wg_hqd){ 0 };
    for (enum wg_hqd_register which = WG_HQD_ACTIVE; which <= last; which++) {
        int r = read_hqd_register(regs, bank, which, ret);

        if (r < 0 || !wg_hqd_is_active(ret->value[WG_HQD_ACTIVE]))
            return r;
    }
    return 1;
}

static uint32_t first_xcc(const struct wg_record_partition *partition)
{
    return partition->partition * partition->xccs;
}

int wg_regs2_check_hiq(struct wg_regs2 *regs, const struct wg_record_partition *partition)
{
    struct bank bank = { .use_srbm = 1, .me = HIQ_ME, .xcc = first_xcc(partition) };
    struct wg_hqd hqd;
    int r = select_bank(regs, &bank);

    if (r == 0)
        r = read_hqd(regs, &bank, WG_HQD_CONTROL, &hqd);
    return r <= 0 ? r : wg_hqd_is_hiq(&hqd);
}

/* Points the bank at a slot, numbered pipe by pipe. Returns false if the kernel keeps that slot for
 * itself. */
static bool aim_at_slot(const struct wg_device *device, const struct wg_record_partition *partition,
                        uint32_t slot, struct bank *bank)
{
    uint32_t pipes = device->generation->pipes;
    uint32_t queues = device->generation->queues_per_pipe;

    bank->use_srbm = 1;
    bank->me = COMPUTE_ME;
    bank->pipe = slot / queues;
    bank->queue = slot % queues;

    uint32_t rank = device->slots_by_pipe ? slot : bank->queue * pipes + bank->pipe;
    return slot < pipes * queues &&
           rank + partition->queue_slots[WG_QUEUE_COMPUTE] >= pipes * queues;
}

/* Returns 1 if the selected slot is still active with this doorbell. */
static int still_holds(struct wg_regs2 *regs, const struct bank *bank, const struct wg_hqd *before)
{
    const struct wg_register_layout *layout = layout_of(regs);
    struct wg_hqd after;
    int r = read_hqd(regs, bank, WG_HQD_DOORBELL_CONTROL, &after);

    return r <= 0 ? r
                  : wg_hqd_doorbell(layout, before->value[WG_HQD_DOORBELL_CONTROL]) ==
                        wg_hqd_doorbell(layout, after.value[WG_HQD_DOORBELL_CONTROL]);
}

/* Returns 1 if the slot is occupied. */
static int read_slot(struct wg_regs2 *regs, struct bank *bank, struct wg_record_slot *ret)
{
    struct wg_hqd hqd;
    int r = select_bank(regs, bank);

    if (r >= 0)
        r = read_hqd(regs, bank, WG_HQD_WPTR_LO, &hqd);
    if (r <= 0)
        return r;

    r = still_holds(regs, bank, &hqd);
    if (r < 0)
        return r;

    /* Values that make no sense together are from a queue that left and came back. */
    if (r == 0 || wg_hqd_decode(layout_of(regs), &hqd, ret) < 0)
        *ret = (struct wg_record_slot){ .torn = true };
    ret->pipe = (uint8_t)bank->pipe;
    ret->queue = (uint8_t)bank->queue;
    return 1;
}

int wg_regs2_read_slots(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                        struct wg_record_slot ret[WG_MAX_SLOTS])
{
    struct bank bank = { .xcc = first_xcc(partition) };
    int count = 0;

    for (uint32_t slot = 0; slot < WG_MAX_SLOTS; slot++) {
        if (!aim_at_slot(regs->device, partition, slot, &bank))
            continue;

        int r = read_slot(regs, &bank, &ret[count]);
        if (r < 0)
            return r;
        count += r;
    }
    return count;
}

int wg_regs2_read_iq_waits(struct wg_regs2 *regs, uint8_t ret[WG_IQ_WAIT_COUNT])
{
    struct bank none = { 0 };
    uint32_t times[2];
    int r = select_bank(regs, &none);

    if (r >= 0)
        r = read_registers(regs, &none, layout_of(regs)->iq_wait_time, WG_ARRAY_LEN(times), times);
    if (r < 0)
        return r;
    if (times[0] == UINT32_MAX || times[1] == UINT32_MAX)
        return -EIO;

    for (size_t i = 0; i < WG_IQ_WAIT_COUNT; i++)
        ret[i] = (uint8_t)(times[i / 4] >> (i % 4 * 8));
    return 0;
}

static int read_slot_waves(struct wg_regs2 *regs, struct bank *bank,
                           struct wg_record_queue_waves *ret)
{
    const struct wg_register_layout *layout = layout_of(regs);
    struct wg_hqd hqd;
    uint32_t count;

    int r = select_bank(regs, bank);
    if (r < 0)
        return r;

    int held = read_hqd(regs, bank, WG_HQD_DOORBELL_CONTROL, &hqd);
    if (held < 0)
        return held;

    r = read_registers(regs, bank, layout->wave_count + bank->queue, 1, &count);
    if (r < 0)
        return r;

    if (held)
        held = still_holds(regs, bank, &hqd);
    if (held < 0)
        return held;

    *ret = (struct wg_record_queue_waves){
        .doorbell = held ? wg_hqd_doorbell(layout, hqd.value[WG_HQD_DOORBELL_CONTROL]) : 0,
        .waves = count & WAVE_COUNT_MASK,
    };
    return 0;
}

static int read_engine_waves(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                             struct bank bank, wg_queue_waves_visit visit, void *context)
{
    uint32_t flagged = 0;
    int r = select_bank(regs, &bank);

    if (r == 0)
        r = read_registers(regs, &bank, layout_of(regs)->wave_status, 1, &flagged);

    for (uint32_t slot = 0; r == 0 && slot < WG_MAX_SLOTS; slot++) {
        struct wg_record_queue_waves waves = { 0 };

        if (!(flagged >> slot & 1) || !aim_at_slot(regs->device, partition, slot, &bank))
            continue;
        r = read_slot_waves(regs, &bank, &waves);
        if (waves.waves > 0)
            visit(context, &waves);
    }
    return r;
}

int wg_regs2_read_waves(struct wg_regs2 *regs, const struct wg_record_partition *partition,
                        wg_queue_waves_visit visit, void *context)
{
    if (partition->shader_engines == 0)
        return -ERANGE;

    for (uint32_t xcc = 0; xcc < partition->xccs; xcc++) {
        for (uint32_t se = 0; se < partition->shader_engines; se++) {
            struct bank bank = {
                .use_grbm = 1,
                .se = se,
                .instance = BROADCAST,
                .xcc = first_xcc(partition) + xcc,
            };

            int r = read_engine_waves(regs, partition, bank, visit, context);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
