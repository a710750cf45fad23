/* What must hold of the replies, whatever went into the model. */
#pragma once

#include "daemon/export/output.h"

/* Every line of the text is a comment or a well-formed sample, no series comes twice, and every
 * JSON document parses. */
void wg_fuzz_check_replies(const struct wg_output *output);
