#pragma once

/* Unmaps the code and constants that the program and its libraries have touched so far. Most were
 * needed only to start, and whatever is needed again comes back from the page cache. */
void wg_release_startup_pages(void);
