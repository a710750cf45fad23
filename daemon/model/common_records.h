#pragma once

#include "daemon/model/incoming.h"

/* Takes in the records that any collector may send, and returns the next of the others. */
bool wg_incoming_next(struct wg_incoming_run *incoming, struct wg_record *ret);
