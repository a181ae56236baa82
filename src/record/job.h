/* SPDX-License-Identifier: MIT
 * Recording as one call: runs a command or attaches to processes, and samples them into a file.
 *
 *     struct record_job job = {.options = {.output = "a.data", .stitch = true}, .argv = argv};
 *     struct record_result result;
 *     if (record_run(&job, &result, &err) && result.wait_status == 0)
 *         use(result.totals.samples); */
#pragma once

#include "os/launch.h"
#include "record/result.h"

struct record_job {
    /* Without `pids`, `cgroup` or `whole_system`, a command is required, and is what is sampled. */
    struct record_options options;
    bool whole_system;
    char *const *argv; /* The command, ending in NULL; or NULL for none. */
    struct launch_options launch;
    /* Once the command runs, put /dev/null in place of the caller's copies of the descriptors that
     * the command inherited, but for standard error. That is not undone. */
    bool gives_up_descriptors;
    double seconds; /* The longest to record; 0 for no limit. */
    const whet_warnings *warnings;

    /* Optional. A command may run on long after its recording, so these tell the caller at once. */
    void (*on_deadline)(const struct record_job *job); /* `seconds` have passed. */
    /* A rotation has finished a file that is not the last. */
    void (*on_file)(const struct record_job *job, const char *path,
                    const struct record_totals *totals);
    /* Called once, when the last file is complete (`failure` is NULL) or the job has failed. */
    void (*on_end)(const struct record_job *job, const struct record_result *result,
                   const whet_error *failure);
    const void *context; /* For those functions. */
};

static inline bool record_job_samples_command(const struct record_job *job)
{
    return !job->options.pid_count && !job->options.cgroup && !job->whole_system;
}

/* Records until the command ends (without one, until all of `pids` do, though their descendants are
 * sampled too and may run on), `seconds` have passed, or SIGINT, SIGTERM, SIGHUP or SIGQUIT
 * arrives. With a command, one from the terminal ends nothing by itself, and the caller stands in
 * for the command as os/relay.h describes.
 *
 * A command that has started is always waited for, and its status is no failure of the job.
 * `*result` is set after a failure too. The commands that rotated files are handed to are waited
 * for as well. Warnings about those come from a child process, which calls `warnings` itself.
 *
 * The job forks, and changes signal settings and the limit on descriptors until it returns, so the
 * caller must have one thread. The command inherits none of those changes. */
bool record_run(const struct record_job *job, struct record_result *result, whet_error *err);
