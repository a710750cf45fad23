/* Narrows CAP_SYS_PTRACE to reading. A privileged pod has no filter of its own that would. */
#pragma once

/* From now on, the calls that attach to a process, write its memory or take its descriptors fail
 * with EPERM. Call it after wg_privileges_keep_only, and before any thread starts. */
int wg_become_read_only_tracer(void);
