/* The ring alone. The threaded tests are meant for ThreadSanitizer too. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "daemon/ring/ring.h"
#include "tests/support/fixture.h"

#define CAPACITY 1024
#define LONGEST 200
#define MESSAGES 5000

struct pair {
    struct wg_ring ring;
    struct wg_ring_end producer, consumer;
    struct wg_buffer received;
    atomic_bool done;
    atomic_ullong refused, popped, true_head;
    bool waits_until_empty;
};

/* Not sched_yield, which on a busy machine gives up a whole time slice. */
static void pause_briefly(void)
{
    usleep(1);
}

static void start_at(struct pair *pair, uint64_t position)
{
    pair->ring.head = pair->ring.tail = position;
    pair->producer.position = pair->consumer.position = position;
}

static int setup(void **state)
{
    struct pair *pair = aligned_alloc(WG_CACHE_LINE, sizeof(*pair));

    /* The bytes are a block of their own, so that AddressSanitizer sees any stray access. */
    memset(pair, 0, sizeof(*pair));
    pair->producer = (struct wg_ring_end){ &pair->ring, calloc(1, CAPACITY), CAPACITY };
    pair->consumer = pair->producer;
    *state = pair;
    return 0;
}

static int teardown(void **state)
{
    struct pair *pair = *state;

    free(pair->producer.bytes);
    wg_buffer_free(&pair->received);
    free(pair);
    return 0;
}

/* Its number decides both its length and its content. */
static struct wg_span make_message(uint64_t number, char ret[LONGEST])
{
    size_t size = sizeof(number) + wg_mix(number) % (LONGEST - sizeof(number));

    memcpy(ret, &number, sizeof(number));
    for (size_t i = sizeof(number); i < size; i++)
        ret[i] = (char)(number * 7 + i);
    return (struct wg_span){ ret, size };
}

static bool push(struct pair *pair, uint64_t number)
{
    char bytes[LONGEST];

    return wg_ring_push(&pair->producer, make_message(number, bytes));
}

static bool received_is(const struct pair *pair, uint64_t number)
{
    char bytes[LONGEST];
    struct wg_span expected = make_message(number, bytes);

    return pair->received.size == expected.size &&
           memcmp(pair->received.data, expected.data, expected.size) == 0;
}

static void test_an_empty_ring_gives_nothing(void **state)
{
    struct pair *pair = *state;
    uint64_t start;

    assert_false(wg_ring_peek(&pair->consumer, &start, sizeof(start)));
    assert_true(push(pair, 7));
    assert_true(wg_ring_peek(&pair->consumer, &start, sizeof(start)));
    assert_int_equal(start, 7);
    assert_true(wg_ring_pop(&pair->consumer, &pair->received));
    assert_true(received_is(pair, 7));
    assert_false(wg_ring_pop(&pair->consumer, &pair->received));
}

static void test_a_full_ring_refuses_and_loses_nothing(void **state)
{
    struct pair *pair = *state;
    uint64_t count = 0;

    while (push(pair, count))
        count++;
    assert_in_range(pair->producer.position, CAPACITY - LONGEST - 4, CAPACITY);

    for (uint64_t i = 0; i < count; i++) {
        assert_true(wg_ring_pop(&pair->consumer, &pair->received));
        assert_true(received_is(pair, i));
    }
    assert_false(wg_ring_pop(&pair->consumer, &pair->received));
    assert_true(push(pair, count));
}

static void test_the_largest_message_fits_wherever_the_ring_stands(void **state)
{
    static const char zeroes[CAPACITY];
    struct pair *pair = *state;

    for (uint64_t i = 0; i < 20; i++) {
        assert_true(push(pair, i));
        assert_true(wg_ring_pop(&pair->consumer, &pair->received));
        assert_false(wg_ring_push(&pair->producer, (struct wg_span){ zeroes, CAPACITY - 3 }));
        assert_true(wg_ring_push(&pair->producer, (struct wg_span){ zeroes, CAPACITY - 4 }));
        assert_true(wg_ring_pop(&pair->consumer, &pair->received));
        assert_int_equal(pair->received.size, CAPACITY - 4);
    }
}

static void test_a_drained_ring_uses_only_its_first_bytes(void **state)
{
    static const char zeroes[CAPACITY - LONGEST - 4];
    struct pair *pair = *state;

    for (uint64_t i = 0; i < 100; i++) {
        assert_true(push(pair, i));
        assert_true(wg_ring_pop(&pair->consumer, &pair->received));
    }
    assert_memory_equal(pair->producer.bytes + LONGEST + 4, zeroes, sizeof(zeroes));
}

