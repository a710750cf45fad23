/* The patterns come from the sources of Linux 6.1, 6.12 and 7.3. Each is anchored at the start of
 * the driver's own message, so that a process cannot raise an event by its choice of name. */
#include "hw/amdgpu/kernel_log.h"

#define LONGEST_COMM 15

/* In a pattern, '*' stands for the rest of a word, and '#' for a number that is the line's step. */
static const struct {
    const char *pattern;
    enum wg_event_kind kind;
    uint32_t step;
} events[] = {
    /* amdgpu_device.c. In a hive, only one GPU logs the beginning, but each logs its outcome. */
    { "GPU reset begin!", WG_EVENT_RESET },
    { "GPU jobs stop begin!", WG_EVENT_RESET },
    { "GPU reset(* succeeded!", WG_EVENT_RESET, WG_RESET_OUTCOME },
    { "GPU reset(* failed", WG_EVENT_RESET_FAILED, WG_RESET_OUTCOME },
    { "GPU reset end with ret = -", WG_EVENT_RESET_FAILED, WG_RESET_ENDS_BADLY },
    { "device lost from bus!", WG_EVENT_LOST },

    /* amdgpu_ras.c. Only the GPU at fault logs this; the rest of its hive log "[Hardware Error]".
     */
    { "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)", WG_EVENT_FATAL_ERROR },
    { "Uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)", WG_EVENT_FATAL_ERROR },

    /* gmc_v9_0.c and later; then gmc_v6_0.c to gmc_v8_0.c. */
    { "[* page fault (", WG_EVENT_VM_FAULT },
    { "[* retry page fault (", WG_EVENT_VM_FAULT },
    { "[* no-retry page fault (", WG_EVENT_VM_FAULT },
    { "GPU fault detected: ", WG_EVENT_VM_FAULT },
    { "VM fault (0x", WG_EVENT_VM_FAULT, 1 },

    /* amdgpu_job.c */
    { "ring * timeout, ", WG_EVENT_RING_TIMEOUT },

    /* kfd_device_queue_manager.c and kfd_mqd_manager.c; without HWS, amdgpu_amdkfd_*.c. */
    { "qcm fence wait loop timeout expired", WG_EVENT_PREEMPTION_FAILURE },
    { "The cp might be in an unrecoverable state", WG_EVENT_PREEMPTION_FAILURE, 1 },
    { "HIQ MQD's queue_doorbell_id0 is not 0", WG_EVENT_PREEMPTION_FAILURE },
    { "Queue preemption failed for queue", WG_EVENT_PREEMPTION_FAILURE },
    { "XCC #: Queue preemption failed for queue", WG_EVENT_PREEMPTION_FAILURE },
    { "failed to remove hardware queue from MES", WG_EVENT_PREEMPTION_FAILURE },
    { "failed to remove queue from MES", WG_EVENT_PREEMPTION_FAILURE },
    { "cp queue preemption time out", WG_EVENT_PREEMPTION_FAILURE },
    { "cp queue pipe * queue * preemption failed", WG_EVENT_PREEMPTION_FAILURE },

    /* kfd_packet_manager.c */
    { "Runlist is getting oversubscribed", WG_EVENT_OVERSUBSCRIPTION },

    /* kfd_device_queue_manager.c */
    { "No more SDMA queue to allocate", WG_EVENT_SDMA_EXHAUSTED },
    { "No more XGMI SDMA queue to allocate", WG_EVENT_SDMA_EXHAUSTED },
};

static const char *const process_intros[] = {
    "for process ",
    "in process ",
    "Process information: process ",
    "Process ",
};

/* Steps over the pattern if the text starts with it. */
static bool skip_pattern(struct wg_span *text, const char *pattern, uint64_t *ret_number)
{
    struct wg_span rest = *text;

    for (; *pattern != '\0'; pattern++) {
        const char literal[] = { *pattern, '\0' };

        if (*pattern == '*') {
            while (rest.size > 0 && rest.data[0] != ' ')
                rest = (struct wg_span){ rest.data + 1, rest.size - 1 };
        } else if (*pattern == '#' ? wg_span_take_u64(&rest, ret_number) < 0
                                   : !wg_span_skip(&rest, literal)) {
            return false;
        }
    }
    *text = rest;
    return true;
}

/* False unless the line is the driver's. */
static bool skip_prefixes(struct wg_span *text, char ret_pci[WG_PCI_SIZE])
{
    struct wg_span device;
    uint64_t unused;

    if (wg_span_skip(text, "amdgpu ")) {
        if (!wg_span_next_field(text, ' ', &device) || device.size < 2 ||
            device.data[device.size - 1] != ':')
            return false;
        device.size--;
        wg_span_copy(device, ret_pci, WG_PCI_SIZE);
    } else if (!wg_span_skip(text, "amdgpu: ") && !wg_span_skip(text, "kfd kfd: ") &&
               !skip_pattern(text, "[drm:* [amdgpu]] ", &unused) &&
               !skip_pattern(text, "[drm:amdgpu_* ", &unused)) {
        return false;
    }

    wg_span_skip(text, "amdgpu: ");
    wg_span_skip(text, "[drm] ");
    wg_span_skip(text, "*ERROR* ");
    skip_pattern(text, "{#}", &unused); /* the number of a RAS event */
    *text = wg_span_trim(*text);
    return true;
}

/* "NAME pid N thread NAME pid N". The first name may imitate what follows it, so the last place
 * where it could end is taken. */
static bool parse_process(struct wg_span text, struct wg_kernel_line *line)
{
    for (size_t length = WG_MIN(text.size, LONGEST_COMM) + 1; length-- > 0;) {
        struct wg_span rest = { text.data + length, text.size - length };
        uint64_t pid;

        if (skip_pattern(&rest, " pid # thread ", &pid) && pid <= UINT32_MAX) {
            line->pid = (uint32_t)pid;
            wg_span_copy((struct wg_span){ text.data, length }, line->comm, sizeof(line->comm));
            return true;
        }
    }
    return false;
}

/* Older kernels go on to name the process in the same line. */
static void parse_fault(struct wg_span text, struct wg_kernel_line *line)
{
    struct wg_span rest = text;
    uint64_t pasid;

    if (wg_span_skip_past(&rest, "for process ") && parse_process(rest, line))
        text.size -= rest.size;

    if (wg_span_skip_past(&text, " pasid") &&
        (wg_span_skip(&text, ":") || wg_span_skip(&text, " ")) &&
        wg_span_take_u64(&text, &pasid) == 0 && pasid <= UINT32_MAX)
        line->pasid = (uint32_t)pasid;
}

static bool parse_event(struct wg_kernel_line *line)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(events); i++) {
        struct wg_span rest = line->message;
        uint64_t step = events[i].step;

        if (!skip_pattern(&rest, events[i].pattern, &step))
            continue;
        line->is_event = true;
        line->kind = events[i].kind;
        line->step = (uint32_t)step;
        if (line->kind == WG_EVENT_VM_FAULT)
            parse_fault(rest, line);
        return true;
    }
    return false;
}

static bool parse_culprit(struct wg_kernel_line *line)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(process_intros); i++) {
        struct wg_span rest = line->message;

        if (wg_span_skip(&rest, process_intros[i]))
            return parse_process(rest, line);
    }
    return false;
}

bool wg_kernel_line_parse(struct wg_span text, struct wg_kernel_line *ret)
{
    struct wg_kernel_line line = { .message = text };

    if (!skip_prefixes(&line.message, line.pci) || !(parse_event(&line) || parse_culprit(&line)))
        return false;
    *ret = line;
    return true;
}
