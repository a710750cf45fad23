#include <errno.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"

struct wg_poll wg_device_begin(const struct wg_context *context)
{
    return (struct wg_poll){ .io = context->io, .now_ns = context->now_ns };
}

void wg_device_end(struct wg_context *context, const struct wg_poll *poll)
{
    struct wg_run *run = &context->run;

    /* Both errors mean "try later". Only the reset probe tells a reset from a suspend. */
    if (poll->failure.error == -EPERM || poll->failure.error == -EBUSY) {
        if (wg_confirm_steady(context))
            wg_run_explain(
                run, context->gpu->device.can_suspend ? WG_CAUSE_SUSPENDED : WG_CAUSE_RESETTING,
                "%s: the driver asks to try later", poll->failure.path);
    } else if (poll->failure.error != 0) {
        wg_run_report(run, &poll->failure);
    } else if (run->bytes.size == sizeof(run->header)) {
        wg_run_explain(run, WG_CAUSE_NOT_OFFERED, NULL);
    }
}

void wg_device_add_count(struct wg_context *context, enum wg_reading reading, uint64_t count,
                         const char *first, const char *second)
{
    if (count != WG_UNKNOWN)
        wg_run_add_reading(&context->run, reading, (double)count, first, second);
}

/* Firmware writes 32 bits of ones for "not filled", even into a wider field, and a GPU that has
 * left the bus reads so too. Counting them would raise an alert that never clears. */
void wg_device_add_errors(struct wg_context *context, enum wg_reading reading, uint64_t count,
                          const char *first, const char *second)
{
    if (count < UINT32_MAX)
        wg_device_add_count(context, reading, count, first, second);
}
