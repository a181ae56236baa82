/* SPDX-License-Identifier: MIT
 * The main() of every test program: sets up the scratch folder and runs the tests.
 * Usage: test_LAYER_NAME [GLOB [once]], where "once" denies a skewed share its second try. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

enum {
    EXIT_SKIPPED = 77,
};

static struct CMUnitTest tests[256];
static const char *current, *skewed[COUNT_OF(tests)];
static size_t test_count, skewed_count;
static char scratch[] = "/tmp/whet-test-XXXXXX";

void test_register(const char *name, CMUnitTestFunction function)
{
    if (test_count == COUNT_OF(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

void test_begin(const char *name)
{
    current = name;
}

void test_fail_share(const char *file, int line, const char *message)
{
    skewed[skewed_count++] = current;
    test_fail(file, line, message);
}

/* Runs a test alone in a new process, and notes that for scripts/test to show. */
static bool passes_again(const char *name, char **environment)
{
    FILE *notes = fopen(WHET_BINARY_DIR "/second-tries", "ae");
    if (notes) {
        fprintf(notes, "%s %s\n", program_invocation_short_name, name);
        fclose(notes);
    }
    char *argv[] = {program_invocation_name, (char *)name, "once", NULL};
    pid_t child;
    int status;
    fflush(NULL);
    return posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environment) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static char **copy_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    return memcpy(lasting(count + 1, sizeof *environ), environ, count * sizeof *environ);
}

static void remove_scratch(void)
{
    if (getenv("WHET_KEEP_SCRATCH"))
        fprintf(stderr, "kept %s\n", scratch);
    else
        attempt("rm -rf '%s'", scratch);
}

const char *needed_variable(const char *name)
{
    const char *value = getenv(name);
    if (!value || !*value) {
        printf("skipped: %s is not set\n", name);
        remove_scratch();
        exit(EXIT_SKIPPED);
    }
    return value;
}

char *corpus_path(const char *relative)
{
    return text("%s/%s", needed_variable("WHET_CORPUS"), relative);
}

static void set_environment(void)
{
    const char *home = getenv("HOME");
    if (home) /* rustup's proxies find their toolchain through HOME. */
        setenv("RUSTUP_HOME", text("%s/.rustup", home), 0);
    const char *path = getenv("PATH");
    setenv("PATH", text("%s:%s", WHET_BINARY_DIR, path ? path : "/usr/bin:/bin"), 1);
    setenv("HOME", scratch, 1);
    setenv("GOCACHE", WHET_SOURCE_DIR "/build/go-cache", 1);
    setenv("SOURCE", WHET_SOURCE_DIR, 1);
    setenv("FIXTURES", WHET_SOURCE_DIR "/tests/fixtures", 1);
    setenv("DEBUGINFOD_URLS", "", 1);
    setenv("LC_ALL", "C.UTF-8", 1);
    /* A sanitizer's finding must not pass for the command's own status 1. */
    setenv("ASAN_OPTIONS", "exitcode=99", 1);
    setenv("TSAN_OPTIONS", "exitcode=99", 1);
    setenv("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1", 1);
}

int main(int argc, char **argv)
{
    /* Others may enter, for the tests that run a command as an ordinary user. */
    if (!mkdtemp(scratch) || chmod(scratch, 0755) != 0 || chdir(scratch) != 0) {
        perror(scratch);
        return EXIT_FAILURE;
    }
    char **environment = copy_environment();
    set_environment();
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failures = _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
    for (size_t i = 0; argc <= 2 && i < skewed_count; i++)
        failures -= passes_again(skewed[i], environment);
    remove_scratch();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
