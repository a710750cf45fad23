/* Plain files come from the tree through the live back end, and the rest from the manifest. No
 * ioctl, journal or user database of the machine that replays is ever reached. */
#include <amdgpu_drm.h>
#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "hw/io/capture/manifest.h"
#include "hw/io/capture/questions.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define MANIFEST_LIMIT ((size_t)256 << 20)

/* Handles of our own lie above every descriptor. */
#define FIRST_HANDLE (1 << 30)
#define HANDLE_COUNT 256

/* An open device, or a file whose reads fail. */
struct recorded_file {
    /* Taken with an acquire, which pairs with the release in replay_close: the last holder's use
     * of `bank` comes before the next one's. */
    _Atomic(const json_t *) facts;
    struct wg_bank bank;
};

struct replay {
    struct wg_io_wrapper wrapper;
    json_t *manifest; /* never changes, so any thread may read it */
    size_t next_log_line;
    struct recorded_file files[HANDLE_COUNT];
};

static struct replay *replay_of(struct wg_io *io)
{
    return (struct replay *)io;
}

static struct wg_io *tree(struct wg_io *io)
{
    return replay_of(io)->wrapper.inner;
}

/* NULL for a handle of the tree's. */
static struct recorded_file *file_of(struct wg_io *io, int handle)
{
    return handle >= FIRST_HANDLE ? &replay_of(io)->files[handle - FIRST_HANDLE] : NULL;
}

/* Relaxed: only the handle's own thread asks, and that thread stored it. */
static const json_t *facts_of(struct recorded_file *file)
{
    return atomic_load_explicit(&file->facts, memory_order_relaxed);
}

/* Returns NULL for what the manifest lacks. */
static const json_t *look_up(struct wg_io *io, const char *section, const char *key)
{
    return json_object_get(json_object_get(replay_of(io)->manifest, section), key);
}

/* Returns 0 unless the operation failed when it was recorded. */
static int recorded_error(const json_t *facts, enum wg_operation operation)
{
    return -(int)json_integer_value(json_object_get(facts, wg_operation_name(operation)));
}

/* A directory that was not looked into is saved as a file. */
static int from_tree(int result)
{
    return result == -ENOTDIR ? -ENOENT : result;
}

static int replay_open(struct wg_io *io, const char *path)
{
    struct replay *replay = replay_of(io);
    const json_t *facts = look_up(io, "paths", path);

    if (recorded_error(facts, WG_OPERATION_OPEN) < 0)
        return recorded_error(facts, WG_OPERATION_OPEN);
    if (!json_object_get(facts, "replies") && recorded_error(facts, WG_OPERATION_READ) == 0)
        return wg_path_is_device(path) ? -ENOENT : from_tree(tree(io)->ops->open(tree(io), path));

    for (int i = 0; i < HANDLE_COUNT; i++) {
        const json_t *vacant = NULL;

        if (atomic_compare_exchange_strong_explicit(&replay->files[i].facts, &vacant, facts,
                                                    memory_order_acquire, memory_order_relaxed)) {
            replay->files[i].bank = (struct wg_bank){ 0 };
            return FIRST_HANDLE + i;
        }
    }
    return -EMFILE;
}

static void replay_close(struct wg_io *io, int handle)
{
    struct recorded_file *file = file_of(io, handle);

    if (file)
        atomic_store_explicit(&file->facts, NULL, memory_order_release);
    else
        tree(io)->ops->close(tree(io), handle);
}

/* A reply shorter than what is asked for would leave zeroes that nobody read from a device. */
static int answer(struct recorded_file *file, const char *question, void *ret, size_t size)
{
    const json_t *reply = json_object_get(json_object_get(facts_of(file), "replies"), question);

    if (!reply)
        return WG_NOT_RECORDED;
    if (json_is_integer(reply))
        return -(int)json_integer_value(reply);
    if (json_string_length(reply) / 2 < size)
        return -EIO;

    for (size_t i = 0; i < size; i++) {
        uint64_t byte = 0;

        wg_parse_hex((struct wg_span){ json_string_value(reply) + 2 * i, 2 }, &byte);
        ((uint8_t *)ret)[i] = (uint8_t)byte;
    }
    return 0;
}

