#include "daemon/http/networks.h"

#include <arpa/inet.h>
#include <string.h>

#include "wavegauge/span.h"

#define ADDRESS_BITS 128
#define MAPPED_PREFIX_BITS 96

static struct in6_addr map_to_ipv6(struct in_addr address)
{
    return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), address.s_addr } };
}

static struct in6_addr as_ipv6(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return map_to_ipv6(((const struct sockaddr_in *)address)->sin_addr);
    return ((const struct sockaddr_in6 *)address)->sin6_addr;
}

static bool parse_network(char *text, struct wg_network *ret)
{
    const char *host = strsep(&text, "/");
    struct in_addr ipv4;
    unsigned implied_bits = 0;

    if (inet_pton(AF_INET, host, &ipv4) == 1) {
        ret->address = map_to_ipv6(ipv4);
        implied_bits = MAPPED_PREFIX_BITS;
    } else if (inet_pton(AF_INET6, host, &ret->address) != 1) {
        return false;
    }

    uint64_t bits = ADDRESS_BITS - implied_bits;
    if (text && (wg_parse_u64(wg_span_of(text), &bits) < 0 || bits > ADDRESS_BITS - implied_bits))
        return false;
    ret->prefix_bits = implied_bits + (unsigned)bits;
    return true;
}

bool wg_networks_add(struct wg_networks *networks, const char *text)
{
    size_t count_before = networks->count;
    struct wg_span rest = wg_span_of(text);

    for (struct wg_span item; wg_span_next_field(&rest, ',', &item); networks->count++) {
        char word[INET6_ADDRSTRLEN + sizeof("/128")];

        if (networks->count == WG_MAX_NETWORKS ||
            !wg_span_copy(wg_span_trim(item), word, sizeof(word)) ||
            !parse_network(word, &networks->items[networks->count]))
            return false;
    }
    return networks->count > count_before;
}

static bool contains(const struct wg_network *network, const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address) && network->prefix_bits < MAPPED_PREFIX_BITS)
        return false;

    for (unsigned bit = 0; bit < network->prefix_bits; bit++) {
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    }
    return true;
}

bool wg_networks_contain(const struct wg_networks *networks, const struct sockaddr *address)
{
    struct in6_addr client = as_ipv6(address);

    for (size_t i = 0; i < networks->count; i++) {
        if (contains(&networks->items[i], &client))
            return true;
    }
    return false;
}

bool wg_address_is_loopback(const struct sockaddr *address)
{
    struct in6_addr client = as_ipv6(address);

    return IN6_IS_ADDR_LOOPBACK(&client) ||
           (IN6_IS_ADDR_V4MAPPED(&client) && client.s6_addr[12] == IN_LOOPBACKNET);
}
