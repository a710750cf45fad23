/* The least that a scrape can cost with our libraries: a fixed reply, compressed on demand. */
#include <arpa/inet.h>
#include <libdeflate.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "wavegauge/base.h"

#define LARGEST_REPLY (16 << 20)

static char plain[LARGEST_REPLY], compressed[LARGEST_REPLY];
static size_t plain_size;

static enum MHD_Result answer(void *compressor, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **begun)
{
    (void)path, (void)method, (void)version, (void)upload, (void)upload_size;

    /* An answer to the first call would close the connection. */
    if (!*begun) {
        *begun = connection;
        return MHD_YES;
    }

    bool gzip = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding") != NULL;
    size_t size = gzip ? libdeflate_gzip_compress(compressor, plain, plain_size, compressed,
                                                  sizeof(compressed))
                       : plain_size;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, gzip ? compressed : plain, MHD_RESPMEM_PERSISTENT);

    if (gzip)
        MHD_add_response_header(response, "Content-Encoding", "gzip");
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

int main(int argc, char **argv)
{
    struct sockaddr_in loopback = { .sin_family = AF_INET,
                                    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    FILE *reply = argc == 2 ? fopen(argv[1], "rb") : NULL;

    if (!reply) {
        (void)fprintf(stderr, "usage: %s REPLY_FILE\n", argv[0]);
        return 2;
    }
    plain_size = fread(plain, 1, sizeof(plain), reply);
    (void)fclose(reply);

    struct MHD_Daemon *daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL,
                                                 answer, libdeflate_alloc_compressor(1),
                                                 MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!daemon)
        return EXIT_FAILURE;

    (void)fprintf(stderr, "listening on 127.0.0.1:%u\n",
                  MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    for (;;)
        pause();
}
