/* The boards and their incidents, as /api/v1/boards serves them. */
#pragma once

#include "daemon/store/store.h"

/* Appends the document with all boards, or with those of this name unless it is NULL. Returns 0,
 * -ENOENT if none has that name, -EAGAIN while the store is loading, or -ENOMEM. */
int wg_boards_write(struct wg_store *store, const char *name, struct wg_buffer *ret);
