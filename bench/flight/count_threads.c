/* SPDX-License-Identifier: MIT
 * Counts CPU samples by thread name with the public API. Usage: whet-jfr-threads FILE */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <whet/jfr.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SLOTS = 1 << 12,
};

static struct thread {
    char *name;
    size_t size, count;
} threads[SLOTS];

/* By name for each sample, as the peers do. NULL if the table is full. */
static struct thread *find(whet_bytes name)
{
    size_t hash = XXH3_64bits(name.data, name.size);
    for (size_t i = 0; i < SLOTS; i++) {
        struct thread *thread = &threads[(hash + i) % SLOTS];
        if (!thread->name)
            *thread = (struct thread){strndup((const char *)name.data, name.size), name.size, 0};
        if (thread->name && thread->size == name.size &&
            !memcmp(thread->name, name.data, name.size))
            return thread;
    }
    return NULL;
}

static bool count_chunk(whet_jfr *jfr, whet_error *err)
{
    const whet_jfr_type *sample = whet_jfr_find_type(jfr, "jdk.ExecutionSample");
    const whet_jfr_accessor *path = whet_jfr_resolve(jfr, sample, "sampledThread.osName", err);
    whet_jfr_select(jfr, sample);
    for (whet_jfr_value event; path && whet_jfr_next_event(jfr, &event);) {
        whet_jfr_value name = whet_jfr_get(jfr, &event, path);
        struct thread *thread =
            find(name.kind == WHET_JFR_STRING ? name.string : (whet_bytes){(const uint8_t *)"", 0});
        if (!thread)
            abort();
        thread->count++;
    }
    return path != NULL;
}

int main(int argc, char **argv)
{
    whet_error err;
    whet_jfr *jfr = whet_jfr_open(argv[argc - 1], NULL, &err);
    while (jfr && whet_jfr_next_chunk(jfr, &err) && count_chunk(jfr, &err))
        continue;
    whet_jfr_close(jfr);
    for (size_t i = 0; i < SLOTS; i++)
        if (threads[i].name)
            printf("%s %zu\n", threads[i].name, threads[i].count);
    if (err.status != WHET_OK)
        fprintf(stderr, "%s\n", err.message);
    return err.status != WHET_OK;
}
