#include "wavegauge/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "wavegauge/text.h"

int wg_problem_set(struct wg_problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->text, sizeof(problem->text), format, arguments);
    va_end(arguments);

    wg_text_clean_line(problem->text);
    return -EINVAL;
}
