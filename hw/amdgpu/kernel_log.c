#include "hw/amdgpu/kernel_log.h"

#include <inttypes.h>
#include <string.h>

#include "wavegauge/text.h"

#define LONGEST_COMM 15

static const struct {
    const char *pattern;
    enum wg_line_kind kind;
    bool from_driver;
} wordings[] = {
#define DRIVER(kind, pattern) { pattern, WG_LINE_##kind, true },
#define KERNEL(kind, pattern) { pattern, WG_LINE_##kind, false },
#include "hw/amdgpu/log_wordings.def"
#undef DRIVER
#undef KERNEL
};

/* What a pattern's wildcards matched. */
struct match {
    char pci[WG_PCI_SIZE];
    uint64_t number;
    struct wg_span name;
};

static void step(struct wg_span *text, size_t size)
{
    *text = (struct wg_span){ text->data + size, text->size - size };
}

/* Before Linux 7.3, Intel's IOMMU leaves the domain out. */
static bool take_address(struct wg_span *text, char ret[WG_PCI_SIZE])
{
    uint64_t parts[3] = { 0 }, function;
    size_t count = 0;

    do {
        if (count == 3 || wg_span_take_hex(text, &parts[count++]) < 0)
            return false;
    } while (wg_span_skip(text, ":"));

    return count >= 2 && wg_span_skip(text, ".") && wg_span_take_u64(text, &function) == 0 &&
           wg_text_format(ret, WG_PCI_SIZE, "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIu64,
                          count == 3 ? parts[0] : 0, parts[count - 2], parts[count - 1], function);
}

static bool take_code_place(struct wg_span *text)
{
    struct wg_span word;
    uint64_t bytes;

    return wg_span_next_word(text, &word) && wg_span_skip_past(&word, "+0x") &&
           wg_span_take_hex(&word, &bytes) == 0 && wg_span_skip(&word, "/0x") &&
           wg_parse_hex(word, &bytes) == 0;
}

/* Takes the text up to `literal`, or all of it if that is empty. */
static bool take_name(struct wg_span *text, const char *literal, struct wg_span *ret)
{
    const char *end = literal[0] ? memmem(text->data, text->size, literal, strlen(literal))
                                 : text->data + text->size;
    if (!end)
        return false;

    *ret = (struct wg_span){ text->data, (size_t)(end - text->data) };
    step(text, ret->size);
    return true;
}

/* Steps over the pattern if the text starts with it. No wildcard may follow a '~'. */
static bool skip_pattern(struct wg_span *text, const char *pattern, struct match *match)
{
    struct wg_span rest = *text;

    for (bool matches = true; *pattern != '\0'; pattern++) {
        if (*pattern == '*') {
            while (rest.size > 0 && rest.data[0] != ' ')
                step(&rest, 1);
        } else if (*pattern == '#') {
            matches = wg_span_take_u64(&rest, &match->number) == 0;
        } else if (*pattern == '@') {
            matches = take_address(&rest, match->pci);
        } else if (*pattern == '$') {
            matches = take_code_place(&rest);
        } else if (*pattern == '~') {
            matches = take_name(&rest, pattern + 1, &match->name);
        } else {
            matches = rest.size > 0 && rest.data[0] == *pattern;
            step(&rest, matches);
        }
        if (!matches)
            return false;
    }
    *text = rest;
    return true;
}

/* Returns false unless the line may be the driver's. */
static bool skip_prefixes(struct wg_span *text, char ret_pci[WG_PCI_SIZE])
{
    struct match match = { 0 };

    if (skip_pattern(text, "amdgpu @: ", &match))
        memcpy(ret_pci, match.pci, WG_PCI_SIZE);
    else if (!wg_span_skip(text, "amdgpu: ") && !wg_span_skip(text, "kfd kfd: ") &&
             !wg_span_skip(text, "[drm] ") && !skip_pattern(text, "[drm:* [amdgpu]] ", &match) &&
             !skip_pattern(text, "[drm:amdgpu_* ", &match))
        return false;

    while (wg_span_skip(text, "amdgpu: ") || wg_span_skip(text, "[drm] ") ||
           wg_span_skip(text, "[powerplay] ") || skip_pattern(text, "[drm:* [amdgpu]] ", &match))
        continue;
    wg_span_skip(text, "*ERROR* ");
    skip_pattern(text, "{#}", &match); /* the number of a RAS event */
    return true;
}

/* The text is "NAME pid N thread NAME pid N". The first name may imitate what follows it, so the
 * last place where it could end is taken. */
static bool parse_process(struct wg_span text, struct wg_kernel_line *line)
{
    line->name = text;
    for (size_t length = WG_MIN(text.size, LONGEST_COMM) + 1; length-- > 0;) {
        struct wg_span rest = { text.data + length, text.size - length };
        struct match pid;

        if (skip_pattern(&rest, " pid # thread ", &pid) && pid.number <= UINT32_MAX) {
            line->pid = (uint32_t)pid.number;
            wg_span_copy((struct wg_span){ text.data, length }, line->comm, sizeof(line->comm));
            return true;
        }
    }
    return false;
}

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

bool wg_kernel_line_parse(struct wg_span text, struct wg_kernel_line *ret)
{
    struct wg_kernel_line line = { .text = text, .message = text };

    line.from_driver = skip_prefixes(&line.message, line.pci);
    line.message = wg_span_trim(line.message);

    for (; line.wording < WG_ARRAY_LEN(wordings); line.wording++) {
        struct wg_span rest = line.message;
        struct match match = { 0 };

        if (wordings[line.wording].from_driver != line.from_driver ||
            !skip_pattern(&rest, wordings[line.wording].pattern, &match))
            continue;

        line.kind = wordings[line.wording].kind;
        line.number = match.number;
        line.name = match.name;
        if (match.pci[0] != '\0')
            memcpy(line.pci, match.pci, sizeof(line.pci));
        if (line.kind == WG_LINE_VM_FAULT || line.kind == WG_LINE_VM_FAULT_GOES_ON)
            parse_fault(rest, &line);
        else if (line.kind == WG_LINE_PROCESS)
            parse_process(rest, &line);
        *ret = line;
        return true;
    }
    return false;
}

void wg_kernel_line_redact(const struct wg_kernel_line *line, char *ret, size_t size)
{
    struct wg_span before = line->text, after = line->text;

    if (line->name.size > 0)
        before.size = (size_t)(line->name.data - line->text.data);
    step(&after, before.size + line->name.size);

    wg_text_format(ret, size, "%.*s%s%.*s", (int)before.size, before.data,
                   line->name.size > 0 ? "(hidden)" : "", (int)after.size, after.data);
    wg_text_clean_line(ret);
}
