/* Starts a command so that it runs as it would by itself, and has it watched.
 *
 *   the front -> the watcher -> the command
 *
 * The front is the process that the caller started. It only passes on signals and the exit status,
 * so a watcher that crashes or is held in the driver costs only the report. The watcher adopts the
 * command's orphans, and so stays the ancestor that Yama lets read their memory. All three are in
 * the caller's process group, and share its terminal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* These are the statuses of timeout(1). */
enum {
    WG_EXIT_HUNG = 124,
    WG_EXIT_CANNOT_START = 125,
    WG_EXIT_CANNOT_EXECUTE = 126,
    WG_EXIT_NOT_FOUND = 127,
};

/* The watcher's main thread calls these, with all signals blocked. Only `finish` may block. */
struct wg_launch_observer {
    void (*start)(void *context, pid_t command);
    void (*set_stopped)(void *context, bool is_stopped);

    /* Gets the command's wait status, and returns the one that the front is to end with. */
    int (*finish)(void *context, int status);
    void *context;
};

/* Call it before any thread exists. It exits as the command did, or dies of the same signal. */
_Noreturn void wg_launch(char *const *command, const struct wg_launch_observer *observer);
