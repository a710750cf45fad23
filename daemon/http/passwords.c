#include "daemon/http/passwords.h"

#include <crypt.h>
#include <ctype.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/http/limits.h"
#include "wavegauge/text.h"

#define HASH_LENGTH 60
#define DIGEST_SIZE 32
#define REMEMBERED 64

/* Zero-padded, so that its bytes identify it. */
struct claim {
    char hash[HASH_LENGTH + 1];
    char password[CRYPT_MAX_PASSPHRASE_SIZE];
};

struct check {
    struct claim claim;
    wg_password_checked checked;
    void *context;
};

/* A thread's own: it shares nothing with the loop, so that nobody has to wait for it to end. */
struct job {
    struct claim claim;
    struct crypt_data scratch;
    int verdict_fd;
};

struct wg_passwords {
    sd_event *loop;
    sd_event_source *verdict; /* of the first check, while its thread runs */
    struct check waiting[WG_HTTP_MAX_PASSWORD_CHECKS];
    size_t first;
    size_t count;

    /* Good claims are kept only as digests, under a key that dies with the process. */
    uint8_t key[DIGEST_SIZE];
    uint8_t good[REMEMBERED][DIGEST_SIZE];
    size_t good_ever;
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

static bool make_claim(const char *hash, const char *password, struct claim *ret)
{
    memset(ret, 0, sizeof(*ret));
    return wg_text_copy(ret->hash, sizeof(ret->hash), hash) &&
           wg_text_copy(ret->password, sizeof(ret->password), password);
}

static bool digest_claim(const struct wg_passwords *passwords, const struct claim *claim,
                         uint8_t ret[DIGEST_SIZE])
{
    return gnutls_hmac_fast(GNUTLS_MAC_SHA256, passwords->key, sizeof(passwords->key), claim,
                            sizeof(*claim), ret) == 0;
}

static bool is_remembered(const struct wg_passwords *passwords, const struct claim *claim)
{
    uint8_t digest[DIGEST_SIZE];

    if (!digest_claim(passwords, claim, digest))
        return false;

    for (size_t i = 0; i < WG_MIN(passwords->good_ever, REMEMBERED); i++) {
        if (gnutls_memcmp(digest, passwords->good[i], DIGEST_SIZE) == 0)
            return true;
    }
    return false;
}

static void *run_job(void *argument)
{
    struct job *job = argument;
    const char *computed =
        crypt_rn(job->claim.password, job->claim.hash, &job->scratch, sizeof(job->scratch));
    char matches = computed && strlen(computed) == HASH_LENGTH &&
                   gnutls_memcmp(computed, job->claim.hash, HASH_LENGTH) == 0;
    int fd = job->verdict_fd;

    explicit_bzero(job, sizeof(*job));
    free(job);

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

static int on_verdict(sd_event_source *source, int fd, uint32_t events, void *context);

/* On success the thread owns `verdict_fd`. */
static int start_thread(const struct claim *claim, int verdict_fd)
{
    struct job *job = calloc(1, sizeof(*job));
    pthread_t thread;

    if (!job)
        return -ENOMEM;
    job->claim = *claim;
    job->verdict_fd = verdict_fd;

    int error = pthread_create(&thread, NULL, run_job, job);
    if (error != 0) {
        explicit_bzero(job, sizeof(*job));
        free(job);
        return -error;
    }
    pthread_detach(thread);
    return 0;
}

static int start_first(struct wg_passwords *passwords)
{
    int fds[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return -errno;

    int r = sd_event_add_io(passwords->loop, &passwords->verdict, fds[0], EPOLLIN, on_verdict,
                            passwords);
    if (r >= 0)
        r = start_thread(&passwords->waiting[passwords->first].claim, fds[1]);
    if (r >= 0)
        return sd_event_source_set_io_fd_own(passwords->verdict, true);

    passwords->verdict = sd_event_source_unref(passwords->verdict);
    close(fds[0]);
    close(fds[1]);
    return r;
}

static int on_verdict(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct wg_passwords *passwords = context;
    char verdict = 0;
    bool matches = read(fd, &verdict, sizeof(verdict)) == sizeof(verdict) && verdict;

    (void)events;
    passwords->verdict = sd_event_source_unref(source);

    if (matches && digest_claim(passwords, &passwords->waiting[passwords->first].claim,
                                passwords->good[passwords->good_ever % REMEMBERED]))
        passwords->good_ever++;
    finish_first(passwords, matches);

    while (passwords->count > 0) {
        if (is_remembered(passwords, &passwords->waiting[passwords->first].claim))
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

    sd_event_source_unref(passwords->verdict);
    while (passwords->count > 0)
        finish_first(passwords, false);
    free(passwords);
}

bool wg_passwords_remember(const struct wg_passwords *passwords, const char *hash,
                           const char *password)
{
    struct claim claim;
    bool remembered = make_claim(hash, password, &claim) && is_remembered(passwords, &claim);

    explicit_bzero(&claim, sizeof(claim));
    return remembered;
}

int wg_passwords_check(struct wg_passwords *passwords, const char *hash, const char *password,
                       wg_password_checked checked, void *context)
{
    const size_t room = WG_ARRAY_LEN(passwords->waiting);

    if (passwords->count == room)
        return -EBUSY;

    struct check *check = &passwords->waiting[(passwords->first + passwords->count) % room];
    int r = make_claim(hash, password, &check->claim) ? 0 : -E2BIG;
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
