#include "hw/pci/power.h"

#include <errno.h>
#include <string.h>

bool wg_device_can_suspend(struct wg_io *io, const struct wg_device *device, struct wg_file *kept)
{
    char control[16];
    int r = wg_read_text(io, kept, device->directory, "power/control", control, sizeof(control));

    /* A kernel without power management has neither file. */
    if (r == -ENOENT)
        return wg_exists(io, device->directory, "power/runtime_status") != -ENOENT;
    return r < 0 || strcmp(control, "on") != 0;
}

int wg_device_is_awake(struct wg_io *io, const struct wg_device *device, struct wg_file *kept)
{
    char status[16];
    int r =
        wg_read_text(io, kept, device->directory, "power/runtime_status", status, sizeof(status));

    if (r < 0)
        return r;
    if (strcmp(status, "active") == 0 || strcmp(status, "unsupported") == 0)
        return 1;
    if (strcmp(status, "suspended") == 0 || strcmp(status, "suspending") == 0 ||
        strcmp(status, "resuming") == 0)
        return 0;
    return strcmp(status, "error") == 0 ? WG_WAKE_FAILED : -EBADMSG;
}

int wg_device_is_steady(struct wg_io *io, const struct wg_device *device,
                        struct wg_reset_probe *probe)
{
    /* Every kernel refuses power_dpm_state during a reset, and only older ones refuse unique_id.
     * current_compute_partition would not do, because older kernels read a register for it with no
     * guard. */
    static const char *const names[] = { "power_dpm_state", "unique_id" };

    for (size_t i = 0; !probe->name && i < WG_ARRAY_LEN(names); i++) {
        int r = wg_exists(io, device->directory, names[i]);

        if (r == 0)
            probe->name = names[i];
        else if (r != -ENOENT)
            return r;
    }
    if (!probe->name)
        return -ENOENT;

    /* Only the driver's refusal matters, not what the file says. */
    char content[32];
    ssize_t r =
        wg_read_bytes(io, &probe->file, device->directory, probe->name, content, sizeof(content));
    if (r >= 0 || r == -ENODATA || r == -EFBIG)
        return 1;
    return r == -EPERM || r == -EBUSY ? 0 : (int)r;
}
