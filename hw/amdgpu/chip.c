#include "hw/amdgpu/chip.h"

/* The targets are those that kgd2kfd_probe assigns. */
static const struct {
    uint32_t gc_version;
    uint32_t target;
} by_graphics_core[] = {
    { WG_IP_VERSION(9, 0, 1), 90000 },   { WG_IP_VERSION(9, 1, 0), 90002 },
    { WG_IP_VERSION(9, 2, 2), 90002 },   { WG_IP_VERSION(9, 2, 1), 90004 },
    { WG_IP_VERSION(9, 3, 0), 90012 },   { WG_IP_VERSION(9, 4, 0), 90006 },
    { WG_IP_VERSION(9, 4, 1), 90008 },   { WG_IP_VERSION(9, 4, 2), 90010 },
    { WG_IP_VERSION(9, 4, 3), 90402 },   { WG_IP_VERSION(9, 4, 4), 90402 },
    { WG_IP_VERSION(9, 5, 0), 90500 },   { WG_IP_VERSION(10, 1, 10), 100100 },
    { WG_IP_VERSION(10, 1, 2), 100101 }, { WG_IP_VERSION(10, 1, 1), 100102 },
    { WG_IP_VERSION(10, 1, 3), 100103 }, { WG_IP_VERSION(10, 1, 4), 100103 },
    { WG_IP_VERSION(10, 3, 0), 100300 }, { WG_IP_VERSION(10, 3, 2), 100301 },
    { WG_IP_VERSION(10, 3, 4), 100302 }, { WG_IP_VERSION(10, 3, 1), 100303 },
    { WG_IP_VERSION(10, 3, 5), 100304 }, { WG_IP_VERSION(10, 3, 3), 100305 },
    { WG_IP_VERSION(10, 3, 6), 100306 }, { WG_IP_VERSION(10, 3, 7), 100306 },
    { WG_IP_VERSION(11, 0, 0), 110000 }, { WG_IP_VERSION(11, 0, 3), 110001 },
    { WG_IP_VERSION(11, 0, 2), 110002 }, { WG_IP_VERSION(11, 0, 1), 110003 },
    { WG_IP_VERSION(11, 0, 4), 110003 }, { WG_IP_VERSION(11, 5, 0), 110500 },
    { WG_IP_VERSION(11, 5, 1), 110501 }, { WG_IP_VERSION(11, 5, 2), 110502 },
    { WG_IP_VERSION(11, 5, 3), 110503 }, { WG_IP_VERSION(11, 5, 4), 110504 },
    { WG_IP_VERSION(11, 5, 6), 110504 }, { WG_IP_VERSION(11, 7, 0), 110700 },
    { WG_IP_VERSION(11, 7, 1), 110701 }, { WG_IP_VERSION(12, 0, 0), 120000 },
    { WG_IP_VERSION(12, 0, 1), 120001 }, { WG_IP_VERSION(12, 1, 0), 120500 },
};

/* Chips without a discovery table are found by the driver's PCI ids. Those that KFD never drives
 * have the number that LLVM's AMDGPU back end gives them. */
static const struct {
    uint16_t first;
    uint16_t last;
    uint32_t target;
} by_pci_id[] = {
    { 0x6780, 0x679f, 60000 },  /* Tahiti */
    { 0x6800, 0x683f, 60001 },  /* Pitcairn, Verde */
    { 0x6600, 0x6631, 60002 },  /* Oland */
    { 0x6660, 0x666f, 60002 },  /* Hainan */
    { 0x1304, 0x131d, 70000 },  /* Kaveri */
    { 0x67a0, 0x67be, 70001 },  /* Hawaii */
    { 0x9830, 0x985f, 70003 },  /* Kabini, Mullins */
    { 0x6640, 0x665f, 70004 },  /* Bonaire */
    { 0x9870, 0x9877, 80001 },  /* Carrizo */
    { 0x6900, 0x693b, 80002 },  /* Topaz, Tonga */
    { 0x7300, 0x730f, 80003 },  /* Fiji */
    { 0x67c0, 0x67ff, 80003 },  /* Polaris 10 and 11 */
    { 0x6fdf, 0x6fdf, 80003 },  /* Polaris 10 */
    { 0x6980, 0x699f, 80003 },  /* Polaris 12 */
    { 0x694c, 0x694f, 80003 },  /* Vega M */
    { 0x98e4, 0x98e4, 80100 },  /* Stoney */
    { 0x6860, 0x687f, 90000 },  /* Vega 10 */
    { 0x15d8, 0x15d8, 90002 },  /* Picasso */
    { 0x15dd, 0x15dd, 90002 },  /* Raven */
    { 0x69a0, 0x69af, 90004 },  /* Vega 12 */
    { 0x66a0, 0x66af, 90006 },  /* Vega 20 */
    { 0x7388, 0x7390, 90008 },  /* Arcturus */
    { 0x7408, 0x7410, 90010 },  /* Aldebaran */
    { 0x7310, 0x731f, 100100 }, /* Navi 10 */
    { 0x7360, 0x7362, 100101 }, /* Navi 12 */
    { 0x7340, 0x734f, 100102 }, /* Navi 14 */
    { 0x73a0, 0x73bf, 100300 }, /* Navi 21 */
    { 0x73c0, 0x73df, 100301 }, /* Navi 22 */
    { 0x73e0, 0x73ff, 100302 }, /* Navi 23 */
    { 0x7420, 0x743f, 100304 }, /* Navi 24 */
};

static const struct {
    uint32_t first;
    uint32_t last;
    unsigned quirks;
} quirks[] = {
    { 0, 0,
      WG_QUIRK_IDLE_REPLAY_COUNT | WG_QUIRK_HOTSPOT_BIT | WG_QUIRK_ACTIVITY_UNIT |
          WG_QUIRK_POWER_UNIT },
    { 90010, 90010, WG_QUIRK_EARLY_ENERGY },                              /* MI200 */
    { 90012, 90012, WG_QUIRK_POWER_UNIT },                                /* Renoir */
    { 90400, 90599, WG_QUIRK_REPLAYS_IN_TABLE },                          /* MI300, MI350 */
    { 100000, UINT32_MAX, WG_QUIRK_IDLE_REPLAY_COUNT },                   /* Navi and later */
    { 100303, 100303, WG_QUIRK_ACTIVITY_UNIT },                           /* Van Gogh */
    { 110000, UINT32_MAX, WG_QUIRK_HOTSPOT_BIT | WG_QUIRK_TARGET_CLOCK }, /* Navi 3x and later */
};

uint32_t wg_chip_target(const struct wg_device *device)
{
    if (device->gfx_target != 0)
        return device->gfx_target;

    for (size_t i = 0; i < WG_ARRAY_LEN(by_graphics_core); i++) {
        if (by_graphics_core[i].gc_version == device->gc_version)
            return by_graphics_core[i].target;
    }
    for (size_t i = 0; i < WG_ARRAY_LEN(by_pci_id); i++) {
        if (device->device_id >= by_pci_id[i].first && device->device_id <= by_pci_id[i].last)
            return by_pci_id[i].target;
    }
    return 0;
}

unsigned wg_chip_quirks(uint32_t target)
{
    unsigned found = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(quirks); i++) {
        if (target >= quirks[i].first && target <= quirks[i].last)
            found |= quirks[i].quirks;
    }
    return found;
}
