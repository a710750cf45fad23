#include "collectors/questions.h"

#include <string.h>

void wg_questions_ask_owners(struct wg_questions *questions, struct wg_owner_questions *asked)
{
    free(atomic_exchange(&questions->owners_asked, asked));
}

static bool has_more(const struct wg_owner_questions *list)
{
    return list && list->answered < list->count;
}

bool wg_questions_has_owners_to_find(const struct wg_questions *questions)
{
    return has_more(questions->owners_taken) || atomic_load(&questions->owners_asked);
}

bool wg_questions_next_owner(struct wg_questions *questions, struct wg_owner_question *ret)
{
    if (!has_more(questions->owners_taken)) {
        free(questions->owners_taken);
        questions->owners_taken = atomic_exchange(&questions->owners_asked, NULL);
    }

    struct wg_owner_questions *list = questions->owners_taken;
    if (!has_more(list))
        return false;

    struct wg_owner_question *next = &list->items[list->answered];
    if (list->begun) {
        struct wg_owner_question blocked = *next;

        memmove(next, next + 1, (list->count - list->answered - 1) * sizeof(*next));
        list->items[list->count - 1] = blocked;
    }
    list->begun = true;
    *ret = *next;
    return true;
}

void wg_questions_answer(struct wg_questions *questions, struct wg_owner_answer *answer)
{
    struct wg_owner_answer *newest = atomic_load(&questions->owners_answered);

    questions->owners_taken->answered++;
    questions->owners_taken->begun = false;
    do
        answer->next = newest;
    while (!atomic_compare_exchange_weak(&questions->owners_answered, &newest, answer));
}

struct wg_owner_answer *wg_questions_take_answers(struct wg_questions *questions)
{
    struct wg_owner_answer *newest = atomic_exchange(&questions->owners_answered, NULL);
    struct wg_owner_answer *oldest = NULL;

    while (newest) {
        struct wg_owner_answer *answer = newest;

        newest = answer->next;
        answer->next = oldest;
        oldest = answer;
    }
    return oldest;
}

bool wg_questions_ask_users(struct wg_questions *questions, const uint32_t *uids, size_t count)
{
    bool changed = false;

    for (size_t i = 0; i < count; i++)
        changed |= atomic_exchange(&questions->client_users[i], uids[i]) != uids[i];
    return atomic_exchange(&questions->client_user_count, count) != count || changed;
}

void wg_questions_release(struct wg_questions *questions)
{
    wg_questions_ask_owners(questions, NULL);
    free(questions->owners_taken);
    for (struct wg_owner_answer *answer = wg_questions_take_answers(questions), *next; answer;
         answer = next) {
        next = answer->next;
        free(answer);
    }
}
