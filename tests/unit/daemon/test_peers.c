#include "daemon/http/peers.h"
#include "tests/support/fixture.h"

#define NO_SOCKET (-1)

struct crowd {
    struct wg_peers peers;
    struct wg_peer members[3 * WG_HTTP_MAX_CONNECTIONS];
    size_t arrived;
};

static int setup(void **state)
{
    *state = calloc(1, sizeof(struct crowd));
    return *state ? 0 : -1;
}

static int teardown(void **state)
{
    free(*state);
    return 0;
}

static struct wg_peer *arrive(struct crowd *crowd, bool served, uint64_t now_ns)
{
    struct wg_peer *peer = &crowd->members[crowd->arrived++];

    wg_peers_add(&crowd->peers, peer, NO_SOCKET, now_ns);
    peer->served = served;
    return peer;
}

static void assert_dropped_at(struct crowd *crowd, const struct wg_peer *peer, uint64_t now_ns)
{
    wg_peers_expire(&crowd->peers, now_ns - 1);
    assert_int_not_equal(peer->phase, WG_PEER_DROPPED);
    wg_peers_expire(&crowd->peers, now_ns);
    assert_int_equal(peer->phase, WG_PEER_DROPPED);
}

static void test_each_phase_has_its_own_time(void **state)
{
    struct crowd *crowd = *state;
    struct wg_peer *silent = arrive(crowd, false, 0);
    struct wg_peer *slow = arrive(crowd, true, 0);
    struct wg_peer *idle = arrive(crowd, true, 0);
    struct wg_peer *checked = arrive(crowd, false, 0);

    wg_peers_advance(&crowd->peers, slow, WG_PEER_READING, 100, WG_SECOND);
    wg_peers_advance(&crowd->peers, checked, WG_PEER_CHECKING, 0, 0);

    assert_dropped_at(crowd, silent, 10 * WG_SECOND);
    assert_dropped_at(crowd, slow, 31 * WG_SECOND);
    assert_dropped_at(crowd, idle, 120 * WG_SECOND);
    assert_int_equal(checked->phase, WG_PEER_CHECKING);
    assert_int_equal(crowd->peers.count, 1);
}

static void test_a_scraper_keeps_its_connection_through_silent_ones(void **state)
{
    struct crowd *crowd = *state;
    const struct wg_peer *scraper = arrive(crowd, true, 0);

    while (crowd->arrived < WG_ARRAY_LEN(crowd->members))
        arrive(crowd, false, crowd->arrived);

    assert_int_equal(scraper->phase, WG_PEER_REQUESTING);
    assert_int_equal(crowd->members[1].phase, WG_PEER_DROPPED);
    assert_int_equal(crowd->peers.count, WG_HTTP_MAX_CONNECTIONS);
}

static void test_a_newcomer_has_time_to_ask_among_idle_ones(void **state)
{
    struct crowd *crowd = *state;

    while (crowd->arrived < WG_HTTP_MAX_CONNECTIONS)
        arrive(crowd, true, 0);
    const struct wg_peer *newcomer = arrive(crowd, false, 1);
    for (int i = 0; i < 200; i++)
        arrive(crowd, false, 2);

    assert_int_equal(newcomer->phase, WG_PEER_REQUESTING);
    assert_int_equal(crowd->peers.count, WG_HTTP_MAX_CONNECTIONS);
}

static void test_slow_readers_go_early_when_replies_pile_up(void **state)
{
    struct crowd *crowd = *state;
    struct wg_peer *first = arrive(crowd, true, 0);
    struct wg_peer *second = arrive(crowd, true, 0);

    wg_peers_advance(&crowd->peers, first, WG_PEER_READING, WG_HTTP_MAX_REPLY_BYTES / 2, 0);
    assert_true(wg_peers_have_room_for_reply(&crowd->peers));
    wg_peers_advance(&crowd->peers, second, WG_PEER_READING, WG_HTTP_MAX_REPLY_BYTES / 2, 1);
    assert_false(wg_peers_have_room_for_reply(&crowd->peers));

    assert_dropped_at(crowd, first, 2 * WG_SECOND);
    wg_peers_advance(&crowd->peers, first, WG_PEER_REQUESTING, 0, 2 * WG_SECOND);
    assert_int_equal(first->phase, WG_PEER_DROPPED);
    assert_true(wg_peers_have_room_for_reply(&crowd->peers));

    wg_peers_remove(&crowd->peers, first);
    wg_peers_remove(&crowd->peers, second);
    assert_int_equal(crowd->peers.count, 0);
    assert_int_equal(crowd->peers.reply_bytes, 0);
}

#define CROWD_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CROWD_TEST(test_each_phase_has_its_own_time),
        CROWD_TEST(test_a_scraper_keeps_its_connection_through_silent_ones),
        CROWD_TEST(test_a_newcomer_has_time_to_ask_among_idle_ones),
        CROWD_TEST(test_slow_readers_go_early_when_replies_pile_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
