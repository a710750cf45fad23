/* Which addresses --web.allow admits. Nothing here opens a socket. */
#include <arpa/inet.h>

#include "daemon/http/networks.h"
#include "tests/support/fixture.h"
#include "wavegauge/text.h"

/* An IPv4 address must get the same answer in its mapped form. */
static bool admits(const char *list, const char *client)
{
    struct wg_networks networks = { 0 };
    struct sockaddr_in ipv4 = { .sin_family = AF_INET };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6 };
    bool is_ipv4 = inet_pton(AF_INET, client, &ipv4.sin_addr) == 1;
    char text[INET6_ADDRSTRLEN];

    wg_text_format(text, sizeof(text), "%s%s", is_ipv4 ? "::ffff:" : "", client);
    assert_int_equal(inet_pton(AF_INET6, text, &ipv6.sin6_addr), 1);
    assert_true(wg_networks_add(&networks, list));

    bool admitted = wg_networks_contain(&networks, (struct sockaddr *)&ipv6);
    if (is_ipv4)
        assert_int_equal(wg_networks_contain(&networks, (struct sockaddr *)&ipv4), admitted);
    return admitted;
}

static void test_the_default_ends_where_each_private_range_ends(void **state)
{
    static const char *const ranges[][4] = {
        /* before, first, last, after */
        { "126.255.255.255", "127.0.0.0", "127.255.255.255", "128.0.0.0" },
        { "169.253.255.255", "169.254.0.0", "169.254.255.255", "169.255.0.0" },
        { "9.255.255.255", "10.0.0.0", "10.255.255.255", "11.0.0.0" },
        { "172.15.255.255", "172.16.0.0", "172.31.255.255", "172.32.0.0" },
        { "192.167.255.255", "192.168.0.0", "192.168.255.255", "192.169.0.0" },
        { "100.63.255.255", "100.64.0.0", "100.127.255.255", "100.128.0.0" },
        { "::", "::1", "::1", "::2" },
        { "fe7f:ffff::", "fe80::", "febf:ffff::", "fec0::" },
        { "fbff:ffff::", "fc00::", "fdff:ffff::", "fe00::" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(ranges); i++)
        for (size_t j = 0; j < 4; j++)
            assert_int_equal(admits(WG_PRIVATE_NETWORKS, ranges[i][j]), j == 1 || j == 2);

    /* These embed 10.0.0.1, but come from outside: through NAT64, and through 6to4. */
    assert_false(admits(WG_PRIVATE_NETWORKS, "64:ff9b::a00:1"));
    assert_false(admits(WG_PRIVATE_NETWORKS, "2002:a00:1::"));
}

static void test_lists_as_people_type_them(void **state)
{
    (void)state;
    assert_true(admits("192.0.2.7", "192.0.2.7"));
    assert_false(admits("192.0.2.7", "192.0.2.6"));
    assert_true(admits("192.0.2.7/24", "192.0.2.200"));
    assert_true(admits("192.0.2.0/24, 2001:DB8::/32", "2001:db8:1::1"));
    assert_true(admits("::ffff:192.0.2.0/120", "192.0.2.9"));
    assert_true(admits("0.0.0.0/0", "203.0.113.1"));
    assert_false(admits("0.0.0.0/0", "2001:db8::1"));
    assert_true(admits("::/0", "2001:db8::1"));
    assert_false(admits("::/0", "203.0.113.1"));
}

static void test_what_is_no_list_of_networks_is_refused(void **state)
{
    static const char *const bad[] = {
        "",         ",",           "node17",      "10.0.0/8",       "10.0.0.0/",   "10.0.0.0/33",
        "::/129",   "10.0.0.0/-1", "10.0.0.0/8x", "10.0.0.0/8;::1", "010.0.0.0/8", "fe80::1%eth0",
        "::1,,::2", "10.0.0.1:80",
    };
    struct wg_networks full = { 0 };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(bad); i++)
        if (wg_networks_add(&(struct wg_networks){ 0 }, bad[i]))
            fail_msg("'%s' was accepted", bad[i]);
    for (size_t i = 0; i <= WG_MAX_NETWORKS; i++)
        assert_int_equal(wg_networks_add(&full, "::1"), i < WG_MAX_NETWORKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_default_ends_where_each_private_range_ends),
        cmocka_unit_test(test_lists_as_people_type_them),
        cmocka_unit_test(test_what_is_no_list_of_networks_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
