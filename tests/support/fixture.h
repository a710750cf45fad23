/* Gives a test cmocka, a temporary tree, and the captures that are kept outside the project. The
 * setup and teardown functions own the fixture. */
#pragma once

#include "tests/support/numbers.h"
#include "wavegauge/buffer.h"
#include "wavegauge/io.h"

struct wg_fixture {
    char root[64];
    struct wg_io *io; /* the live back end, on `root` */
};

int wg_fixture_setup(void **state);
int wg_fixture_teardown(void **state);

/* A test whose *state is a struct wg_fixture. */
#define WG_FIXTURE_TEST(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, wg_fixture_setup, wg_fixture_teardown)

/* Paths are below the root. Missing directories are made. */
void wg_fixture_write(struct wg_fixture *fixture, const char *path, const char *text);
void wg_fixture_write_bytes(struct wg_fixture *fixture, const char *path, const void *data,
                            size_t size);
void wg_fixture_link(struct wg_fixture *fixture, const char *path, const char *target);
void wg_fixture_remove(struct wg_fixture *fixture, const char *path);

/* Unpacks captures/hosts/HOST into the root. Skips like wg_reference_read. */
void wg_fixture_unpack(struct wg_fixture *fixture, const char *host);

/* Unpacks any archive into the root. */
void wg_fixture_unpack_archive(struct wg_fixture *fixture, const char *archive);

/* Reads a file such as "captures/sysfs/NAME" below $WG_REFERENCE_DIR, with a terminator after it.
 * Without that variable it skips the test, so call it before allocating. A missing file is a
 * failure in CI, and a skip elsewhere. */
void wg_reference_read(const char *path, struct wg_buffer *ret);

/* Reads one of the tables that tests/kernel makes from the kernel's headers. If it is missing, that
 * is a failure in CI and a skip elsewhere. */
void wg_kernel_table_read(const char *name, struct wg_buffer *ret);
