/* SPDX-License-Identifier: MIT
 * Loads raw sections, and times each job on them. Usage: whet-micro FOLDER SECONDS [JOB] */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "micro.h"

whet_error err;
static double seconds;
static const char *only;

void die(void)
{
    fprintf(stderr, "whet-micro: %s\n", err.status ? err.message : "a job failed");
    exit(1);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Takes the best of many batches, each long enough for the clock. */
void measure(const char *name, uint64_t (*job)(const void *input), const void *input)
{
    if (only && strcmp(only, name) != 0)
        return;
    uint64_t (*volatile opaque)(const void *) = job;
    uint64_t checksum = opaque(input);
    double best = INFINITY, spent = 0;
    for (unsigned runs = 1; spent < seconds || isinf(best);) {
        double start = now();
        for (unsigned i = 0; i < runs; i++)
            must(opaque(input) == checksum);
        double took = now() - start;
        spent += took;
        if (took < 2e-4)
            runs *= 2;
        else
            best = fmin(best, took / runs);
    }
    printf("%s %016" PRIx64 " %.2f\n", name, checksum, best * 1e9);
}

/* The floor of a job on a section: one pass over its bytes, which decodes nothing. */
static uint64_t read_through(const void *input)
{
    const whet_bytes *bytes = input;
    typedef uint64_t pair __attribute__((vector_size(16), aligned(1), may_alias));
    const pair *at = (const pair *)bytes->data;
    pair even = {0}, odd = {0};
    for (size_t left = bytes->size / (4 * sizeof *at); left > 0; left--, at += 4) {
        even += at[0] + at[2];
        odd += at[1] + at[3];
    }
    return even[0] + even[1] + odd[0] + odd[1];
}

/* A section without a file is absent. */
static whet_bytes load(const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file && errno == ENOENT)
        return (whet_bytes){0};
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *data = size > 0 ? malloc((size_t)size) : NULL;
    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, (size_t)size, 1, file) != 1) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return (whet_bytes){data, (size_t)size};
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: whet-micro FOLDER SECONDS [JOB]\n", stderr);
        return 2;
    }
    seconds = strtod(argv[2], NULL);
    only = argv[3];
    static whet_dwarf_section sections[] = {
        {.name = ".debug_info"},
        {.name = ".debug_abbrev"},
        {.name = ".debug_aranges"},
        {.name = ".debug_line"},
        {.name = ".debug_loc"},
        {.name = ".debug_loclists"},
        {.name = ".debug_ranges"},
        {.name = ".debug_rnglists"},
        {.name = ".debug_pubnames"},
        {.name = ".debug_pubtypes"},
        {.name = ".eh_frame", .address = UINT64_C(1) << 32},
    };
    size_t count = sizeof sections / sizeof *sections;
    for (size_t i = 0; i < count; i++) {
        sections[i].bytes = load(argv[1], sections[i].name + 1);
        if (sections[i].bytes.size)
            measure(sections[i].name, read_through, &sections[i].bytes);
    }
    whet_dwarf *dwarf = whet_dwarf_open_sections(argv[1], sections, count, 8, false, &err);
    must(dwarf);
    struct expressions in_entries = {0}, in_lists = {0};
    run_sections(dwarf, &in_entries, &in_lists);
    run_expressions(&in_entries, &in_lists);
    run_frames(dwarf);
    free(in_entries.items);
    free(in_lists.items);
    whet_dwarf_close(dwarf);
    return 0;
}
