/* SPDX-License-Identifier: MIT
 * Prints the thread and the innermost method of each CPU sample: jfr_threads FILE */
#include <stdio.h>

#include <whet/jfr.h>

static void print_string(whet_jfr_value value, char end)
{
    if (value.kind == WHET_JFR_STRING)
        fwrite(value.string.data, 1, value.string.size, stdout);
    putchar(end);
}

/* Types and accessors belong to the chunk, so each one resolves its own. */
static bool print_samples(whet_jfr *jfr, whet_error *err)
{
    const whet_jfr_type *sample = whet_jfr_find_type(jfr, "jdk.ExecutionSample");
    if (!sample)
        return true;
    const whet_jfr_type *frame_type = whet_jfr_find_type(jfr, "jdk.types.StackFrame");
    const whet_jfr_accessor *thread = whet_jfr_resolve(jfr, sample, "sampledThread.javaName", err);
    const whet_jfr_accessor *frames = whet_jfr_resolve(jfr, sample, "stackTrace.frames", err);
    const whet_jfr_accessor *method = whet_jfr_resolve(jfr, frame_type, "method.name", err);
    if (!thread || !frames || !method)
        return false;
    whet_jfr_select(jfr, sample);
    for (whet_jfr_value event, top; whet_jfr_next_event(jfr, &event);) {
        whet_jfr_value stack = whet_jfr_get(jfr, &event, frames);
        if (whet_jfr_next_item(jfr, &stack, &top)) {
            print_string(whet_jfr_get(jfr, &event, thread), '\t');
            print_string(whet_jfr_get(jfr, &top, method), '\n');
        }
    }
    return true;
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: jfr_threads FILE\n", stderr);
        return 2;
    }
    whet_error err;
    whet_jfr_options options = WHET_JFR_OPTIONS_INIT;
    options.warnings.report = print_warning;
    whet_jfr *jfr = whet_jfr_open(argv[1], &options, &err);
    while (jfr && whet_jfr_next_chunk(jfr, &err) && print_samples(jfr, &err))
        continue;
    whet_jfr_close(jfr);
    if (err.status != WHET_OK)
        fprintf(stderr, "%s\n", err.message);
    return err.status != WHET_OK;
}
