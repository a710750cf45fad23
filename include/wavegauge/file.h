/* Reads whole files through the io table. Each call names its file as a directory and a name below
 * it.
 *
 * Errors are the kernel's, or -ENODATA for an empty file, -EFBIG for one that does not fit, and
 * -EBADMSG for the wrong content. NUL padding at the end of text is dropped. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/failure.h"

/* Keeps a polled sysfs attribute open between reads. It starts zeroed, and its owner closes it with
 * wg_file_close. A reader that gets NULL opens and closes the file itself. Never keep a device node
 * or a debugfs file, which would pin the driver. Each open attribute costs the kernel a page, so
 * only a fixed number are kept. */
struct wg_file {
    int handle_plus_one;
    bool polled_fast; /* may use the quarter of the limit that is held in reserve */
};

/* Sets how many descriptors this process may have. At most half of them are kept open. */
void wg_file_set_descriptor_limit(uint64_t limit);

void wg_file_close(struct wg_io *io, struct wg_file *file);

/* Reads an attribute with one pread. Returns its size, which is less than `size`. */
ssize_t wg_read_bytes(struct wg_io *io, struct wg_file *kept, const char *directory,
                      const char *name, void *ret, size_t size);

/* An attribute is at most a page, and an archive pads it to one. One more byte shows that it has
 * ended. */
struct wg_file_content {
    struct wg_span text; /* points into `bytes` */
    char bytes[4096 + 1];
};

/* The kernel ends an attribute with a newline. Without one, "750" may be a truncated "7500". */
bool wg_attribute_is_cut(struct wg_span bytes);

/* Reads an attribute as a trimmed, terminated string, and returns 0. This function and the readers
 * of numbers refuse a truncated attribute. */
int wg_read_text(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                 char *ret, size_t size);

/* Does the same for the few attributes that the kernel writes without a newline. */
int wg_read_bare_text(struct wg_io *io, const char *directory, const char *name, char *ret,
                      size_t size);

int wg_read_u64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret);
int wg_read_i64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                int64_t *ret);
int wg_read_hex(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret);

/* Replaces the buffer's content with up to `limit` bytes of text. An empty file is no error here.
 */
int wg_read_all(struct wg_io *io, const char *directory, const char *name, size_t limit,
                struct wg_buffer *ret);
int wg_read_all_from(struct wg_io *io, int handle, size_t limit, struct wg_buffer *ret);

int wg_open(struct wg_io *io, const char *directory, const char *name);
int wg_list(struct wg_io *io, const char *directory, const char *name, wg_io_visit visit,
            void *context);

/* Returns 0 if the file exists. Opens nothing. */
int wg_exists(struct wg_io *io, const char *directory, const char *name);

/* Returns true for the errors of a file whose process or device has gone. */
bool wg_error_is_gone(int error);
