/* The macros, units and limits that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define WG_ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define WG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WG_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define WG_CLEANUP(function) __attribute__((cleanup(function)))

/* Hands a pointer over to a new owner, so that its cleanup attribute does nothing. */
#define WG_STEAL(pointer)                                                                          \
    __extension__({                                                                                \
        __typeof__(pointer) stolen_ = (pointer);                                                   \
        (pointer) = NULL;                                                                          \
        stolen_;                                                                                   \
    })

#define WG_MICROSECOND UINT64_C(1000)
#define WG_MILLISECOND UINT64_C(1000000)
#define WG_SECOND UINT64_C(1000000000)

/* Marks an integer that could not be read. */
#define WG_UNKNOWN UINT64_MAX

#define WG_MAX_GPUS 64
#define WG_MAX_PARTITIONS 8

/* This fits a PCI address whose domain has eight digits. */
#define WG_PCI_SIZE 20

static inline void wg_freep(void *pointer)
{
    free(*(void **)pointer);
}

/* For WG_CLEANUP on a descriptor, which may be negative. */
void wg_closep(const int *fd);

/* Hands a descriptor over to a new owner, as WG_STEAL does a pointer. */
int wg_steal_fd(int *fd);

static inline double wg_seconds(uint64_t ns)
{
    return (double)ns / (double)WG_SECOND;
}

static inline struct timespec wg_timespec(uint64_t ns)
{
    return (struct timespec){ (time_t)(ns / WG_SECOND), (long)(ns % WG_SECOND) };
}

/* Reads a clock of this machine. The sampler asks its io table instead. */
uint64_t wg_clock_ns(clockid_t clock);

/* Starts a detached thread that blocks all signals. A `stack_bytes` of 0 gives the default size. */
int wg_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes);

/* Makes room for `needed` items in the array that `items` points to. New room is zeroed.
 * Returns 0 or -ENOMEM, which leaves the array as it was. */
int wg_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Scrambles the bits of a number, for jitter and for signatures. */
uint64_t wg_mix(uint64_t value);
