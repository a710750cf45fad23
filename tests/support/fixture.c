#include "tests/support/fixture.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wavegauge/text.h"

int wg_fixture_setup(void **state)
{
    struct wg_fixture *fixture = calloc(1, sizeof(*fixture));

    *state = fixture;
    if (!fixture)
        return -1;
    wg_text_copy(fixture->root, sizeof(fixture->root), "/tmp/wavegauge-test-XXXXXX");
    return mkdtemp(fixture->root) && wg_io_live_new(fixture->root, &fixture->io) == 0 ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int wg_fixture_teardown(void **state)
{
    struct wg_fixture *fixture = *state;
    int r = remove_tree(fixture->root);

    wg_io_free(fixture->io);
    free(fixture);
    return r;
}

static void prepare_path(struct wg_fixture *fixture, const char *path, char ret[PATH_MAX])
{
    assert_true(wg_text_format(ret, PATH_MAX, "%s/%s", fixture->root, path));
    for (char *slash = ret + strlen(fixture->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        assert_true(mkdir(ret, 0755) == 0 || errno == EEXIST);
        *slash = '/';
    }
}

void wg_fixture_write_bytes(struct wg_fixture *fixture, const char *path, const void *data,
                            size_t size)
{
    char full[PATH_MAX];

    prepare_path(fixture, path, full);
    FILE *file = fopen(full, "we");
    assert_non_null(file);
    if (size > 0)
        assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void wg_fixture_write(struct wg_fixture *fixture, const char *path, const char *text)
{
    wg_fixture_write_bytes(fixture, path, text, strlen(text));
}

void wg_fixture_link(struct wg_fixture *fixture, const char *path, const char *target)
{
    char full[PATH_MAX];

    prepare_path(fixture, path, full);
    assert_int_equal(symlink(target, full), 0);
}

void wg_fixture_remove(struct wg_fixture *fixture, const char *path)
{
    char full[PATH_MAX];

    prepare_path(fixture, path, full);
    assert_int_equal(remove_tree(full), 0);
}

/* Skips the test, or fails it in CI. */
static void require_file(const char *path, const char *remedy)
{
    if (access(path, F_OK) == 0)
        return;
    if (getenv("CI"))
        fail_msg("%s is missing%s", path, remedy);
    print_message("skipped: %s is missing%s\n", path, remedy);
    skip();
}

static void find_reference(const char *path, char ret[PATH_MAX])
{
    const char *directory = getenv("WG_REFERENCE_DIR");

    if (!directory || !directory[0]) {
        print_message("skipped: this test needs captures that are not part of the project\n");
        skip();
    }
    assert_true(wg_text_format(ret, PATH_MAX, "%s/%s", directory, path));
    require_file(ret, "");
}

void wg_fixture_unpack(struct wg_fixture *fixture, const char *host)
{
    char name[PATH_MAX], archive[PATH_MAX];

    wg_text_format(name, sizeof(name), "captures/hosts/%s/root.tar.gz", host);
    find_reference(name, archive);
    wg_fixture_unpack_archive(fixture, archive);
}

void wg_fixture_unpack_archive(struct wg_fixture *fixture, const char *archive)
{
    char *arguments[] = { "tar", "-xzf", (char *)archive, "-C", fixture->root, NULL };
    pid_t child;
    int status;

    assert_int_equal(posix_spawnp(&child, "tar", NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void read_file(const char *path, struct wg_buffer *ret)
{
    char chunk[4096];

    FILE *file = fopen(path, "re");
    if (!file) {
        fail_msg("%s: %s", path, strerror(errno));
        return;
    }

    wg_buffer_clear(ret);
    for (size_t count; (count = fread(chunk, 1, sizeof(chunk), file)) > 0;)
        wg_buffer_add(ret, chunk, count);
    assert_int_equal(fclose(file), 0);
    wg_buffer_printf(ret, "%s", "");
    assert_false(ret->failed);
}

void wg_reference_read(const char *path, struct wg_buffer *ret)
{
    char full[PATH_MAX];

    find_reference(path, full);
    read_file(full, ret);
}

void wg_kernel_table_read(const char *name, struct wg_buffer *ret)
{
    char path[PATH_MAX];

    assert_true(wg_text_format(path, sizeof(path), "%s/build/kernel/%s", WG_SOURCE_DIR, name));
    require_file(path, "; tests/kernel/make-tables writes it");
    read_file(path, ret);
}
