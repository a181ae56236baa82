/* SPDX-License-Identifier: MIT
 * The kernel gives orphans to a process's first thread, whose children proc_tid_children(5) lists.
 */
#include "os/orphans.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MICROSECONDS_BETWEEN_REAPINGS = 20000,
};

static bool has_id(const id_list *ids, int id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->data[i] == id)
            return true;
    return false;
}

static bool list_children(const id_list *except, id_list *out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    char *rest = system_thread_file(getpid(), getpid(), "children", &text, err);
    for (int pid; rest && (pid = (int)strtol(rest, &rest, 10)) > 0;)
        if (!has_id(except, pid) && !vec_push(out, err, pid))
            return false;
    return rest != NULL;
}

/* A plain wait would also take a stop away from a thread of this process that traces the child. */
static bool has_been_reaped(pid_t pid)
{
    siginfo_t news = {0};
    if (waitid(P_PID, (id_t)pid, &news, WEXITED | WNOHANG | WNOWAIT) != 0)
        return true;
    return news.si_pid && news.si_code != CLD_TRAPPED && waitpid(pid, NULL, WNOHANG) != 0;
}

static void reap(id_list *children)
{
    size_t left = 0;
    for (size_t i = 0; i < children->count; i++)
        if (!has_been_reaped(children->data[i]))
            children->data[left++] = children->data[i];
    children->count = left;
}

bool orphans_adopt(struct orphans *orphans, whet_error *err)
{
    if (!list_children(&(id_list){0}, &orphans->own_children, err))
        return false;
    int was_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &was_subreaper);
    orphans->was_subreaper = was_subreaper;
    orphans->is_adopting = orphans->own_children.count && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    return true;
}

void orphans_reap(const struct orphans *orphans)
{
    whet_error ignored;
    AUTO_FREE id_list adopted = {0};
    if (orphans->is_adopting && list_children(&orphans->own_children, &adopted, &ignored))
        reap(&adopted);
}

static void *reap_until_none_is_left(void *context)
{
    for (id_list *adopted = context; adopted->count; reap(adopted))
        usleep(MICROSECONDS_BETWEEN_REAPINGS);
    vec_free((id_list *)context);
    free(context);
    return NULL;
}

/* The thread takes over `adopted` if it starts. It leaves every signal to the others. */
static bool start_reaping(id_list *adopted)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    pthread_t thread;
    bool has_started = pthread_create(&thread, NULL, reap_until_none_is_left, adopted) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (has_started)
        pthread_detach(thread);
    return has_started;
}

void orphans_release(struct orphans *orphans)
{
    whet_error ignored;
    id_list *adopted = orphans->is_adopting ? heap_new(id_list, 1, &ignored) : NULL;
    if (orphans->is_adopting)
        prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)orphans->was_subreaper);
    if (adopted) {
        list_children(&orphans->own_children, adopted, &ignored);
        reap(adopted);
        if (adopted->count == 0 || !start_reaping(adopted)) {
            vec_free(adopted);
            free(adopted);
        }
    }
    vec_free(&orphans->own_children);
    *orphans = (struct orphans){0};
}
