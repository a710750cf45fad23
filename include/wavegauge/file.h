/* Whole files through the io table. Each call names its file as a directory and a name below it.
 *
 * Errors are the kernel's, or: -ENODATA for an empty file, -EFBIG for one larger than the room
 * given, -EBADMSG for the wrong content. Trailing NUL padding of text is dropped. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/failure.h"

/* Keeps a polled sysfs attribute open between reads. All zeroes is closed; NULL means open, read
 * and close. Never keep a device node or a debugfs file: they pin the driver. An open attribute
 * costs the kernel a page, so beyond a fixed number they are silently not kept. */
struct wg_file {
    int handle_plus_one;
    bool polled_fast; /* may be kept when others no longer are */
};

/* How many descriptors this process may have. At most half of them are then kept. */
void wg_file_set_descriptor_limit(uint64_t limit);

void wg_file_close(struct wg_io *io, struct wg_file *file);

/* One pread of an attribute of at most a page. Returns its size, which is less than `size`. */
ssize_t wg_read_bytes(struct wg_io *io, struct wg_file *kept, const char *directory,
                      const char *name, void *ret, size_t size);

/* An attribute is at most a page, and an archive pads it to one. One more byte shows that it has
 * ended. */
struct wg_file_content {
    struct wg_span text; /* points into `bytes` */
    char bytes[4096 + 1];
};

/* The kernel ends an attribute with a newline. Without one, 750 may be all that is left of 7500. */
bool wg_attribute_is_cut(struct wg_span bytes);

/* An attribute as a terminated string, without white space at either end. Returns 0. This and the
 * readers of numbers refuse one that is cut. */
int wg_read_text(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                 char *ret, size_t size);

/* The same, for the few that the kernel writes without a newline. */
int wg_read_bare_text(struct wg_io *io, const char *directory, const char *name, char *ret,
                      size_t size);

int wg_read_u64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret);
int wg_read_i64(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                int64_t *ret);
int wg_read_hex(struct wg_io *io, struct wg_file *kept, const char *directory, const char *name,
                uint64_t *ret);

/* Text of any length up to `limit`, replacing the buffer's content. Here empty is no error. */
int wg_read_all(struct wg_io *io, const char *directory, const char *name, size_t limit,
                struct wg_buffer *ret);
int wg_read_all_from(struct wg_io *io, int handle, size_t limit, struct wg_buffer *ret);

int wg_open(struct wg_io *io, const char *directory, const char *name);
int wg_list(struct wg_io *io, const char *directory, const char *name, wg_io_visit visit,
            void *context);

/* Returns 0 if it exists. Opens nothing. */
int wg_exists(struct wg_io *io, const char *directory, const char *name);

/* True for the errors of a file whose process or device has gone. */
bool wg_error_is_gone(int error);
