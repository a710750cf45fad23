/* From a kernel's symbol to the name that its author wrote. */
#pragma once

#include "hw/aql/aql.h"

/* `symbol` is without its ".kd". One that cannot be demangled stays as it is. */
void wg_aql_demangle(const char *symbol, struct wg_aql_name *ret);
