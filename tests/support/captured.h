/* Makes a capture in a fixture's directory, as the command does, and opens it again. */
#pragma once

#include "tests/support/fixture.h"

/* Ends the recording, frees the recorder, and saves the scrubbed tree in `directory`, below the
 * fixture's root. Returns the replay, which the caller frees. */
struct wg_io *wg_captured_replay(struct wg_io *recorder, struct wg_fixture *fixture,
                                 const char *directory);
