#include "cli/clients/top/kernels.h"

#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

void wg_top_kernels_choose(struct wg_top_kernels *kernels, uint32_t pid)
{
    wg_top_child_release(&kernels->inspect);
    wg_buffer_free(&kernels->text);
    kernels->pid = pid;
}

void wg_top_kernels_start(struct wg_top_kernels *kernels, const struct wg_top_source *source,
                          const json_t *snapshot)
{
    const char *scenario = source->options.daemon->scenario;
    const char *root = source->options.root;
    char pid[16];

    if (kernels->pid == 0 || kernels->inspect.pid > 0)
        return;

    wg_text_format(pid, sizeof(pid), "%u", kernels->pid);
    if (!scenario && !root && !wg_top_source_is_this_machine(source, snapshot)) {
        wg_buffer_clear(&kernels->text);
        wg_buffer_printf(&kernels->text,
                         "Kernels are read on the process's own node. There, run: "
                         "wavegauge inspect %s",
                         pid);
        return;
    }

    const char *flag = scenario ? "--demo.scenario" : root ? "--path.rootfs" : NULL;
    const char *arguments[] = { "inspect", "--sample=1s", pid, flag, scenario ? scenario : root,
                                NULL };
    int r = wg_top_child_start(&kernels->inspect, arguments);
    if (r < 0) {
        wg_buffer_clear(&kernels->text);
        wg_buffer_printf(&kernels->text, "Cannot run wavegauge inspect: %s", wg_error_text(r));
    }
}

void wg_top_kernels_read(struct wg_top_kernels *kernels)
{
    wg_top_child_read(&kernels->inspect);
    if (kernels->inspect.pid > 0)
        return;

    wg_buffer_free(&kernels->text);
    kernels->text = kernels->inspect.output;
    kernels->inspect.output = (struct wg_buffer){ 0 };
    if (kernels->text.size == 0)
        wg_buffer_printf(&kernels->text, "wavegauge inspect ended without a report.");
}
