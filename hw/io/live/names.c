/* Names for users and chips, from the system's databases. */
#include <dlfcn.h>
#include <errno.h>
#include <pwd.h>

#include "hw/io/live/live.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define AMD_VENDOR_ID 0x1002
#define LARGEST_DATABASE (4 << 20)

static int user_from_passwd_file(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer passwd = { 0 };
    struct wg_span line, name, field;
    uint64_t id;

    if (wg_read_all(io, "etc", "passwd", LARGEST_DATABASE, &passwd) < 0)
        return -ENOENT;

    for (struct wg_span rest = wg_buffer_span(&passwd); wg_span_next_line(&rest, &line);) {
        if (wg_span_next_field(&line, ':', &name) && wg_span_next_field(&line, ':', &field) &&
            wg_span_next_field(&line, ':', &field) && wg_parse_u64(field, &id) == 0 && id == uid) {
            wg_span_copy(name, ret, size);
            return 0;
        }
    }
    return -ENOENT;
}

int wg_live_user_name(struct wg_io *io, uint32_t uid, char *ret, size_t size)
{
    struct passwd entry, *found;
    char strings[4096];

    /* Our own name service knows nothing of another root's users. */
    if (!((struct wg_live *)io)->root_is_ours)
        return user_from_passwd_file(io, uid, ret, size);

    int error = getpwuid_r(uid, &entry, strings, sizeof(strings), &found);
    if (error != 0)
        return -error;
    if (!found)
        return -ENOENT;
    wg_text_copy(ret, size, found->pw_name);
    return 0;
}

static bool next_field_is(struct wg_span *line, uint64_t expected)
{
    struct wg_span field;
    uint64_t value;

    return wg_span_next_field(line, ',', &field) && wg_parse_hex(field, &value) == 0 &&
           value == expected;
}

int wg_amdgpu_ids_find(struct wg_span ids, uint16_t device, uint8_t revision, char *ret,
                       size_t size)
{
    for (struct wg_span line; wg_span_next_line(&ids, &line);) {
        if (next_field_is(&line, device) && next_field_is(&line, revision) &&
            wg_span_trim(line).size > 0) {
            wg_span_copy(wg_span_trim(line), ret, size);
            return 0;
        }
    }
    return -ENOENT;
}

static int name_from_libdrm(struct wg_io *io, uint16_t device, uint8_t revision, char *ret,
                            size_t size)
{
    /* The list below the root comes first. The absolute path reaches the one that came with libdrm.
     */
    static const char *const directories[] = { "usr/share/libdrm", "/usr/share/libdrm" };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer ids = { 0 };

    for (size_t i = 0; i < WG_ARRAY_LEN(directories); i++)
        if (wg_read_all(io, directories[i], "amdgpu.ids", LARGEST_DATABASE, &ids) == 0)
            return wg_amdgpu_ids_find(wg_buffer_span(&ids), device, revision, ret, size);
    return -ENOENT;
}

/* libsystemd has these functions from version 240 on, and RHEL 8's is 239. */
static int name_from_hwdb(uint16_t vendor, uint16_t device, char *ret, size_t size)
{
    struct sd_hwdb *hwdb;
    int (*hwdb_new)(struct sd_hwdb **) = dlsym(RTLD_DEFAULT, "sd_hwdb_new");
    int (*hwdb_get)(struct sd_hwdb *, const char *, const char *, const char **) =
        dlsym(RTLD_DEFAULT, "sd_hwdb_get");
    struct sd_hwdb *(*hwdb_unref)(struct sd_hwdb *) = dlsym(RTLD_DEFAULT, "sd_hwdb_unref");
    const char *name;
    char alias[32];

    if (!hwdb_new || !hwdb_get || !hwdb_unref || hwdb_new(&hwdb) < 0)
        return -ENOENT;

    wg_text_format(alias, sizeof(alias), "pci:v%08Xd%08X*", vendor, device);
    bool found = hwdb_get(hwdb, alias, "ID_MODEL_FROM_DATABASE", &name) >= 0;
    if (found)
        wg_text_copy(ret, size, name);
    hwdb_unref(hwdb);
    return found ? 0 : -ENOENT;
}

int wg_live_device_name(struct wg_io *io, uint16_t vendor, uint16_t device, uint8_t revision,
                        char *ret, size_t size)
{
    if (vendor == AMD_VENDOR_ID && name_from_libdrm(io, device, revision, ret, size) == 0)
        return 0;
    return name_from_hwdb(vendor, device, ret, size);
}
