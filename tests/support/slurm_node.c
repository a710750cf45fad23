#include "tests/support/slurm_node.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/findings.h"
#include "wavegauge/text.h"

/* An update goes to descriptor 3, since the script keeps scontrol's output to itself. */
static const char scontrol[] =
    "#!/bin/sh\n"
    "case $1:$3 in\n"
    "show:*) echo \"   State=IDLE${REASON:++DRAIN}\"\n"
    "    [ -z \"$REASON\" ] || echo \"   Reason=$REASON [root@now]\" ;;\n"
    "update:State=DRAIN) echo \"${4#Reason=}\" >&3 ;;\n"
    "update:State=RESUME) echo >&3 ;;\n"
    "esac\n";

struct wg_health_check {
    struct wg_fixture *fixture;
    char path_variable[2 * PATH_MAX];
    struct sockaddr_un address;
    json_t *outcomes; /* maps a reason and a reply to the next reason */
};

static void install(struct wg_fixture *fixture, const char *name, const char *text)
{
    char path[PATH_MAX];

    wg_fixture_write(fixture, name, text);
    wg_text_format(path, sizeof(path), "%s/%s", fixture->root, name);
    assert_int_equal(chmod(path, 0755), 0);
}

struct wg_health_check *wg_health_check_new(struct wg_fixture *fixture)
{
    struct wg_health_check *check = calloc(1, sizeof(*check));
    WG_CLEANUP(wg_freep) char *test = realpath("/proc/self/exe", NULL);

    if (!check || !test)
        abort();
    check->fixture = fixture;
    check->outcomes = json_object();
    check->address.sun_family = AF_UNIX;
    wg_text_format(check->address.sun_path, sizeof(check->address.sun_path), "%s/api",
                   fixture->root);
    wg_text_format(check->path_variable, sizeof(check->path_variable), "PATH=%s:%s", fixture->root,
                   dirname(dirname(test)));
    install(fixture, "scontrol", scontrol);
    install(fixture, "logger", "#!/bin/sh\n");
    return check;
}

void wg_health_check_free(struct wg_health_check *check)
{
    json_decref(check->outcomes);
    free(check);
}

size_t wg_health_check_runs(const struct wg_health_check *check)
{
    return json_object_size(check->outcomes);
}

static char *simplified(const json_t *reply)
{
    static const char *const kept[] = { "finding", "subject", "level", "gpu", "summary" };
    const json_t *findings = json_object_get(reply, "findings");
    json_auto_t *copy = json_copy((json_t *)reply);
    json_t *list = json_array();

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        if (strcmp(wg_json_string_at(finding, "level"), "info") == 0)
            continue;

        json_t *item = json_pack("{ss}", "advice", "");
        for (size_t j = 0; j < WG_ARRAY_LEN(kept); j++)
            json_object_set(item, kept[j], json_object_get(finding, kept[j]));
        json_array_append_new(list, item);
    }
    json_object_set_new(copy, "findings", list);
    json_object_del(copy, "timestamp_seconds");
    return json_dumps(copy, JSON_COMPACT);
}

static void answer(int listener, const char *body)
{
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    char request[1024];

    assert_true(read(client, request, sizeof(request)) > 0);
    assert_true(dprintf(client, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n%s", strlen(body),
                        body) > 0);
    close(client);
}

static pid_t spawn_script(struct wg_health_check *check, const char *reason, int updates)
{
    char url[PATH_MAX], settings[PATH_MAX], reason_variable[600];
    char *const arguments[] = { WG_SOURCE_DIR "/packaging/slurm/slurm-health-check", url, NULL };
    char *const environment[] = { check->path_variable, settings, reason_variable,
                                  "SLURMD_NODENAME=node17", NULL };
    posix_spawn_file_actions_t actions;
    pid_t pid;

    wg_text_format(url, sizeof(url), "--url=unix:%s", check->address.sun_path);
    wg_text_format(settings, sizeof(settings), "WAVEGAUGE_SLURM_SETTINGS=%s/none",
                   check->fixture->root);
    wg_text_format(reason_variable, sizeof(reason_variable), "REASON=%s", reason);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, updates, 3);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    assert_int_equal(posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environment), 0);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

/* Without a body the socket is there but refuses, as after a SIGKILL. */
static void run_script(struct wg_health_check *check, const char *body, struct wg_slurm_node *node)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int updates[2], status;

    unlink(check->address.sun_path);
    assert_int_equal(bind(listener, (struct sockaddr *)&check->address, sizeof(check->address)), 0);
    assert_int_equal(body ? listen(listener, 1) : 0, 0);
    assert_int_equal(pipe2(updates, O_CLOEXEC), 0);

    pid_t pid = spawn_script(check, node->reason, updates[1]);
    struct pollfd watched[] = { { updates[0], POLLIN }, { body ? listener : -1, POLLIN } };
    close(updates[1]);
    while (poll(watched, WG_ARRAY_LEN(watched), -1) > 0 && !watched[0].revents)
        if (body)
            answer(listener, body);

    ssize_t size = read(updates[0], node->reason, sizeof(node->reason));
    if (size > 0)
        node->reason[size - 1] = '\0';
    close(updates[0]);
    close(listener);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

void wg_health_check_run(struct wg_health_check *check, const json_t *reply,
                         struct wg_slurm_node *node)
{
    WG_CLEANUP(wg_freep) char *body = reply ? simplified(reply) : NULL;
    WG_CLEANUP(wg_buffer_free) struct wg_buffer key = { 0 };

    wg_buffer_printf(&key, "%s\n%s", node->reason, body ? body : "");
    const char *known = json_string_value(json_object_get(check->outcomes, key.data));
    if (known) {
        wg_text_copy(node->reason, sizeof(node->reason), known);
        return;
    }
    run_script(check, body, node);
    json_object_set_new(check->outcomes, key.data, json_string(node->reason));
}
