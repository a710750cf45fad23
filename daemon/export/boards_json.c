#include "daemon/export/boards_json.h"

#include <errno.h>

#include "wavegauge/json_build.h"

int wg_boards_write(struct wg_store *store, const char *name, struct wg_buffer *ret)
{
    if (wg_store_is_loading(store))
        return -EAGAIN;

    json_auto_t *boards = wg_boards_json(wg_store_boards(store), name);
    if (boards && name && json_array_size(boards) == 0)
        return -ENOENT;

    const char *problem =
        wg_store_has_disk(store) ? wg_store_problem(store) : "the daemon has no --path.state";
    wg_json_write(json_pack("{so so}", "boards", WG_STEAL(boards), "store_problem",
                            wg_json_new_text(problem)),
                  ret);
    wg_buffer_add_text(ret, "\n");
    return ret->failed ? -ENOMEM : 0;
}
