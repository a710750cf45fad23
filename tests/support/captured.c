#include "tests/support/captured.h"

#include <unistd.h>

#include "hw/io/capture/capture.h"
#include "wavegauge/text.h"

struct wg_io *wg_captured_replay(struct wg_io *recorder, struct wg_fixture *fixture,
                                 const char *directory)
{
    struct wg_problem problem;
    struct wg_trace *raw = NULL, *scrubbed = NULL;
    struct wg_io *replay = NULL;
    char root[WG_PATH_SIZE];

    assert_int_equal(wg_recorder_finish(recorder, &raw), 0);
    assert_int_equal(wg_trace_scrub(raw, NULL, &scrubbed), 0);
    wg_io_free(recorder);
    wg_trace_free(raw);

    wg_text_format(root, sizeof(root), "%s/%s", fixture->root, directory);
    int directory_fd = wg_capture_open_directory(root);
    assert_true(directory_fd >= 0);
    int error = wg_trace_save(scrubbed, directory_fd, &problem);
    close(directory_fd);
    wg_trace_free(scrubbed);

    assert_int_equal(wg_io_live_new(root, &replay), 0);
    if (error < 0 || wg_replay_attach(&replay, root, &problem) < 0)
        fail_msg("%s", problem.text);
    return replay;
}
