#include "wavegauge/status.h"

#include <stddef.h>

#define USE_THE_UNIT "Run as root, or through wavegauge.service, "

static const struct wg_cause_info causes[WG_CAUSE_COUNT] = {
    [WG_CAUSE_NONE] = { WG_STATUS_OK },

    [WG_CAUSE_NOT_IN_USE] = { WG_STATUS_IDLE, "no process has a queue that calls for this read" },
    [WG_CAUSE_NOT_NEEDED] = { WG_STATUS_IDLE, "there is nothing for it to read at present" },
    [WG_CAUSE_NO_ALLOCATION] = { WG_STATUS_IDLE, "no file says that a job was given devices" },
    [WG_CAUSE_RESTING] = { WG_STATUS_IDLE, "the idle GPU is left alone so that it can suspend" },
    [WG_CAUSE_REPARTITIONING] = { WG_STATUS_IDLE, "the GPU is being repartitioned" },
    [WG_CAUSE_LOG_BACKLOG] = { WG_STATUS_IDLE, "this boot's kernel log is still being read" },
    [WG_CAUSE_SUSPENDED] = { WG_STATUS_ASLEEP, "the GPU is suspended, and is never woken" },

    [WG_CAUSE_NOT_OFFERED] = { WG_STATUS_UNSUPPORTED, "this GPU or kernel does not offer it" },
    [WG_CAUSE_NO_KFD] = {
        WG_STATUS_UNSUPPORTED,
        "the compute driver (KFD) has no node for this GPU",
        "If the GPU should run compute work, look for a refusal with: journalctl -k -g kfd",
    },
    [WG_CAUSE_UNKNOWN_CHIP] = {
        WG_STATUS_UNSUPPORTED,
        "this chip's registers are not known",
        "Upgrade wavegauge, or send its authors the output of: wavegauge capture DIR",
    },
    [WG_CAUSE_NO_OCCUPANCY_FILE] = {
        WG_STATUS_UNSUPPORTED,
        "this kernel gives no cu_occupancy for this chip",
        "Start with --registers=all to count waves from registers; read the safety page first.",
    },
    [WG_CAUSE_PARTIAL_OCCUPANCY] = {
        WG_STATUS_UNSUPPORTED,
        "this driver's cu_occupancy counts the GPU's first XCC alone",
        "Upgrade to Linux 6.12, or to AMD's driver of ROCm 6.4.",
    },
    [WG_CAUSE_SDMA_NOT_COUNTED] = {
        WG_STATUS_UNSUPPORTED,
        "SDMA time has never left 0, and on this chip not every driver counts it",
        "Counting takes Linux 7.3, and MEC firmware 194 on an MI300 or 44 on an MI350.",
    },
    [WG_CAUSE_XCCS_UNKNOWN] = {
        WG_STATUS_UNSUPPORTED,
        "this driver does not say which XCCs are harvested, so their registers cannot be found",
    },
    [WG_CAUSE_LOCKDOWN] = {
        WG_STATUS_UNSUPPORTED,
        "kernel lockdown (Secure Boot) bars amdgpu_regs2",
    },
    [WG_CAUSE_NO_DEBUGFS] = {
        WG_STATUS_UNSUPPORTED,
        "the driver's debugfs files are not there",
        "Mount debugfs: mount -t debugfs none /sys/kernel/debug",
    },
    [WG_CAUSE_NO_REGISTER_FILE] = {
        WG_STATUS_UNSUPPORTED,
        "amdgpu_regs2 is not there",
        "Mount debugfs: mount -t debugfs none /sys/kernel/debug. Under kernel lockdown (Secure "
        "Boot) the driver never creates the file.",
    },
    [WG_CAUSE_NO_JOURNAL] = {
        WG_STATUS_UNSUPPORTED,
        "there is neither a journal nor /dev/kmsg to read the kernel log from",
        "Start systemd-journald. In a container, mount the host's /dev or its /run/log/journal "
        "and /var/log/journal.",
    },
    [WG_CAUSE_NO_DEVICE_NODE] = {
        WG_STATUS_UNSUPPORTED,
        "the GPU's render node is not in /dev/dri",
        "In a container, mount the host's /dev below --path.rootfs.",
    },
    [WG_CAUSE_NO_HOST_PROC] = {
        WG_STATUS_UNSUPPORTED,
        "/proc does not show the host's processes, so they have no name, user or workload",
        "In a container, mount the host's /proc below --path.rootfs. Elsewhere, see hidepid= "
        "and ProtectProc=.",
    },
    [WG_CAUSE_NO_POD_LOGS] = {
        WG_STATUS_UNSUPPORTED,
        "the kubelet's directories of logs cannot be listed, so pods or containers have no name",
        "Let wavegauge read /var/log/pods and /var/log/containers, below --path.rootfs.",
    },

    [WG_CAUSE_DENIED] = {
        WG_STATUS_DENIED,
        "permission was denied",
        USE_THE_UNIT "which grants CAP_DAC_READ_SEARCH.",
    },
    [WG_CAUSE_DENIED_DEBUGFS] = {
        WG_STATUS_DENIED,
        "debugfs may not be read",
        USE_THE_UNIT "which grants CAP_DAC_READ_SEARCH.",
    },
    [WG_CAUSE_DENIED_TOPOLOGY] = {
        WG_STATUS_DENIED,
        "the device cgroup hides KFD's topology",
        "Allow the render nodes for reading and writing: DeviceAllow=char-drm rw, and no "
        "PrivateDevices=. Restart the unit if the drm module was loaded after it.",
    },
    [WG_CAUSE_DENIED_DEVICE] = {
        WG_STATUS_DENIED,
        "the device node may not be opened",
        USE_THE_UNIT "or join the node's group: usermod -aG render USER",
    },
    /* The unit withholds this right on purpose, so it must not count as a collector down. */
    [WG_CAUSE_DENIED_FDINFO] = {
        WG_STATUS_UNSUPPORTED,
        "other users' descriptors may not be read",
        "Grant CAP_SYS_PTRACE with the drop-in from the installation page, or start with "
        "--no-collector.fdinfo.",
    },
    [WG_CAUSE_DENIED_MEMORY] = {
        WG_STATUS_DENIED,
        "the jobs' memory may not be read",
        "Turn it on with the drop-in rings.conf, which also grants CAP_SYS_PTRACE.",
    },
    [WG_CAUSE_DENIED_JOURNAL] = {
        WG_STATUS_DENIED,
        "the kernel log may not be read",
        USE_THE_UNIT "or join the journal's group: usermod -aG systemd-journal USER. Without "
                     "journald, /dev/kmsg needs CAP_SYSLOG.",
    },

    [WG_CAUSE_STALE_VIEW] = {
        WG_STATUS_UNSAFE,
        "the list of GPUs and processes is out of date",
        "See why the topology or process collector is not running.",
    },
    [WG_CAUSE_RESETTING] = {
        WG_STATUS_UNSAFE,
        "a GPU is being reset",
        "Wait for the reset to end. If it does not, see: journalctl -k -g amdgpu",
    },
    [WG_CAUSE_NO_RESET_PROBE] = {
        WG_STATUS_UNSAFE,
        "no file tells whether the GPU is being reset",
        "A shared virtual function has none. Elsewhere, boot without amdgpu.dpm=0.",
    },
    [WG_CAUSE_POWER_UNKNOWN] = {
        WG_STATUS_UNSAFE,
        "it cannot be told whether the GPU is awake",
        "Make power/runtime_status readable in the GPU's sysfs directory.",
    },
    [WG_CAUSE_WAKE_FAILED] = {
        WG_STATUS_UNSAFE,
        "the GPU failed to wake",
        "Save the kernel log (journalctl -k -g amdgpu), and reboot.",
    },
    [WG_CAUSE_REGISTERS_OFF] = {
        WG_STATUS_UNSAFE,
        "register reads are turned off",
        "Start with --registers=safe.",
    },
    [WG_CAUSE_REGISTERS_UNSAFE_CHIP] = {
        WG_STATUS_UNSAFE,
        "register reads are not known to be safe on this chip",
        "Start with --registers=all to read them anyway; read the safety page first.",
    },
    [WG_CAUSE_VIRTUAL] = {
        WG_STATUS_UNSAFE,
        "the GPU is a virtual function, where one register read can wait 10 s for firmware",
    },
    [WG_CAUSE_MAYBE_VIRTUAL] = {
        WG_STATUS_UNSAFE,
        "the GPU may be a virtual function, whose register reads go through firmware",
        "If it is a whole GPU, start with --registers=all; read the safety page first.",
    },
    [WG_CAUSE_ADDRESSES] = {
        WG_STATUS_UNSAFE,
        "the register addresses could not be confirmed",
        "Send wavegauge's authors the output of: wavegauge capture DIR",
    },
    [WG_CAUSE_NO_WINDOW] = {
        WG_STATUS_UNSAFE,
        "the graphics block could not be kept powered for the read",
        "Check that the GPU's render node in /dev/dri can be opened.",
    },
    [WG_CAUSE_LOAD_UNKNOWN] = {
        WG_STATUS_UNSAFE,
        "the GPU does not report its load, so its graphics block may be powered down",
    },
    [WG_CAUSE_LOCK_INVERSION] = {
        WG_STATUS_UNSAFE,
        "wave registers can deadlock a driver that may offer cu_occupancy",
    },
    [WG_CAUSE_NOT_ALL_HELD] = {
        WG_STATUS_UNSAFE,
        "the file spans all GPUs, and one that no process holds could be repartitioned under it",
        "None needed: it is read again once jobs hold every partitionable GPU.",
    },
    [WG_CAUSE_OTHER_GPU_UNSAFE] = {
        WG_STATUS_UNSAFE,
        "the file spans all GPUs, and is not safe to read on one of them",
    },
    [WG_CAUSE_OTHER_GPU_MAY_SLEEP] = {
        WG_STATUS_UNSAFE,
        "kfd/rls spans all GPUs, and an idle one may suspend, which destroys the lock that it takes",
        "To have it all the same, keep idle GPUs awake: boot with amdgpu.runpm=0.",
    },
    [WG_CAUSE_MQDS_OVERRUN] = {
        WG_STATUS_UNSAFE,
        "kfd/mqds can crash the kernel when a process has an SDMA queue on a GPU's last engine",
    },
    [WG_CAUSE_MQDS_CRASH] = {
        WG_STATUS_UNSAFE,
        "kfd/mqds can crash the kernel when a gfx7, gfx8 or unknown GPU is present",
    },

    [WG_CAUSE_READ_FAILED] = {
        WG_STATUS_ERROR,
        "a read failed",
        "If it lasts, see what the driver says: journalctl -k -n 100",
    },
    [WG_CAUSE_MALFORMED] = {
        WG_STATUS_ERROR,
        "a file's content made no sense",
        "If it lasts, send wavegauge's authors the output of: wavegauge capture DIR",
    },
    [WG_CAUSE_BAD_ALLOCATION] = {
        WG_STATUS_ERROR,
        "an allocation cannot be used",
        "Remove the file, and mend what wrote it. The manual's page on Slurm has the format.",
    },
    [WG_CAUSE_LATE] = {
        WG_STATUS_ERROR,
        "a read returned too late for its values to be used",
        "If it lasts, see what the driver says: journalctl -k -n 100",
    },

    [WG_CAUSE_BLOCKED] = {
        WG_STATUS_STUCK,
        "a file or a service does not answer, and what depends on it is missing",
        "Look for a hung process or file system, or a directory service that is down.",
    },
    [WG_CAUSE_HELD_UP] = {
        WG_STATUS_STUCK,
        "the file spans all GPUs, and one GPU or process holds it up",
        "Look for a GPU that is unresponsive, or a hung process: journalctl -k -n 100",
    },
    [WG_CAUSE_STUCK] = {
        WG_STATUS_STUCK,
        "a read has not returned",
        "The GPU or its driver is probably hung. See: journalctl -k -n 100",
    },
};

