/* cmocka, a temporary tree, and the reference data that is kept outside the project. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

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

/* The same for any archive below the reference directory. */
void wg_fixture_unpack_archive(struct wg_fixture *fixture, const char *name);

/* Reads a file such as "captures/sysfs/NAME", with a terminator after it. Without the reference
 * directory it skips the test, so call it before allocating. If the directory lacks the file, that
 * is a failure in CI and a skip elsewhere. */
void wg_reference_read(const char *path, struct wg_buffer *ret);

/* Reads one of the tables that tests/kernel makes from the kernel's headers. If it is missing, that
 * is a failure in CI and a skip elsewhere. */
void wg_kernel_table_read(const char *name, struct wg_buffer *ret);
