#pragma once

#include "daemon/model/entities.h"

void wg_take_user(struct wg_model *model, const struct wg_record_user *record);

/* A name lasts until wg_users_settle, or longer if it is asked for again. */
void wg_user_update(struct wg_model *model, uint32_t uid, const char **name,
                    struct wg_entity *entity);
void wg_users_settle(struct wg_model *model);
