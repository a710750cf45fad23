/* Prints, for each line of its input, the row of log_wordings.def that knows it, or -1. */
#include <stdio.h>

#include "hw/amdgpu/kernel_log.h"

int main(void)
{
    char text[4096];
    struct wg_kernel_line line;

    while (fgets(text, sizeof(text), stdin))
        printf("%d\n", wg_kernel_line_parse(wg_span_of(text), &line) ? (int)line.wording : -1);
    return 0;
}
