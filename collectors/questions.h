/* What one thread needs to know but must not wait for, and so asks another: who a process is, and
 * what a user is called. No call here waits. A task that has been abandoned may make none. */
#pragma once

#include <stdatomic.h>

#include "wavegauge/records.h"

#define WG_MOST_CLIENT_USERS 1024

struct wg_owner_question {
    uint64_t inode; /* of its directory in KFD, which tells it from another with the same pid */
    uint32_t pid;
};

struct wg_owner_questions {
    size_t count, answered;
    bool begun; /* the next one; so if its thread is replaced, that is the one that blocked */
    struct wg_owner_question items[];
};

struct wg_owner_answer {
    struct wg_owner_answer *next;
    uint64_t inode;
    bool incomplete; /* a file was blocked, so it is worth asking again */
    struct wg_record_process identity;
};

/* Starts zeroed. */
struct wg_questions {
    _Atomic(struct wg_owner_questions *) owners_asked;
    struct wg_owner_questions *owners_taken; /* the owners thread's, and then its replacement's */
    _Atomic(struct wg_owner_answer *) owners_answered;

    /* The users of fdinfo's clients. One that is read while they change is only asked for late. */
    atomic_uint client_users[WG_MOST_CLIENT_USERS];
    atomic_size_t client_user_count;
};

/* For the host thread. Takes over `asked`, which replaces any list that has not been taken yet. */
void wg_questions_ask_owners(struct wg_questions *questions, struct wg_owner_questions *asked);

/* For the host thread: a list, oldest first, whose items the caller frees. */
struct wg_owner_answer *wg_questions_take_answers(struct wg_questions *questions);

/* For the owners thread: whether there is anything to do. */
bool wg_questions_wait_for_owners(const struct wg_questions *questions);

/* For the owners thread: false if no question is left. One that has blocked comes again last. */
bool wg_questions_next_owner(struct wg_questions *questions, struct wg_owner_question *ret);

/* For the owners thread: answers that question, and takes over `answer`. */
void wg_questions_answer(struct wg_questions *questions, struct wg_owner_answer *answer);

/* For fdinfo's thread: replaces the clients' users, and returns whether they have changed. */
bool wg_questions_ask_users(struct wg_questions *questions, const uint32_t *uids, size_t count);

/* Once no thread uses them. */
void wg_questions_release(struct wg_questions *questions);