static ssize_t replay_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct recorded_file *file = file_of(io, handle);
    struct wg_question question;

    if (!file)
        return tree(io)->ops->pread(tree(io), handle, ret, size, offset);
    if (!json_object_get(facts_of(file), "replies"))
        return recorded_error(facts_of(file), WG_OPERATION_READ);
    if (size % sizeof(uint32_t) != 0)
        return -EINVAL;

    for (size_t done = 0; done < size; done += sizeof(uint32_t)) {
        wg_question_register(&file->bank, offset + done, &question);
        int error = answer(file, question.text, (char *)ret + done, sizeof(uint32_t));
        if (error < 0)
            return error;
    }
    return (ssize_t)size;
}

static int replay_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    struct recorded_file *file = file_of(io, handle);
    struct wg_question question;

    if (!file || !wg_question_ioctl(request, argument, &question))
        return -ENOTTY;

    int error = answer(file, question.text, question.reply, question.reply_size);
    if (error == 0)
        wg_bank_update(&file->bank, request, argument);
    return error;
}

static int replay_drm_query(struct wg_io *io, int handle, const struct wg_io_drm_query *query,
                            void *ret, size_t size)
{
    struct recorded_file *file = file_of(io, handle);
    struct wg_question question;

    if (!file)
        return -ENOTTY;
    wg_question_drm(query, &question);

    /* Only a hold on GFXOFF asks for a register here, and not every capture was made with one. */
    int error = answer(file, question.text, ret, size);
    if (error != WG_NOT_RECORDED || query->query != AMDGPU_INFO_READ_MMR_REG)
        return error;
    memset(ret, 0, size);
    return 0;
}

static int replay_list(struct wg_io *io, const char *path, wg_io_visit visit, void *context)
{
    int error = recorded_error(look_up(io, "paths", path), WG_OPERATION_LIST);

    return error < 0 ? error : from_tree(tree(io)->ops->list(tree(io), path, visit, context));
}

static int replay_stat(struct wg_io *io, const char *path, struct wg_io_stat *ret)
{
    const json_t *facts = look_up(io, "paths", path), *size = json_object_get(facts, "size");

    int error = recorded_error(facts, WG_OPERATION_STAT);
    if (error == 0)
        error = from_tree(tree(io)->ops->stat(tree(io), path, ret));
    if (error == 0 && size)
        ret->size = (uint64_t)json_integer_value(size);

    /* The owner of an unpacked capture says nothing about the node. */
    if (error == 0 && path[0] != '/')
        ret->others_may_write = false;
    return error;
}

static int replay_readlink(struct wg_io *io, const char *path, char *ret, size_t size)
{
    const json_t *facts = look_up(io, "paths", path);
    const char *target = json_string_value(json_object_get(facts, "target"));

    int error = recorded_error(facts, WG_OPERATION_READLINK);
    if (error < 0)
        return error;
    if (!target)
        return -ENOENT;
    return wg_text_copy(ret, size, target) ? 0 : -ENAMETOOLONG;
}

static int replay_next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    struct replay *replay = replay_of(io);
    const json_t *line =
        json_array_get(json_object_get(replay->manifest, "kernel_lines"), replay->next_log_line);

    if (!line)
        return -(int)json_integer_value(json_object_get(replay->manifest, "kernel_log"));

    replay->next_log_line++;
    ret->wall_ns = (uint64_t)json_integer_value(json_array_get(line, 0));
    ret->is_old = true;
    wg_text_copy(ret->text, sizeof(ret->text), json_string_value(json_array_get(line, 1)));
    return 1;
}

static int copy_name(const json_t *name, char *ret, size_t size)
{
    if (!name)
        return -ENOENT;
    wg_text_copy(ret, size, json_string_value(name));
    return 0;
}

static int replay_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    struct wg_question question;

    wg_question_user(uid, &question);
    return copy_name(look_up(io, "users", question.text), ret, size);
}

static int replay_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                              char *ret, size_t size)
{
    struct wg_question question;

    wg_question_device_name(vendor, device, revision, &question);
    return copy_name(look_up(io, "device_names", question.text), ret, size);
}

