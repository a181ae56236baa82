/* SPDX-License-Identifier: MIT
 * Optimizing fixtures/tiny_server.c, whose build also makes its client. */
#include "support/pgo_project.h"

#define SERVED                                                                                     \
    HASTY_PGO " --build 'make CC=clang-22 CFLAGS=-O2 server client' --serve './server serve 1' "   \
              "--ready './client ping' --load './client work'"

static void start_project(void)
{
    pgo_project_start();
    sh(IN_PROJECT "rm Makefile; cp $FIXTURES/tiny_server.c server.c; "
                  "sed -i 's/^        continue;/        for (volatile int i = 0; i < 100000; "
                  "i++);/' server.c; "
                  "sed s/spin/client_spin/ server.c >client.c");
}

TEST(the_server_is_trained_and_judged_and_its_client_is_the_baselines)
{
    static const char *const modes[] = {"instrument", "sample"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        start_project();
        CHECK_CONTAINS(sh(IN_PROJECT SERVED
                          " --mode %s --metric 'higher:[0-9]+' --ignore-output --measure '"
                          "! grep -qF .GCC.command.line client || exit; "
                          "echo 1$(grep -cF .GCC.command.line /proc/$(cat pid)/exe)'",
                          modes[i]),
                       "\nGain: server.pgo is 1.100 times");
        sh(IN_PROJECT "test ! -e /proc/$(cat pid); test ! -e whet-pgo/server.others; "
                      "! grep -qF .GCC.command.line client");
        CHECK_LACKS(
            sh(IN_PROJECT "llvm-profdata-22 show --all-functions whet-pgo/profile.profdata"),
            "client");
    }
}

TEST(a_server_that_dies_is_the_cause)
{
    start_project();
    struct outcome run = attempt(IN_PROJECT SERVED " --mode instrument --measure './client crash'");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "whet: | whet: the server");
}
