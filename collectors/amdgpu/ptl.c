/* Reads the Peak Tops Limiter. Profilers switch it off for a while, so it has to be polled. */
#include <errno.h>
#include <string.h>

#include "collectors/admit.h"

#define STATE_FILE "ptl/ptl_enable"
#define FORMAT_FILE "ptl/ptl_format"

struct ptl {
    struct wg_file state, format;
    bool offered;
};

static int add_state(struct wg_context *context, struct ptl *ptl)
{
    static const struct {
        const char *text, *label;
    } states[] = {
        { "enabled", "enabled" },
        { "disabled", "disabled" },
        { "permanently disabled", "permanently_disabled" },
    };
    char text[32];
    bool known = false;

    int r = wg_read_text(context->io, &ptl->state, context->gpu->device.directory, STATE_FILE, text,
                         sizeof(text));
    if (r < 0)
        return r;

    for (size_t i = 0; i < WG_ARRAY_LEN(states); i++)
        known |= strcmp(text, states[i].text) == 0;
    for (size_t i = 0; known && i < WG_ARRAY_LEN(states); i++)
        wg_run_add_reading(&context->run, WG_READING_PTL_STATE, strcmp(text, states[i].text) == 0,
                           states[i].label, NULL);
    return known ? 0 : -EBADMSG;
}

/* Returns the driver's own spelling, or NULL: a name that was cut short must not be served. */
static const char *find_format(struct wg_span name)
{
    static const char *const formats[] = { "I8", "F16", "BF16", "F32", "F64", "F8", "VECTOR" };

    for (size_t i = 0; i < WG_ARRAY_LEN(formats); i++)
        if (wg_span_equals(wg_span_trim(name), formats[i]))
            return formats[i];
    return NULL;
}

static int add_formats(struct wg_context *context, struct ptl *ptl)
{
    struct wg_span first;
    char text[32];

    int r = wg_read_text(context->io, &ptl->format, context->gpu->device.directory, FORMAT_FILE,
                         text, sizeof(text));
    if (r < 0 || strcmp(text, "N/A") == 0)
        return r;

    struct wg_span second = wg_span_of(text);
    if (!wg_span_next_field(&second, ',', &first) || !find_format(first) || !find_format(second))
        return -EBADMSG;
    wg_run_add_reading(&context->run, WG_READING_PTL_FORMAT_INFO, 1, find_format(first),
                       find_format(second));
    return 0;
}

static void collect(struct wg_context *context, void *state)
{
    const struct wg_device *device = &context->gpu->device;
    struct ptl *ptl = state;

    /* Some drivers make an empty directory. A look that failed proves nothing, so it is not
     * remembered. */
    int found = ptl->offered ? 0 : wg_exists(context->io, device->directory, STATE_FILE);
    ptl->offered = found == 0;

    /* On a virtual function each read is a round trip to the host. */
    if (found == -ENOENT || device->function != WG_FUNCTION_PHYSICAL)
        context->period_ns = WG_MAX(context->period_ns, context->config->period_ns[WG_PERIOD_SLOW]);

    if (found == -ENOENT) {
        wg_refuse(context, WG_CAUSE_NOT_OFFERED);
        return;
    }
    if (!wg_admit(context, WG_SOURCE_DRIVER_MEMORY))
        return;

    int r = add_state(context, ptl);
    if (r < 0)
        wg_run_fail(&context->run, r, device->directory, STATE_FILE);
    r = add_formats(context, ptl);
    if (r < 0)
        wg_run_fail(&context->run, r, device->directory, FORMAT_FILE);
}

static void release(struct wg_io *io, void *state)
{
    struct ptl *ptl = state;

    wg_file_close(io, &ptl->state);
    wg_file_close(io, &ptl->format);
}

const struct wg_task wg_ptl_task = {
    .collector = WG_COLLECTOR_PTL,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SENSORS,
    .state_size = sizeof(struct ptl),
    .collect = collect,
    .release = release,
};
