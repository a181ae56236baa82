/* SPDX-License-Identifier: MIT
 * Branches that hardware recorded, printed and written again, beside `perf script`. */
#include <fcntl.h>
#include <unistd.h>

#include "perf/data/reader.h"
#include "perf/data/writer.h"
#include "support/recording.h"

static const char *const recordings[] = {
    "perf-data/quipper-branch-4.14.data",
    "perf-data/quipper-branch_stack_hw_index.data",
    "perf-data/quipper-raw_callgraph_branch-3.4.data",
};

static void list_with_perf(const char *path, const char *list)
{
    sh("DEBUGINFOD_URLS= perf script -f -i '%s' -F ip,brstack | " BRANCH_LINES " >%s && test -s %s",
       path, list, list);
}

TEST(branches_and_their_flags_are_those_of_perf)
{
    for (size_t i = 0; i < COUNT_OF(recordings); i++) {
        const char *path = corpus_path(recordings[i]);
        list_with_perf(path, "theirs");
        sh("whet convert '%s' --to perf-script | " BRANCH_LINES " | cmp - theirs", path);
    }
}

struct copy {
    struct perf_metadata metadata;
    struct perf_writer *writer;
    int fd;
};

static bool copy_record(void *context, struct stream_record *record, whet_error *err)
{
    static char *const command_line[] = {"test", NULL};
    struct copy *copy = context;
    if (!copy->writer)
        copy->writer =
            perf_writer_open(copy->fd, "copy", &copy->metadata.events, command_line, err);
    return copy->writer && perf_writer_add(copy->writer, record, err);
}

TEST(the_writer_keeps_the_branches)
{
    for (size_t i = 0; i < COUNT_OF(recordings); i++) {
        const char *path = corpus_path(recordings[i]);
        struct copy copy = {.fd = open("copy", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
        whet_error err;
        struct input *in = input_open(path, &err);
        CHECK_OK(in && perf_read(in, &copy.metadata,
                                 (struct stream_sink){.take = copy_record, .context = &copy}, NULL,
                                 &err));
        CHECK_OK(perf_writer_flush(copy.writer, &err));
        perf_writer_close(copy.writer);
        perf_metadata_free(&copy.metadata);
        input_close(in);
        close(copy.fd);
        list_with_perf(path, "before");
        list_with_perf("copy", "after");
        sh("cmp before after");
    }
}
