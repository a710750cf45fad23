/* Checks passwords against bcrypt hashes. bcrypt is slow by design, so each check runs in a thread
 * of its own, one at a time, and good passwords are cached. Only the loop's thread may call it. */
#pragma once

#include <systemd/sd-event.h>

#include "wavegauge/base.h"

#define WG_HTTP_MAX_PASSWORD_CHECKS 32

struct wg_passwords;

typedef void (*wg_password_checked)(void *context, bool matches);

bool wg_password_is_bcrypt_hash(const char *hash);

/* Borrows the loop. */
int wg_passwords_new(sd_event *loop, struct wg_passwords **ret);

/* Accepts NULL. Checks that are not finished are answered with false. */
void wg_passwords_free(struct wg_passwords *passwords);

/* Whether an earlier check found that these two match. This does not run bcrypt. */
bool wg_passwords_is_cached(const struct wg_passwords *passwords, const char *hash,
                            const char *password);

/* Copies both strings. After a return of 0, `checked` is called once, later, from the loop.
 * -EBUSY if too many checks wait; -E2BIG if the password is too long to be right. */
int wg_passwords_check(struct wg_passwords *passwords, const char *hash, const char *password,
                       wg_password_checked checked, void *context);
