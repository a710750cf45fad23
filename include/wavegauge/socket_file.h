/* Stream sockets that have a path. Each returns a non-blocking descriptor, or a negative errno. */
#pragma once

int wg_socket_file_connect(const char *path);

/* Open to its owner alone. It replaces a socket on which nobody listens; anything else in its way
 * gives -EADDRINUSE. */
int wg_socket_file_listen(const char *path);

/* Describes an error of wg_socket_file_listen. */
const char *wg_socket_file_error_text(int error);
