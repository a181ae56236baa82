/* SPDX-License-Identifier: MIT
 * A source follows the children that a process starts once it is attached. A child that starts
 * during the attaching may or may not be followed, and attaching to it as well could count it
 * twice. So the source is then closed, and opened again on a new list. */
#include "record/attach.h"

#include <unistd.h>

#include "os/descendants.h"
#include "os/thread_status.h"

enum {
    MOST_ATTEMPTS = 8,
    /* A shell script always has a new child, but seldom one that lives this long. */
    BRIEF_LIFE_MILLISECONDS = 20,
};

static void warn_once(void *context, const char *message)
{
    struct attachment *attachment = context;
    uint32_t id;
    whet_error ignored; /* Without memory, a warning may be repeated. */
    if (strings_find(&attachment->said, bytes_of(message)))
        return;
    strings_intern(&attachment->said, bytes_of(message), &id, &ignored);
    warning(attachment->warnings, "%s", message);
}

static bool copy_pids(id_list *out, const pid_t *pids, size_t count, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!vec_push(out, err, pids[i]))
            return false;
    return true;
}

static bool lives_on(pid_t pid)
{
    struct thread_status status = status_of(pid);
    return !status_has_ended(&status) || status.threads > 1;
}

/* Sets `*missed` to a descendant that has started since `known` was listed and that lives on, or
 * to 0. */
static bool find_newcomer(const id_list *known, pid_t *missed, whet_error *err)
{
    AUTO_FREE id_list all = {0};
    if (!copy_pids(&all, known->data, known->count, err) || !descendants_append(&all, err))
        return false;
    size_t next = known->count;
    for (int waited = 0; next < all.count && waited < BRIEF_LIFE_MILLISECONDS;) {
        if (lives_on(all.data[next])) {
            usleep(1000);
            waited++;
        } else {
            next++;
        }
    }
    *missed = next < all.count ? all.data[next] : 0;
    return true;
}

struct source *attachment_open_source(struct attachment *attachment, struct record_options *options,
                                      const whet_warnings *warnings, whet_error *err)
{
    attachment->warnings = warnings;
    attachment->each_once = (whet_warnings){.report = warn_once, .context = attachment};
    const pid_t *named = options->pids;
    id_list *pids = &attachment->pids;
    for (int attempt = 1;; attempt++) {
        if (!copy_pids(pids, named, options->named_pid_count, err) ||
            !descendants_append(pids, err))
            return NULL;
        options->pids = pids->data;
        options->pid_count = pids->count;
        struct source *source = source_open(options, &attachment->each_once, err);
        pid_t missed = 0;
        if (!source || !find_newcomer(pids, &missed, err)) {
            source_close(source);
            return NULL;
        }
        if (missed && attempt == MOST_ATTEMPTS)
            warning(warnings,
                    "children kept starting while whet attached, so process %d and others that "
                    "started just then may be left out",
                    missed);
        if (!missed || attempt == MOST_ATTEMPTS)
            return source;
        source_close(source);
    }
}

void attachment_free(struct attachment *attachment)
{
    vec_free(&attachment->pids);
    strings_free(&attachment->said);
}
