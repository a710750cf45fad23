#include "hw/amdgpu/board.h"

#include <errno.h>
#include <string.h>

#include "hw/amdgpu/chip.h"
#include "wavegauge/text.h"

#define PCI_VENDOR_AMD 0x1002

static const char *const components[] = {
    "asd",   "ce",      "dmcu", "dmcub",  "imu",     "mc",       "me",       "mec",      "mec2",
    "mes",   "mes_kiq", "pfp",  "pldm",   "rlc",     "rlc_srlc", "rlc_srlg", "rlc_srls", "sdma",
    "sdma2", "smc",     "sos",  "ta_ras", "ta_xgmi", "uvd",      "vce",      "vcn",
};

_Static_assert(WG_ARRAY_LEN(components) == WG_FIRMWARE_COUNT, "one version for each component");

const char *wg_firmware_component(size_t index)
{
    return components[index];
}

static bool read_label(struct wg_poll *poll, const char *directory, const char *name, char *ret,
                       size_t size)
{
    struct wg_file_content content;

    if (wg_attribute_read_once(poll, directory, name, &content) < 0)
        return false;
    wg_span_copy(content.text, ret, size);
    return true;
}

static void read_model(struct wg_record_identity *identity, struct wg_poll *poll,
                       const struct wg_device *device)
{
    char name[sizeof(identity->model)];
    uint64_t revision = 0;

    if (read_label(poll, device->directory, "product_name", identity->model, sizeof(name)) ||
        identity->model[0])
        return;

    /* Without the revision, the name is the chip's rather than the product's. */
    (void)wg_read_hex(poll->io, NULL, device->directory, "revision", &revision);
    if (poll->io->ops->device_name(poll->io, PCI_VENDOR_AMD, device->device_id, (uint8_t)revision,
                                   name, sizeof(name)) == 0)
        wg_text_copy(identity->model, sizeof(identity->model), name);
}

static void read_firmware(struct wg_board *board, struct wg_poll *poll, const char *directory)
{
    for (size_t i = 0; i < WG_FIRMWARE_COUNT; i++) {
        struct wg_file_content content;
        char name[48];
        uint64_t version;

        wg_text_format(name, sizeof(name), "fw_version/%s_fw_version", components[i]);
        if (wg_attribute_read_once(poll, directory, name, &content) < 0)
            continue;

        if (wg_parse_hex(content.text, &version) == 0 && version <= UINT32_MAX)
            board->firmware[i] = (uint32_t)version;
        else
            wg_poll_fail(poll, -EBADMSG, directory, name);
    }
}

void wg_board_read(struct wg_board *board, struct wg_poll *poll, const struct wg_device *device)
{
    struct wg_record_identity *identity = &board->identity;
    const char *directory = device->directory;

    wg_architecture_name(wg_chip_target(device), identity->architecture,
                         sizeof(identity->architecture));
    read_model(identity, poll, device);
    read_label(poll, directory, "serial_number", identity->serial, sizeof(identity->serial));
    if (strcmp(identity->serial, "0") == 0) /* a board without a FRU record */
        identity->serial[0] = '\0';
    read_label(poll, directory, "product_number", board->part_number, sizeof(board->part_number));
    read_label(poll, directory, "vbios_version", identity->vbios, sizeof(identity->vbios));
    read_firmware(board, poll, directory);

    if (read_label(poll, directory, "xgmi_hive_info/xgmi_hive_id", board->xgmi_hive,
                   sizeof(board->xgmi_hive)))
        read_label(poll, directory, "xgmi_physical_id", board->xgmi_position,
                   sizeof(board->xgmi_position));
}

void wg_board_read_unique_id(struct wg_board *board, struct wg_poll *poll, const char *directory)
{
    read_label(poll, directory, "unique_id", board->identity.unique_id,
               sizeof(board->identity.unique_id));
}

bool wg_board_read_modes(struct wg_board *board, struct wg_poll *poll, const char *directory)
{
    struct wg_record_identity *identity = &board->identity;

    if (!read_label(poll, directory, "current_compute_partition", identity->compute_partition,
                    sizeof(identity->compute_partition)))
        return false;

    read_label(poll, directory, "current_memory_partition", identity->memory_partition,
               sizeof(identity->memory_partition));
    if (strcmp(identity->memory_partition, "UNKNOWN") == 0)
        identity->memory_partition[0] = '\0';
    return true;
}

unsigned wg_partitions_of_mode(const char *mode, unsigned xccs)
{
    static const char *const fixed[] = { "SPX", "DPX", "TPX", "QPX" };

    for (unsigned i = 0; i < WG_ARRAY_LEN(fixed); i++) {
        if (strcmp(mode, fixed[i]) == 0)
            return i + 1;
    }
    return strcmp(mode, "CPX") == 0 ? xccs : 0;
}
