/* SPDX-License-Identifier: MIT
 * What every test program uses: a scratch folder, shell commands and seeded random numbers.
 *
 * Each program works in a folder of its own, which is also $HOME. Commands find the `whet` under
 * test on PATH, fixture sources in $FIXTURES and the repository in $SOURCE. Text that these
 * functions return lasts until the program ends. Anything that goes wrong fails the test. */
#pragma once

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "base/error.h"

/* Defines a test, which the program then runs. An argument to the program picks tests by a glob. */
#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    static void name##_entry(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        test_begin(#name);                                                                         \
        name();                                                                                    \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(#name, name##_entry);                                                        \
    }                                                                                              \
    static void name(void)

void test_register(const char *name, CMUnitTestFunction function);
void test_begin(const char *name);

/* Fails the test. Unlike cmocka's own assertions, analyzers know that it does not return. */
#define FAIL(...) test_fail(__FILE__, __LINE__, text(__VA_ARGS__))
_Noreturn void test_fail(const char *file, int line, const char *message);

/* For a share of a live program's samples, which a stall of the machine can skew. The test fails,
 * but gets one more try in a fresh folder. No other failure does. */
#define FAIL_SHARE(...) test_fail_share(__FILE__, __LINE__, text(__VA_ARGS__))
_Noreturn void test_fail_share(const char *file, int line, const char *message);

#define CHECK(condition) ((condition) ? (void)0 : FAIL("not true: %s", #condition))

/* For a call that reports through a whet_error named `err`. */
#define CHECK_OK(call) ((call) ? (void)0 : FAIL("%s: %s", #call, err.message))

#define CHECK_CONTAINS(haystack, needle) check_contains(__FILE__, __LINE__, haystack, needle, true)
#define CHECK_LACKS(haystack, needle) check_contains(__FILE__, __LINE__, haystack, needle, false)
void check_contains(const char *file, int line, const char *haystack, const char *needle,
                    bool want);

PRINTF(1) char *text(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *format_list(const char *format, va_list args);

/* Zeroed memory that lasts until the program ends. */
void *lasting(size_t count, size_t size);

struct outcome {
    int status; /* 128 plus the signal, for one that was killed. */
    char *out, *err;
};

/* Runs bash commands, with no standard input, until one fails (-e and pipefail). bash exempts `! a`
 * and the `a` of `a && b` from that, so either is a check only where it comes last. A
 * command in `<(...)` is never checked. */
PRINTF(1) struct outcome attempt(const char *format, ...);

/* Runs a command that must succeed, and returns its standard output. */
PRINTF(1) char *sh(const char *format, ...);

/* Cuts the next line off `*rest` in place; NULL when there are no more. */
char *next_line(char **rest);

void write_file(const char *path, whet_bytes contents);

/* The contents have a NUL after them, and may be changed. */
whet_bytes read_file(const char *path);

/* Collects warnings, a line each. take_warnings() returns those since it was last called. */
extern const whet_warnings test_warnings;
char *take_warnings(void);

/* Without the variable the program ends as skipped, so tests that need one have programs to
 * themselves. */
const char *needed_variable(const char *name);

/* A path under $WHET_CORPUS, which it needs. */
char *corpus_path(const char *relative);

/* SplitMix64: the same numbers for the same seed. */
uint64_t random_next(uint64_t *seed);

static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_next(seed) % bound;
}
