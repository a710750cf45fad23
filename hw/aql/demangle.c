#include "hw/aql/reader.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wavegauge/text.h"

/* A real name takes some microseconds. */
#define MOST_CPU_US 50000

/* A child of a process with threads may wait for a lock that one of them held. */
#define MOST_WALL_SECONDS 2

/* The C++ runtime's demangler, as the Itanium ABI declares it. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

struct result {
    char text[WG_AQL_NAME_SIZE + 1];
    bool finished;
};

static _Noreturn void demangle_and_exit(const char *symbol, struct result *result)
{
    const struct itimerval limit = { .it_value.tv_usec = MOST_CPU_US };
    sigset_t timers;

    sigemptyset(&timers);
    sigaddset(&timers, SIGPROF);
    sigaddset(&timers, SIGALRM);
    if (signal(SIGPROF, SIG_DFL) == SIG_ERR || signal(SIGALRM, SIG_DFL) == SIG_ERR ||
        sigprocmask(SIG_UNBLOCK, &timers, NULL) < 0 || setitimer(ITIMER_PROF, &limit, NULL) < 0)
        _exit(EXIT_FAILURE);
    alarm(MOST_WALL_SECONDS);

    const char *text = __cxa_demangle(symbol, NULL, NULL, NULL);
    if (text) {
        wg_text_copy(result->text, sizeof(result->text), text);
        result->finished = true;
    }
    _exit(EXIT_SUCCESS);
}

/* A symbol can refer back to its own parts, so a short one can demangle to terabytes. The library
 * has no limit on that, so it runs in a child that has one. */
static bool demangle_in_child(const char *symbol, struct result *ret)
{
    struct result *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;

    pid_t child = fork();
    if (child == 0)
        demangle_and_exit(symbol, shared);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;

    *ret = *shared;
    munmap(shared, sizeof(*shared));
    ret->text[sizeof(ret->text) - 1] = '\0';
    return ret->finished;
}

/* The function's own name counts, and not a type among its arguments. */
static bool is_collective(const char *name)
{
    static const char *const words[] = {
        "ncclDevKernel", "ncclKernel", "ncclSymkDevKernel", "rcclGenericKernel",
        "mscclKernel",   "mscclpp::",  "rocshmem::",        "cross_device_reduce"
    };
    size_t length = strcspn(name, "<(");

    for (size_t i = 0; i < WG_ARRAY_LEN(words); i++) {
        if (memmem(name, length, words[i], strlen(words[i])))
            return true;
    }
    return false;
}

void wg_aql_demangle(const char *symbol, struct wg_aql_name *ret)
{
    struct result result;
    bool demangled = strncmp(symbol, "_Z", 2) == 0 && demangle_in_child(symbol, &result);
    const char *text = demangled ? result.text : symbol;

    /* The symbol of a template has its return type, which for a kernel is always this. */
    if (demangled && strncmp(text, "void ", 5) == 0)
        text += 5;

    bool cut = !wg_text_copy(ret->text, sizeof(ret->text) - 3, text) ||
               (demangled && strlen(result.text) == sizeof(result.text) - 1);
    if (cut)
        memcpy(ret->text + strlen(ret->text), "...", 4);
    wg_text_clean_line(ret->text);
    ret->collective = is_collective(ret->text);
}