static void replay_free(struct wg_io *io)
{
    wg_io_free(tree(io));
    json_decref(replay_of(io)->manifest);
    free(io);
}

/* A capture comes from a stranger. A link or a device node in it could lead to this machine's own
 * files, some of which reset a GPU when they are read. */
static int check_tree(const char *root, struct wg_problem *ret_problem)
{
    char *const roots[] = { (char *)root, NULL };
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    int error = 0;

    if (!walk)
        return wg_problem_set(ret_problem, "%s", wg_error_text(-errno));
    for (const FTSENT *entry; error == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
            continue;

        /* A FIFO stands for a file that blocks, which the sampler survives and the manifest's
         * reader would not. */
        if (entry->fts_info == FTS_DEFAULT && S_ISFIFO(entry->fts_statp->st_mode) &&
            entry->fts_level > 1)
            continue;
        error =
            wg_problem_set(ret_problem, "%s: %s", entry->fts_path,
                           entry->fts_errno ? wg_error_text(-entry->fts_errno)
                                            : "a capture holds only directories and plain files");
    }
    fts_close(walk);
    return error;
}

static int load_manifest(struct wg_io *io, json_t **ret, struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_problem problem;

    int error = wg_read_all(io, "", WG_CAPTURE_MANIFEST, MANIFEST_LIMIT, &text);
    if (error < 0)
        return wg_problem_set(ret_problem, WG_CAPTURE_MANIFEST ": %s", wg_error_text(error));
    if (wg_manifest_parse(wg_buffer_span(&text), ret, &problem) < 0)
        return wg_problem_set(ret_problem, WG_CAPTURE_MANIFEST ": %s", problem.text);
    return 0;
}

/* Where the kernel has a link from a driver to its device, a capture has an empty file. */
static bool has_placeholders(const char *root)
{
    WG_CLEANUP(globfree) glob_t found = { 0 };
    char pattern[PATH_MAX];
    struct stat status;

    wg_text_format(pattern, sizeof(pattern), "%s/sys/bus/pci/drivers/{amdgpu,habanalabs}/*:*.?",
                   root);
    return glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0 &&
           lstat(found.gl_pathv[0], &status) == 0 && S_ISREG(status.st_mode);
}

int wg_replay_attach(struct wg_io **io, const char *root, struct wg_problem *ret_problem)
{
    bool has_manifest = wg_exists(*io, "", WG_CAPTURE_MANIFEST) == 0;
    bool has_live_proc = wg_exists(*io, "proc", "self") == 0;

    if (wg_exists(*io, "", WG_CAPTURE_UNFINISHED) == 0 ||
        (!has_manifest && !has_live_proc && has_placeholders(root)))
        return wg_problem_set(
            ret_problem, WG_CAPTURE_MANIFEST
            " is missing or unfinished, as after a full disk; take the capture again");
    if (!has_manifest)
        return 0;

    WG_CLEANUP(wg_freep) struct replay *replay = calloc(1, sizeof(*replay));
    if (!replay)
        return wg_problem_set(ret_problem, "out of memory");
    if (check_tree(root, ret_problem) < 0 || load_manifest(*io, &replay->manifest, ret_problem) < 0)
        return -EINVAL;

    const char *backend = json_string_value(json_object_get(replay->manifest, "backend"));
    struct wg_io_ops *ops = &replay->wrapper.ops;

    wg_io_wrapper_init(&replay->wrapper, *io);
    if (backend && strcmp(backend, "simulated") == 0)
        ops->backend = "simulated"; /* made-up figures must not pass for real ones */
    ops->open = replay_open;
    ops->close = replay_close;
    ops->pread = replay_pread;
    ops->ioctl = replay_ioctl;
    ops->drm_query = replay_drm_query;
    ops->list = replay_list;
    ops->stat = replay_stat;
    ops->readlink = replay_readlink;
    ops->next_log_line = replay_next_log_line;
    ops->user_name = replay_user_name;
    ops->device_name = replay_device_name;
    ops->free = replay_free;

    *io = &WG_STEAL(replay)->wrapper.io;
    return 0;
}
