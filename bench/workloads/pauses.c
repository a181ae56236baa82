/* SPDX-License-Identifier: MIT
 * Does equal pieces of work for two seconds, and prints the percentage of that time which went to
 * pieces that took far too long: its pauses, as the program itself sees them. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void)
{
    volatile uint64_t state = 1;
    double start = now(), last = start, shortest = 1, paused = 0;
    while (last < start + 2) {
        for (int i = 0; i < 4000; i++)
            state = state * 6364136223846793005 + 1;
        double took = now() - last;
        last += took;
        shortest = took < shortest ? took : shortest;
        paused += took > 3 * shortest ? took - shortest : 0;
    }
    printf("%f\n", 100 * paused / (last - start - paused));
    return 0;
}
