/* Listens on a stream socket that has a path. The caller owns the descriptor. */
#pragma once

/* Returns a non-blocking descriptor, or a negative errno. The file is open to its owner alone. It
 * replaces a socket on which nobody listens; anything else in its way gives -EADDRINUSE. */
int wg_socket_file_listen(const char *path);

/* Describes an error of wg_socket_file_listen. */
const char *wg_socket_file_error_text(int error);