static void *produce(void *context)
{
    struct pair *pair = context;

    /* Relaxed, so that the test adds no ordering that would hide a lack of it in the ring. */
    for (uint64_t number = 0; number < MESSAGES;) {
        bool held_back = pair->waits_until_empty &&
                         atomic_load_explicit(&pair->popped, memory_order_relaxed) < number;

        if (!held_back && push(pair, number)) {
            number++;
            continue;
        }
        atomic_fetch_add_explicit(&pair->refused, !held_back, memory_order_relaxed);
        if (atomic_load_explicit(&pair->done, memory_order_relaxed))
            break;
        pause_briefly();
    }
    return NULL;
}

static void stress(struct pair *pair, bool waits_until_full)
{
    uint64_t number = 0, refused = 0;
    pthread_t producer;

    assert_int_equal(pthread_create(&producer, NULL, produce, pair), 0);
    while (number < MESSAGES) {
        uint64_t refused_now = atomic_load_explicit(&pair->refused, memory_order_relaxed);
        bool held_back = waits_until_full && number % 8 == 0 && refused_now == refused &&
                         number < MESSAGES - CAPACITY / 8;

        if (held_back || !wg_ring_pop(&pair->consumer, &pair->received)) {
            pause_briefly();
            continue;
        }
        if (!received_is(pair, number))
            break;
        refused = refused_now;
        atomic_store_explicit(&pair->popped, ++number, memory_order_relaxed);
    }
    pair->done = true;
    pthread_join(producer, NULL);
    assert_int_equal(number, MESSAGES);
}

static void test_threads_on_a_ring_that_is_mostly_empty(void **state)
{
    struct pair *pair = *state;

    pair->waits_until_empty = true;
    stress(pair, false);
}

static void test_threads_on_a_ring_that_is_mostly_full(void **state)
{
    struct pair *pair = *state;

    stress(pair, true);
    assert_true(pair->refused > MESSAGES / 16);
}

static void test_threads_across_the_wrap_of_the_positions(void **state)
{
    struct pair *pair = *state;
    const uint64_t start = UINT64_MAX - 100 * CAPACITY - 13;

    start_at(pair, start);
    stress(pair, false);
    assert_true(pair->producer.position < start);
}

static void *write_garbage(void *context)
{
    struct pair *pair = context;

    for (uint64_t i = 0; !pair->done; i++) {
        uint64_t near_head = pair->true_head + wg_mix(i) % (4 * CAPACITY) - 2 * CAPACITY;

        pair->ring.tail = i % 2 ? near_head : wg_mix(i);
        pair->ring.head = i % 3 ? near_head : wg_mix(i + 1);
        pair->ring.skip_from = near_head;
        if (i % 64 == 0)
            pause_briefly();
    }
    return NULL;
}

static void test_the_producer_survives_a_consumer_that_writes_garbage(void **state)
{
    struct pair *pair = *state;
    uint64_t accepted = 0, refused = 0;
    pthread_t consumer;

    assert_int_equal(pthread_create(&consumer, NULL, write_garbage, pair), 0);
    for (uint64_t i = 0; accepted < 100 || refused < 100; i++) {
        *(push(pair, i) ? &accepted : &refused) += 1;
        pair->true_head = pair->producer.position;
        if (i % 16 == 0)
            pause_briefly();
    }
    pair->done = true;
    pthread_join(consumer, NULL);

    /* Its own position is intact: a consumer that comes to its senses gets the next message. */
    pair->ring.tail = pair->consumer.position = pair->producer.position;
    assert_true(push(pair, 1));
    assert_true(wg_ring_pop(&pair->consumer, &pair->received));
    assert_true(received_is(pair, 1));
}

static void test_the_consumer_stays_inside_a_ring_of_garbage(void **state)
{
    struct pair *pair = *state;
    size_t messages = 0;

    for (uint64_t round = 0; round < 5000; round++) {
        for (size_t i = 0; i < CAPACITY; i++)
            pair->producer.bytes[i] = (char)(wg_mix(round + i) % 3 ? 0 : wg_mix(round * i));
        pair->ring.head =
            pair->consumer.position + wg_mix(round) % (round % 5 ? 2 * CAPACITY : UINT64_MAX);
        pair->ring.skip_from = pair->consumer.position + round % 2;

        for (; wg_ring_pop(&pair->consumer, &pair->received); messages++)
            assert_in_range(pair->received.size, 1, CAPACITY);
        assert_int_equal(pair->consumer.position, pair->ring.head);
    }
    assert_true(messages > 0);
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(test_an_empty_ring_gives_nothing),
        TEST(test_a_full_ring_refuses_and_loses_nothing),
        TEST(test_the_largest_message_fits_wherever_the_ring_stands),
        TEST(test_a_drained_ring_uses_only_its_first_bytes),
        TEST(test_threads_on_a_ring_that_is_mostly_empty),
        TEST(test_threads_on_a_ring_that_is_mostly_full),
        TEST(test_threads_across_the_wrap_of_the_positions),
        TEST(test_the_producer_survives_a_consumer_that_writes_garbage),
        TEST(test_the_consumer_stays_inside_a_ring_of_garbage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
