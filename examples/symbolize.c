/* SPDX-License-Identifier: MIT
 * Prints the functions and lines at some addresses of a binary: symbolize BINARY ADDRESS... */
#include <stdio.h>
#include <stdlib.h>

#include <whet/symbolize.h>

enum {
    MAX_ADDRESSES = 256,
};

static void print_frames(const char *address, whet_frames frames)
{
    printf("%s%s\n", address, frames.count ? "" : " is unknown");
    for (size_t i = 0; i < frames.count; i++) {
        const whet_frame *f = &frames.items[i];
        printf("  %.*s at %.*s:%u%s\n", (int)f->function.size, (const char *)f->function.data,
               (int)f->file.size, (const char *)f->file.data, f->line,
               i + 1 < frames.count ? ", inlined into" : "");
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc - 2 > MAX_ADDRESSES) {
        fputs("usage: symbolize BINARY ADDRESS...\n", stderr);
        return 2;
    }
    size_t count = (size_t)argc - 2;
    uint64_t addresses[MAX_ADDRESSES];
    for (size_t i = 0; i < count; i++)
        addresses[i] = strtoull(argv[i + 2], NULL, 16);

    whet_error err;
    whet_frames frames[MAX_ADDRESSES];
    whet_symbolizer *s = whet_symbolizer_open(argv[1], NULL, &err);
    bool ok = s && whet_symbolizer_lookup_batch(s, addresses, count, frames, &err);
    for (size_t i = 0; ok && i < count; i++)
        print_frames(argv[i + 2], frames[i]);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    whet_symbolizer_close(s);
    return ok ? 0 : 1;
}
