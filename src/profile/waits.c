/* SPDX-License-Identifier: MIT
 * Reads a sample's state, and finds the place in the program at which it waits. */
#include "profile/waits.h"

#include <ctype.h>
#include <strings.h>

const char *const thread_state_names[THREAD_STATE_COUNT] = {
    [THREAD_RUNNING] = "running", [THREAD_RUNNABLE] = "runnable", [THREAD_BLOCKED] = "blocked"};

enum thread_state_kind profile_state_of(const struct profile *profile, uint32_t label_set)
{
    const struct profile_label *label = profile_find_label(
        profile, label_set, strings_find(&profile->strings, bytes_of(PROFILE_STATE_KEY)));
    enum thread_state_kind state = label ? THREAD_RUNNING : THREAD_STATE_COUNT;
    while (state < THREAD_STATE_COUNT &&
           !bytes_is(profile_string(profile, label->text), thread_state_names[state]))
        state++;
    return state;
}

static bool starts_with_any(whet_bytes text, const char *const *starts)
{
    while (*starts && !bytes_starts_with(text, *starts))
        starts++;
    return *starts != NULL;
}

static bool is_user_code(const struct frame *frame)
{
    return frame->kind != FRAME_KERNEL &&
           (frame->module.size || !bytes_starts_with(frame->name, "["));
}

bool profile_is_of_program(const struct frame *frame)
{
    static const char *const libraries[] = {"libc.so", "libc-",   "libc.musl", "libpthread",
                                            "ld-musl", "libstdc", "libc++",    NULL};
    static const char *const scopes[] = {"std::", "<std::", "core::", "__gthread_", NULL};
    return is_user_code(frame) && !bytes_starts_with(frame->name, "[") &&
           !starts_with_any(bytes_basename(frame->module), libraries) &&
           !starts_with_any(frame->name, scopes);
}

/* As WaitEventSetWait and Monitor::wait, whose names tell nothing of what is waited for. Any two
 * letters may stand for a project's prefix. */
static bool is_mere_wait(whet_bytes name)
{
    enum {
        VERBS = 4,
        MOST_STRAY_LETTERS = 2
    };
    static const char *const words[] = {
        "wait",  "park", "lock",      "futex", "acquire", "block", "condition", "cond",
        "event", "for",  "impl",      "latch", "monitor", "mutex", "os",        "platform",
        "posix", "set",  "semaphore", "sem",   "timed",   "until", "variable"};
    size_t stray = 0;
    bool has_verb = false;
    while (name.size && stray <= MOST_STRAY_LETTERS) {
        size_t i = 0;
        while (i < COUNT_OF(words) &&
               (name.size < strlen(words[i]) ||
                strncasecmp((const char *)name.data, words[i], strlen(words[i])) != 0))
            i++;
        has_verb |= i < VERBS;
        stray += i == COUNT_OF(words) && isalpha(name.data[0]);
        name = bytes_from(name, i < COUNT_OF(words) ? strlen(words[i]) : 1);
    }
    return has_verb && stray <= MOST_STRAY_LETTERS;
}

size_t profile_place_of_wait(const struct profile *profile, uint32_t stack, struct frame *out,
                             size_t most)
{
    size_t count = 0;
    bool has_stand_in = false;
    for (uint32_t id = stack; id && count < most; id = profile->stacks.data[id].caller) {
        const struct profile_location *at =
            &profile->locations.data[profile->stacks.data[id].location];
        for (uint32_t depth = 0; depth < at->frame_count && count < most; depth++) {
            struct frame frame = frame_at(profile, at, depth);
            if (profile_is_of_program(&frame) && (count || !is_mere_wait(frame.short_name)))
                out[count++] = frame;
            else if (!count && (!has_stand_in || !is_user_code(out)))
                *out = frame;
            has_stand_in = true;
        }
    }
    return count ?: has_stand_in;
}