#define BE_PRIVILEGED "Set securityContext.privileged: true and runAsUser: 0 for this container"
#define MOUNT(paths) "Mount the node's " paths " below --path.rootfs, with hostPath"

static const char *const remedies_in_pod[WG_CAUSE_COUNT] = {
    [WG_CAUSE_NO_DEBUGFS] = MOUNT("/sys") ". The node must have debugfs at /sys/kernel/debug.",
    [WG_CAUSE_NO_REGISTER_FILE] =
        MOUNT("/sys") ". The node must have debugfs at /sys/kernel/debug, and no kernel lockdown.",
    [WG_CAUSE_NO_JOURNAL] = MOUNT("/dev") ", for /dev/kmsg.",
    [WG_CAUSE_NO_DEVICE_NODE] = MOUNT("/dev") ".",
    [WG_CAUSE_NO_HOST_PROC] = MOUNT("/proc") ".",
    [WG_CAUSE_NO_POD_LOGS] = MOUNT("/var/log/pods and /var/log/containers") ".",
    [WG_CAUSE_DENIED] = BE_PRIVILEGED ".",
    [WG_CAUSE_DENIED_DEBUGFS] = BE_PRIVILEGED ".",
    [WG_CAUSE_DENIED_TOPOLOGY] =
        BE_PRIVILEGED ". No capability lets a pod use render nodes that it was not given.",
    [WG_CAUSE_DENIED_DEVICE] = BE_PRIVILEGED ".",
    [WG_CAUSE_DENIED_FDINFO] = BE_PRIVILEGED ", or start with --no-collector.fdinfo.",
    [WG_CAUSE_DENIED_JOURNAL] = BE_PRIVILEGED ".",
    [WG_CAUSE_DENIED_MEMORY] = BE_PRIVILEGED ".",
};

bool wg_cause_concerns_pod(enum wg_cause cause)
{
    return remedies_in_pod[cause] != NULL;
}

const char *wg_cause_remedy(enum wg_cause cause, bool in_pod)
{
    return in_pod && remedies_in_pod[cause] ? remedies_in_pod[cause] : causes[cause].remedy;
}

const struct wg_cause_info *wg_cause_describe(enum wg_cause cause)
{
    return &causes[cause];
}

const char *wg_status_name(enum wg_status status)
{
    static const char *const names[WG_STATUS_COUNT] = {
        [WG_STATUS_OK] = "ok",         [WG_STATUS_IDLE] = "idle",
        [WG_STATUS_ASLEEP] = "asleep", [WG_STATUS_UNSUPPORTED] = "unsupported",
        [WG_STATUS_DENIED] = "denied", [WG_STATUS_UNSAFE] = "unsafe",
        [WG_STATUS_ERROR] = "error",   [WG_STATUS_STUCK] = "stuck",
    };

    return names[status];
}
