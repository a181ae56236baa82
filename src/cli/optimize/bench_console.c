/* SPDX-License-Identifier: MIT
 * The progress bar, and the report of a failed command. */
#include "cli/optimize/bench_console.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/console.h"

#define REDRAW_SECONDS 0.2

enum {
    BAR_WIDTH = 20,
};

struct bar {
    double next_drawing;
    int width; /* Of the widest line so far. */
};

static void draw_bar(void *context, const struct bench_progress *progress)
{
    struct bar *bar = context;
    if (progress->seconds < bar->next_drawing)
        return;
    bar->next_drawing = progress->seconds + REDRAW_SECONDS;
    char filled[BAR_WIDTH + 1] = "", stage[32] = "warming up", line[96];
    memset(filled, '#', (size_t)(progress->fraction * (double)BAR_WIDTH));
    if (!progress->warming_up)
        snprintf(stage, sizeof stage, "round %zu", progress->rounds + 1);
    int width = snprintf(line, sizeof line, "[%-*s] %.0f s, %s", BAR_WIDTH, filled,
                         progress->seconds, stage);
    bar->width = MAX(bar->width, width);
    fprintf(stderr, "\r%-*s", bar->width, line);
}

bool bench_run_on_console(const struct bench_command *commands, size_t count,
                          struct bench_options options, struct bench_results *out)
{
    struct bar bar = {0};
    options.progress = isatty(STDERR_FILENO) ? draw_bar : NULL;
    options.context = &bar;
    whet_error err;
    bool ok = bench_run(commands, count, &options, out, &err);
    if (bar.width) /* A "^C" may follow the bar. */
        fprintf(stderr, "\r%*s\r", bar.width + 2, "");
    if (ok)
        return true;
    console_fail(&err);
    for (const char *rest = out->complaint; rest && *rest; rest += strspn(rest, "\r\n")) {
        size_t size = strcspn(rest, "\r\n");
        console_say("  %.*s", (int)size, rest);
        rest += size;
    }
    return false;
}
