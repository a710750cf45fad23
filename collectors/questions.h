/* Passes questions to the threads that may block on the answers: who a process is, and what a user
 * is called. No call here waits, and an abandoned task may make none. The sampler owns the struct,
 * which owns the lists in it. */
#pragma once

#include <stdatomic.h>

#include "wavegauge/records.h"

#define WG_MOST_CLIENT_USERS 1024

struct wg_owner_question {
    /* of its directory in KFD, which tells it from another process with the same pid */
    uint64_t inode;
    uint32_t pid;
};

struct wg_owner_questions {
    size_t count, answered;
    /* the next question is under way, so it is the one that blocked if the thread is replaced */
    bool begun;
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

    /* These are the users of fdinfo's clients. If they are read while they change, a name only
     * comes late. */
    atomic_uint client_users[WG_MOST_CLIENT_USERS];
    atomic_size_t client_user_count;
};

/* The host thread calls this. It takes over `asked`, which replaces any list that has not been
 * taken yet. */
void wg_questions_ask_owners(struct wg_questions *questions, struct wg_owner_questions *asked);

/* The host thread calls this. Returns a list, oldest first, whose items the caller frees. */
struct wg_owner_answer *wg_questions_take_answers(struct wg_questions *questions);

/* The owners thread calls the next three functions. */
bool wg_questions_has_owners_to_find(const struct wg_questions *questions);

/* Returns false if no question is left. A question that has blocked moves to the end. */
bool wg_questions_next_owner(struct wg_questions *questions, struct wg_owner_question *ret);

/* Answers that question, and takes over `answer`. */
void wg_questions_answer(struct wg_questions *questions, struct wg_owner_answer *answer);

/* fdinfo's thread calls this. It replaces the clients' users, and returns whether they have
 * changed. */
bool wg_questions_ask_users(struct wg_questions *questions, const uint32_t *uids, size_t count);

/* Call this once no thread uses the questions. */
void wg_questions_release(struct wg_questions *questions);
