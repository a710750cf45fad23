#include "hw/gaudi/locate.h"

#include <errno.h>
#include <string.h>

#include "hw/gaudi/info.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

struct naming {
    const char *class;
    const char *prefix;
    const char *attributes; /* below the class's entry */
    const char *control_node;
    const char *debugfs;
    bool debugfs_by_address;
    unsigned long info_request;
};

static const struct naming namings[] = {
    {
        .class = "sys/class/accel",
        .prefix = "accel",
        .attributes = "/device",
        .control_node = "dev/accel/accel_controlD",
        .debugfs = "sys/kernel/debug/accel",
        .debugfs_by_address = true,
        .info_request = WG_GAUDI_INFO_ACCEL,
    },
    {
        .class = "sys/class/habanalabs",
        .prefix = "hl",
        .attributes = "",
        .control_node = "dev/hl_controlD",
        .debugfs = "sys/kernel/debug/habanalabs",
        .info_request = WG_GAUDI_INFO_MISC,
    },
};

struct search {
    struct wg_io *io;
    const char *pci;
    const struct naming *naming;
    struct wg_gaudi_location found;
};

/* Control nodes and other vendors' devices are in the same directory. */
static int visit_entry(void *context, const struct wg_io_entry *entry)
{
    struct search *search = context;
    const struct naming *naming = search->naming;
    struct wg_gaudi_location *found = &search->found;
    char pci[WG_PCI_SIZE + 2];

    if (!wg_parse_numbered_name(entry->name, naming->prefix, &found->number))
        return 0;

    wg_text_format(found->attributes, sizeof(found->attributes), "%s/%s%s", naming->class,
                   entry->name, naming->attributes);
    if (wg_read_text(search->io, NULL, found->attributes, "pci_addr", pci, sizeof(pci)) < 0 ||
        strcmp(pci, search->pci) != 0)
        return 0;

    found->info_request = naming->info_request;
    wg_text_format(found->control_node, sizeof(found->control_node), "%s%u", naming->control_node,
                   found->number);
    wg_text_format(found->debugfs, sizeof(found->debugfs), "%s/%s", naming->debugfs,
                   naming->debugfs_by_address ? pci : entry->name);
    return 1;
}

int wg_gaudi_locate(struct wg_io *io, const char *pci, struct wg_gaudi_location *ret)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(namings); i++) {
        struct search search = { .io = io, .pci = pci, .naming = &namings[i] };

        if (io->ops->list(io, namings[i].class, visit_entry, &search) > 0) {
            *ret = search.found;
            return 0;
        }
    }
    return -ENOENT;
}
