#include "daemon/http/passwords.h"

#include <crypt.h>
#include <ctype.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wavegauge/text.h"

#define HASH_LENGTH 60
#define DIGEST_SIZE 32
#define CACHE_SIZE 64

/* Both strings are padded with zeroes, so that equal logins have equal bytes. */
struct login {
    char hash[HASH_LENGTH + 1];
    char password[CRYPT_MAX_PASSPHRASE_SIZE];
};

struct check {
    struct login login;
    wg_password_checked checked;
    void *context;
};

/* The thread owns this, and shares nothing with the loop, so nobody has to wait for it to end. */
struct worker {
    struct login login;
    struct crypt_data scratch;
    int result_fd;
};

struct wg_passwords {
    sd_event *loop;
    sd_event_source *result; /* It watches the first check while its thread runs. */
    struct check waiting[WG_HTTP_MAX_PASSWORD_CHECKS];
    size_t first;
    size_t count;

    /* Good logins are kept only as digests, under a key that dies with the process. */
    uint8_t key[DIGEST_SIZE];
    uint8_t cache[CACHE_SIZE][DIGEST_SIZE];
    size_t cached_total;
};

bool wg_password_is_bcrypt_hash(const char *hash)
{
    static const char alphabet[] =
        "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const size_t prefix = strlen("$2y$10$");

    if (strlen(hash) != HASH_LENGTH || strncmp(hash, "$2", 2) != 0 || !strchr("aby", hash[2]) ||
        hash[3] != '$' || !isdigit((unsigned char)hash[4]) || !isdigit((unsigned char)hash[5]) ||
        hash[6] != '$')
        return false;

    int cost = (hash[4] - '0') * 10 + (hash[5] - '0');
    return cost >= 4 && cost <= 31 && strspn(hash + prefix, alphabet) == HASH_LENGTH - prefix;
}

static bool make_login(const char *hash, const char *password, struct login *ret)
{
    memset(ret, 0, sizeof(*ret));
    return wg_text_copy(ret->hash, sizeof(ret->hash), hash) &&
           wg_text_copy(ret->password, sizeof(ret->password), password);
}

static bool digest_login(const struct wg_passwords *passwords, const struct login *login,
                         uint8_t ret[DIGEST_SIZE])
{
    return gnutls_hmac_fast(GNUTLS_MAC_SHA256, passwords->key, sizeof(passwords->key), login,
                            sizeof(*login), ret) == 0;
}

static bool is_cached(const struct wg_passwords *passwords, const struct login *login)
{
    uint8_t digest[DIGEST_SIZE];

    if (!digest_login(passwords, login, digest))
        return false;

    for (size_t i = 0; i < WG_MIN(passwords->cached_total, CACHE_SIZE); i++) {
        if (gnutls_memcmp(digest, passwords->cache[i], DIGEST_SIZE) == 0)
            return true;
    }
    return false;
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    const char *computed = crypt_rn(worker->login.password, worker->login.hash, &worker->scratch,
                                    sizeof(worker->scratch));
    char matches = computed && strlen(computed) == HASH_LENGTH &&
                   gnutls_memcmp(computed, worker->login.hash, HASH_LENGTH) == 0;
    int fd = worker->result_fd;

    explicit_bzero(worker, sizeof(*worker));
    free(worker);

    send(fd, &matches, sizeof(matches), MSG_NOSIGNAL);
    close(fd);
    return NULL;
}

static void finish_first(struct wg_passwords *passwords, bool matches)
{
    struct check *check = &passwords->waiting[passwords->first];

    check->checked(check->context, matches);
    explicit_bzero(check, sizeof(*check));
    passwords->first = (passwords->first + 1) % WG_ARRAY_LEN(passwords->waiting);
    passwords->count--;
}

static int on_result(sd_event_source *source, int fd, uint32_t events, void *context);

/* On success the thread owns `result_fd`. */
static int start_thread(const struct login *login, int result_fd)
{
    struct worker *worker = calloc(1, sizeof(*worker));

    if (!worker)
        return -ENOMEM;
    worker->login = *login;
    worker->result_fd = result_fd;

    int r = wg_thread_start(run_worker, worker, 0);
    if (r < 0) {
        explicit_bzero(worker, sizeof(*worker));
        free(worker);
    }
    return r;
}

static int start_first(struct wg_passwords *passwords)
{
    int fds[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return -errno;

    int r =
        sd_event_add_io(passwords->loop, &passwords->result, fds[0], EPOLLIN, on_result, passwords);
    if (r >= 0)
        r = start_thread(&passwords->waiting[passwords->first].login, fds[1]);
    if (r >= 0)
        return sd_event_source_set_io_fd_own(passwords->result, true);

    passwords->result = sd_event_source_unref(passwords->result);
    close(fds[0]);
    close(fds[1]);
    return r;
}

static int on_result(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct wg_passwords *passwords = context;
    char result = 0;
    bool matches = read(fd, &result, sizeof(result)) == sizeof(result) && result;

    (void)events;
    passwords->result = sd_event_source_unref(source);

    if (matches && digest_login(passwords, &passwords->waiting[passwords->first].login,
                                passwords->cache[passwords->cached_total % CACHE_SIZE]))
        passwords->cached_total++;
    finish_first(passwords, matches);

    while (passwords->count > 0) {
        if (is_cached(passwords, &passwords->waiting[passwords->first].login))
            finish_first(passwords, true);
        else if (start_first(passwords) < 0)
            finish_first(passwords, false);
        else
            break;
    }
    return 0;
}

int wg_passwords_new(sd_event *loop, struct wg_passwords **ret)
{
    WG_CLEANUP(wg_freep) struct wg_passwords *passwords = calloc(1, sizeof(*passwords));

    if (!passwords)
        return -ENOMEM;
    if (getentropy(passwords->key, sizeof(passwords->key)) < 0)
        return -errno;

    passwords->loop = loop;
    *ret = WG_STEAL(passwords);
    return 0;
}

void wg_passwords_free(struct wg_passwords *passwords)
{
    if (!passwords)
        return;

    sd_event_source_unref(passwords->result);
    while (passwords->count > 0)
        finish_first(passwords, false);
    free(passwords);
}

bool wg_passwords_is_cached(const struct wg_passwords *passwords, const char *hash,
                            const char *password)
{
    struct login login;
    bool cached = make_login(hash, password, &login) && is_cached(passwords, &login);

    explicit_bzero(&login, sizeof(login));
    return cached;
}

int wg_passwords_check(struct wg_passwords *passwords, const char *hash, const char *password,
                       wg_password_checked checked, void *context)
{
    const size_t room = WG_ARRAY_LEN(passwords->waiting);

    if (passwords->count == room)
        return -EBUSY;

    struct check *check = &passwords->waiting[(passwords->first + passwords->count) % room];
    int r = make_login(hash, password, &check->login) ? 0 : -E2BIG;
    if (r == 0 && passwords->count == 0)
        r = start_first(passwords);
    if (r < 0) {
        explicit_bzero(check, sizeof(*check));
        return r;
    }

    check->checked = checked;
    check->context = context;
    passwords->count++;
    return 0;
}
