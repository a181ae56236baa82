/* SPDX-License-Identifier: MIT
 * A thousand threads that work in random stacks and sleep in between: crowd SECONDS */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 1000,
    FUNCTIONS = 48,
    DEPTH = 3,
};

typedef void step(unsigned *seed, int depth);

static step *const steps[FUNCTIONS];
static volatile int sink;

#define STEP(name)                                                                                 \
    static void name(unsigned *seed, int depth)                                                    \
    {                                                                                              \
        if (depth)                                                                                 \
            steps[rand_r(seed) % FUNCTIONS](seed, depth - 1);                                      \
        for (int i = 0; i < 20000; i++)                                                            \
            sink = i;                                                                              \
    }
#define NAME(name) name,
#define FOUR(each, start) each(start##a) each(start##b) each(start##c) each(start##d)
#define SIXTEEN(each, start)                                                                       \
    FOUR(each, start##a) FOUR(each, start##b) FOUR(each, start##c) FOUR(each, start##d)
#define ALL(each) SIXTEEN(each, step_a) SIXTEEN(each, step_b) SIXTEEN(each, step_c)

ALL(STEP)

static step *const steps[FUNCTIONS] = {ALL(NAME)};

static void *serve(void *seed)
{
    for (;;) {
        for (int i = 0; i < 40; i++)
            steps[rand_r(seed) % FUNCTIONS](seed, DEPTH - 1);
        usleep((unsigned)rand_r(seed) % 400000);
    }
}

int main(int argc, char **argv)
{
    static unsigned seeds[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_t thread;
        seeds[i] = i;
        pthread_create(&thread, NULL, serve, &seeds[i]);
    }
    sleep(argc > 1 ? (unsigned)strtol(argv[1], NULL, 10) : 1);
    return 0;
}
