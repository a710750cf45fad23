/* Workloads from cgroups, and the rest of a process's identity. All inputs are made up. */
#include "tests/support/fixture.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "hw/proc/cgroup.h"
#include "hw/proc/family.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/run.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffff456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1a2b3c4d-0000-4111-8222-abcdefabcdef"
#define U_ID "1a2b3c4d_0000_4111_8222_abcdefabcdef"
#define STATIC_UID "00112233445566778899aabbccddeeff"
#define USER_MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define STAT_TAIL " S 1 7 7 0 -1 4194560 1 0 0 0 3 4 0 0 20 0 1 0 98765 1000 10\n"

static const struct {
    const char *text;
    enum wg_workload_kind kind;
    const char *id;
} cgroups[] = {
    { "4:memory:/slurm/uid_1000/job_123/step_0/task_0", WG_WORKLOAD_SLURM, "123" },
    { "4:cpu,cpuacct:/slurm_node1/uid_1000/job_123/step_batch", WG_WORKLOAD_SLURM, "123" },
    { "0::/system.slice/slurmstepd.scope/job_123/step_0/user/task_0", WG_WORKLOAD_SLURM, "123" },
    { "0::/system.slice/node1_slurmstepd.scope/job_123/step_extern/user/task_special",
      WG_WORKLOAD_SLURM, "123" },
    { "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", WG_WORKLOAD_SLURM,
      "sEKNKTV3WPV500" },
    { "0::/system.slice/slurmstepd.scope/system", WG_WORKLOAD_UNIT, "slurmstepd.scope" },
    { "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV50U", WG_WORKLOAD_UNIT, "slurmstepd.scope" },
    { "0::/system.slice/slurmstepd.scope/job_123_4", WG_WORKLOAD_UNIT, "slurmstepd.scope" },
    { "0::/system.slice/a.service/job_123", WG_WORKLOAD_UNIT, "a.service" },

    { "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" U_ID
      ".slice/cri-containerd-" ID ".scope",
      WG_WORKLOAD_POD, UID },
    { "0::/kubepods.slice/kubepods-pod" U_ID ".slice/crio-" ID ".scope/container", WG_WORKLOAD_POD,
      UID },
    { "0::/kubepods/besteffort/pod" UID "/" ID, WG_WORKLOAD_POD, UID },
    { "0::/kubepods/pod" UID "/crio-" ID, WG_WORKLOAD_POD, UID },
    { "0::/kubepods/burstable/pod" STATIC_UID "/" ID, WG_WORKLOAD_POD, STATIC_UID },
    { "0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" U_ID
      ".slice/cri-containerd-" ID ".scope",
      WG_WORKLOAD_POD, UID },
    { "0::/system.slice/containerd.service/kubepods-besteffort-pod" U_ID
      ".slice:cri-containerd:" ID,
      WG_WORKLOAD_POD, UID },
    { "0::/elsewhere/pod" UID, WG_WORKLOAD_UNKNOWN, "" },
    { "0::/kubepods/pod" UID "0", WG_WORKLOAD_UNKNOWN, "" },

    { "0::/system.slice/docker-" ID ".scope", WG_WORKLOAD_CONTAINER, ID },
    { "0::/docker/" ID, WG_WORKLOAD_CONTAINER, ID },
    { "0::" USER_MANAGER "/user.slice/docker-" ID ".scope", WG_WORKLOAD_CONTAINER, ID },
    { "0::" USER_MANAGER "/user.slice/libpod-" ID ".scope", WG_WORKLOAD_CONTAINER, ID },
    { "0::/machine.slice/libpod-" ID ".scope/container", WG_WORKLOAD_CONTAINER, ID },
    { "0::/libpod_parent/libpod-" ID, WG_WORKLOAD_CONTAINER, ID },
    { "0::/system.slice/web.service/libpod-payload-" ID, WG_WORKLOAD_CONTAINER, ID },
    { "0::/machine.slice/libpod-conmon-" ID ".scope", WG_WORKLOAD_UNIT,
      "libpod-conmon-" ID ".scope" },
    { "0::/docker/" ID "0", WG_WORKLOAD_UNKNOWN, "" },

    { "0::/system.slice/ollama.service", WG_WORKLOAD_UNIT, "ollama.service" },
    { "0::/system.slice/ollama.service (deleted)", WG_WORKLOAD_UNIT, "ollama.service" },
    { "0::/user.slice/user-1000.slice/session-3.scope", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/app.slice/x.scope", WG_WORKLOAD_USER, "1000" },
    { "0::/", WG_WORKLOAD_UNKNOWN, "" },
    { "", WG_WORKLOAD_UNKNOWN, "" },
    { "/system.slice/ollama.service", WG_WORKLOAD_UNKNOWN, "" },

    { "0::/lxc/101/ns/system.slice/ollama.service", WG_WORKLOAD_CONTAINER, "101" },
    { "0::/lxc.payload.one/user.slice/user-1000.slice/session-1.scope", WG_WORKLOAD_CONTAINER,
      "one" },
    { "0::/lxc.payload/two/init.scope", WG_WORKLOAD_CONTAINER, "two" },
    { "0::/lxc.payload.three", WG_WORKLOAD_CONTAINER, "three" },
    { "0::/lxc.payload.three/system.slice/docker-" ID ".scope", WG_WORKLOAD_CONTAINER, "three" },
    { "0::/lxc.monitor.three", WG_WORKLOAD_UNKNOWN, "" },
    { "0::/system.slice/a.service/lxc/101", WG_WORKLOAD_UNIT, "a.service" },
    { "0::/system.slice/nerdctl-" ID ".scope", WG_WORKLOAD_CONTAINER, ID },

    { "4:memory:/pbs_jobs.service/jobid/101.server\n1:name=systemd:/system.slice/pbs.service",
      WG_WORKLOAD_PBS, "101.server" },
    { "4:memory:/pbspro.service/jobid/103[7].server", WG_WORKLOAD_PBS, "103[7].server" },
    { "4:memory:/pbs_jobs.service/jobid", WG_WORKLOAD_UNIT, "pbs_jobs.service" },
    { "0::" USER_MANAGER "/app.slice/imp-shell-0-fAAAAAAAAA.service", WG_WORKLOAD_FLUX,
      "fAAAAAAAAA" },
    { "0::" USER_MANAGER "/imp-shell-12-fBBBBBBBBB.service", WG_WORKLOAD_FLUX, "fBBBBBBBBB" },
    { "0::/spur/job_4100", WG_WORKLOAD_SPUR, "4100" },
    { "0::/spur/job_4101_1/docker/" ID, WG_WORKLOAD_SPUR, "4101" },
    { "0::/spur/job_4101_x", WG_WORKLOAD_UNKNOWN, "" },
    { "0::/spur/job_", WG_WORKLOAD_UNKNOWN, "" },
    { "0::" USER_MANAGER "/spur/job_4100", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/imp-shell-0-other.service", WG_WORKLOAD_USER, "1000" },

    /* Seen from a private cgroup namespace. */
    { "0::/../../kubepods-burstable-pod" U_ID ".slice/cri-containerd-" ID ".scope", WG_WORKLOAD_POD,
      UID },
    { "0::/../../../kubepods-pod" U_ID ".slice/crio-" ID ".scope", WG_WORKLOAD_POD, UID },
    { "0::/../../pod" UID "/" ID, WG_WORKLOAD_POD, UID },
    { "0::/../../../besteffort/pod" UID "/" ID, WG_WORKLOAD_POD, UID },
    { "0::/../../../../system.slice/slurmstepd.scope/job_5/step_0", WG_WORKLOAD_SLURM, "5" },
    { "0::/../../system.slice/ollama.service", WG_WORKLOAD_UNIT, "ollama.service" },
    { "0::/../../../user-1000.slice/session-3.scope", WG_WORKLOAD_USER, "1000" },
    { "0::/../../../.." USER_MANAGER "/kubepods-pod" U_ID ".slice", WG_WORKLOAD_USER, "1000" },
    { "0::/../user@1000.service/slurmstepd.scope/job_1", WG_WORKLOAD_UNKNOWN, "" },
    { "0::/../../app.slice/kubepods-pod" U_ID ".slice", WG_WORKLOAD_UNKNOWN, "" },
    { "0::/../..", WG_WORKLOAD_UNKNOWN, "" },

    /* The best kind over all lines and depths; within a kind, the outermost. */
    { "5:pids:/system.slice/slurmd.service\n4:memory:/slurm/uid_7/job_9/step_0\n"
      "0::/system.slice/slurmd.service\n",
      WG_WORKLOAD_SLURM, "9" },
    { "0::/kubepods/pod" UID "/" ID "/system.slice/slurmstepd.scope/job_5", WG_WORKLOAD_SLURM,
      "5" },
    { "0::/docker/" ID "/docker/" OTHER_ID, WG_WORKLOAD_CONTAINER, ID },
    { "0::/system.slice/a.service/b.scope", WG_WORKLOAD_UNIT, "a.service" },

    /* A user cannot pose as a job, a pod or another user. */
    { "0::" USER_MANAGER "/slurmstepd.scope/job_1", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/slurm/uid_0/job_1", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/kubepods/pod" UID, WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/kubepods-pod" U_ID ".slice", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/pbs_jobs.service/jobid/1.server", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/lxc.payload.one", WG_WORKLOAD_USER, "1000" },
    { "0::" USER_MANAGER "/user.slice/user-0.slice", WG_WORKLOAD_USER, "1000" },
};

static void test_each_cgroup_layout_names_its_workload(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cgroups); i++) {
        struct wg_cgroup_workload workload;

        wg_cgroup_classify(wg_span_of(cgroups[i].text), &workload);
        if (workload.kind != cgroups[i].kind || strcmp(workload.id, cgroups[i].id) != 0)
            fail_msg("%s gave kind %d, id '%s'", cgroups[i].text, workload.kind, workload.id);
    }
}

static void test_a_path_gives_the_step_and_task_or_the_container(void **state)
{
    static const struct {
        const char *text, *step, *task, *container_id;
    } cases[] = {
        { "0::/system.slice/slurmstepd.scope/job_1/step_2/user/task_3", "2", "3", "" },
        { "0::/system.slice/slurmstepd.scope/job_1/step_extern/user/task_special", "extern", "",
          "" },
        { "5:freezer:/slurm/uid_7/job_1/step_batch\n4:memory:/slurm/uid_7/job_1/step_batch/task_0\n"
          "3:devices:/slurm/uid_7/job_1",
          "batch", "0", "" },
        { "4:memory:/slurm/uid_7/job_1/step_<b>/task_0", "", "", "" },
        { "0::/kubepods/pod" UID "/" ID, "", "", ID },
        { "0::/kubepods/pod" UID "/short", "", "", "" },
        { "0::/../kubepods-pod" U_ID ".slice/crio-" ID ".scope/" OTHER_ID, "", "", ID },
        { "0::/a.service/kubepods-pod" U_ID ".slice:cri-containerd:" ID, "", "", ID },
        { "0::/kubepods/pod" UID "/" ID "/slurmstepd.scope/job_1/step_0", "0", "", "" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_cgroup_workload workload;

        wg_cgroup_classify(wg_span_of(cases[i].text), &workload);
        assert_string_equal(workload.step, cases[i].step);
        assert_string_equal(workload.task, cases[i].task);
        assert_string_equal(workload.container_id, cases[i].container_id);
    }
}

static enum wg_workload_kind kind_of_process(struct wg_fixture *fixture)
{
    struct wg_record_process process;

    wg_identity_read(fixture->io, 7, &process);
    return process.workload_kind;
}

static void test_a_flux_job_runs_as_another_user_than_its_manager(void **state)
{
    wg_fixture_write(*state, "proc/7/cgroup", "0::" USER_MANAGER "/imp-shell-0-fAAA.service\n");
    wg_fixture_write(*state, "proc/7/status", "Name:\tx\nUid:\t1001\t0\t0\t0\n");
    assert_int_equal(kind_of_process(*state), WG_WORKLOAD_FLUX);

    wg_fixture_write(*state, "proc/7/status", "Name:\tx\nUid:\t1000\t0\t0\t0\n");
    assert_int_equal(kind_of_process(*state), WG_WORKLOAD_USER);
}

static void test_a_rootless_container_does_not_trust_what_it_cannot_see(void **state)
{
    wg_fixture_write(*state, "proc/7/cgroup", "0::/../../kubepods-pod" U_ID ".slice\n");
    wg_fixture_write(*state, "proc/self/uid_map", "         0          0 4294967295\n");
    assert_int_equal(kind_of_process(*state), WG_WORKLOAD_POD);

    wg_fixture_write(*state, "proc/self/uid_map", "         0       1000          1\n");
    assert_int_equal(kind_of_process(*state), WG_WORKLOAD_UNKNOWN);
}

/* It would cut the id short, and so name another workload or none. */
static void test_a_nul_in_a_cgroup_path_names_no_workload(void **state)
{
    static const char path[] = "0::/system.slice/trainer.service\n";

    (void)state;
    for (size_t i = 0; i < sizeof(path) - 2; i++) {
        struct wg_cgroup_workload workload;
        char text[sizeof(path)];

        memcpy(text, path, sizeof(path));
        text[i] = '\0';
        wg_cgroup_classify((struct wg_span){ text, sizeof(path) - 1 }, &workload);
        assert_true(workload.kind == WG_WORKLOAD_UNKNOWN ||
                    strcmp(workload.id, "trainer.service") == 0);
    }
}

static void assert_workload(const struct wg_record_process *process, const char *id,
                            const char *namespace, const char *name)
{
    const char *strings[3];

    wg_strings_unpack(process->workload, sizeof(process->workload), strings, 3);
    assert_string_equal(strings[0], id);
    assert_string_equal(strings[1], namespace);
    assert_string_equal(strings[2], name);
}

static void test_a_pod_is_named_by_its_log_directory(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_record_process process;

    wg_fixture_write(fixture, "proc/7/cgroup", "0::/kubepods.slice/kubepods-pod" U_ID ".slice\n");
    wg_identity_read(fixture->io, 7, &process);
    assert_int_equal(process.workload_kind, WG_WORKLOAD_POD);
    assert_workload(&process, UID, "", "");

    wg_fixture_write(fixture, "var/log/pods/kube-system_etcd_" STATIC_UID "/0.log", "");
    wg_fixture_write(fixture, "var/log/pods/stray/0.log", "");
    wg_fixture_write(fixture, "var/log/pods/team-a_trainer-0_" UID "/0.log", "");
    wg_identity_read(fixture->io, 7, &process);
    assert_workload(&process, UID, "team-a", "trainer-0");
}

static void test_a_name_cannot_shift_the_fields_after_it(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_record_process process;

    wg_fixture_write(fixture, "proc/7/stat", "7 (a) S 1\n(b) )" STAT_TAIL);
    wg_fixture_write(fixture, "proc/7/status", "Name:\tUid: 0\nUid:\t1000\t0\t0\t0\n");
    wg_identity_read(fixture->io, 7, &process);
    assert_string_equal(process.comm, "a) S 1\n(b) ");
    assert_int_equal(process.start_ticks, 98765);
    assert_int_equal(process.uid, 1000);
}

static void test_a_pid_without_an_entry_is_unknown(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_record_process process;

    wg_identity_read(fixture->io, 7, &process);
    assert_int_equal(process.pid, 7);
    assert_int_equal(process.uid, WG_NO_UID);
    assert_int_equal(process.workload_kind, WG_WORKLOAD_UNKNOWN);
    assert_string_equal(process.comm, "");
}

static void test_a_cut_stat_never_gives_a_wrong_start_time(void **state)
{
    static const char text[] = "7 (python)" STAT_TAIL;

    (void)state;
    for (size_t size = 0; size < sizeof(text); size++) {
        struct wg_proc_stat stat = { .start_ticks = 98765 };

        wg_proc_stat_parse((struct wg_span){ text, size }, &stat);
        assert_int_equal(stat.start_ticks, 98765);
    }
}

static void test_this_process_is_read_from_the_real_proc(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_record_process process;

    wg_fixture_link(fixture, "proc", "/proc");
    wg_identity_read(fixture->io, (uint32_t)getpid(), &process);
    assert_string_equal(process.comm, "test_identity");
    assert_int_equal(process.uid, getuid());
    assert_true(process.start_ticks > 0);
}

#define ENVIRONMENT(text)                                                                          \
    {                                                                                              \
        text, sizeof(text)                                                                         \
    }

/* Too distant a launcher would make its other children ranks of this job. */
static void test_only_a_variables_whole_name_hides_who_set_it(void **state)
{
    static const struct {
        struct wg_span of_parent;
        uint32_t setter;
    } cases[] = {
        { ENVIRONMENT("A=1\0WORLD_SIZE=8"), 10 },
        { ENVIRONMENT("WORLD_SIZE="), 10 },
        { ENVIRONMENT("MAX_WORLD_SIZE=8"), 20 },
        { ENVIRONMENT("WORLD_SIZE_LIMIT=8"), 20 },
        { ENVIRONMENT("COMMAND=env WORLD_SIZE=8 train"), 20 },
    };
    struct wg_fixture *fixture = *state;

    wg_fixture_write(fixture, "proc/30/status", "Name:\trank\nPPid:\t20\n");
    wg_fixture_write(fixture, "proc/20/status", "Name:\tparent\nPPid:\t10\n");
    wg_fixture_write(fixture, "proc/10/environ", "A=1");
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        wg_fixture_write_bytes(fixture, "proc/20/environ", cases[i].of_parent.data,
                               cases[i].of_parent.size);
        assert_int_equal(wg_family_find_setter(fixture->io, 30, "WORLD_SIZE"), cases[i].setter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_cgroup_layout_names_its_workload),
        cmocka_unit_test(test_a_path_gives_the_step_and_task_or_the_container),
        WG_FIXTURE_TEST(test_a_flux_job_runs_as_another_user_than_its_manager),
        WG_FIXTURE_TEST(test_a_rootless_container_does_not_trust_what_it_cannot_see),
        cmocka_unit_test(test_a_nul_in_a_cgroup_path_names_no_workload),
        WG_FIXTURE_TEST(test_a_pod_is_named_by_its_log_directory),
        WG_FIXTURE_TEST(test_a_name_cannot_shift_the_fields_after_it),
        WG_FIXTURE_TEST(test_a_pid_without_an_entry_is_unknown),
        cmocka_unit_test(test_a_cut_stat_never_gives_a_wrong_start_time),
        WG_FIXTURE_TEST(test_this_process_is_read_from_the_real_proc),
        WG_FIXTURE_TEST(test_only_a_variables_whole_name_hides_who_set_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
