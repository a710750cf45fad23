#include "hw/io/capture/questions.h"

#include <string.h>
#include <sys/ioctl.h>

#include "hw/gaudi/info.h"
#include "wavegauge/text.h"

#define REGS2_SET_STATE 0xc0282000UL
#define REGS2_SET_STATE_V2 0xc02c2001UL

const char *wg_operation_name(enum wg_operation operation)
{
    static const char *const names[WG_OPERATION_COUNT] = {
        [WG_OPERATION_OPEN] = "open",         [WG_OPERATION_READ] = "read",
        [WG_OPERATION_LIST] = "list",         [WG_OPERATION_STAT] = "stat",
        [WG_OPERATION_READLINK] = "readlink",
    };

    return names[operation];
}

bool wg_path_is_device(const char *path)
{
    const char *name = strrchr(path, '/');

    return strncmp(path, "dev/", strlen("dev/")) == 0 ||
           (name && strcmp(name, "/amdgpu_regs2") == 0);
}

/* Appends a space and a number. Without printf, since a replay does this for every register. */
static char *put_hex(char *at, uint64_t value)
{
    int shift = value == 0 ? 0 : (63 - __builtin_clzll(value)) / 4 * 4;

    *at++ = ' ';
    for (; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[value >> shift & 0xf];
    return at;
}

static void compose(const char *verb, uint64_t first, const uint32_t *words, size_t count,
                    struct wg_question *ret)
{
    char *at = put_hex(stpcpy(ret->text, verb), first);

    for (size_t i = 0; i < count; i++)
        at = put_hex(at, words[i]);
    *at = '\0';
    ret->reply = NULL;
    ret->reply_size = 0;
}

static bool selects_bank(unsigned long request)
{
    return request == REGS2_SET_STATE || request == REGS2_SET_STATE_V2;
}

void wg_bank_update(struct wg_bank *bank, unsigned long request, const void *argument)
{
    if (!selects_bank(request))
        return;
    *bank = (struct wg_bank){ 0 };
    memcpy(bank->words, argument, _IOC_SIZE(request));
}

bool wg_question_ioctl(unsigned long request, const void *argument, struct wg_question *ret)
{
    if (selects_bank(request)) {
        struct wg_bank bank;

        wg_bank_update(&bank, request, argument);
        compose("ioctl", request, bank.words, WG_ARRAY_LEN(bank.words), ret);
        return true;
    }

    if (request == WG_GAUDI_INFO_MISC || request == WG_GAUDI_INFO_ACCEL) {
        const struct wg_gaudi_request *info = argument;
        const uint32_t words[] = { info->op, info->parameter };

        compose("ioctl", request, words, WG_ARRAY_LEN(words), ret);
        ret->reply = (void *)(uintptr_t)info->return_pointer;
        ret->reply_size = info->return_size;
        return true;
    }
    return false;
}

void wg_question_register(const struct wg_bank *bank, uint64_t offset, struct wg_question *ret)
{
    compose("register", offset, bank->words, WG_ARRAY_LEN(bank->words), ret);
}

void wg_question_drm(const struct wg_io_drm_query *query, struct wg_question *ret)
{
    compose("drm", query->query, query->arguments, WG_ARRAY_LEN(query->arguments), ret);
}

void wg_question_user(uint32_t uid, struct wg_question *ret)
{
    wg_text_format(ret->text, sizeof(ret->text), "%u", uid);
}

void wg_question_device_name(uint16_t vendor, uint16_t device, uint8_t revision,
                             struct wg_question *ret)
{
    wg_text_format(ret->text, sizeof(ret->text), "%04x:%04x:%02x", vendor, device, revision);
}
