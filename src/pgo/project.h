/* SPDX-License-Identifier: MIT
 * The user's tree, which is the current folder without its version control: a copy to put back
 * after a failure, and the products in it that must be built again. */
#pragma once

#include <sys/stat.h>

#include "base/listing.h"
#include "pgo/step.h"

#define PROJECT_MAX_BYTES (UINT64_C(16) << 30)

enum {
    PROJECT_MAX_FILES = 1000000,
    PROJECT_MAX_RESCUED_SIZE = 4 << 20,
};

struct project_file {
    const char *path; /* From "./". */
    struct stat about;
};

typedef VEC(struct project_file) project_listing;

/* Fill `steps` and zero the rest. */
struct project {
    struct steps *steps;
    project_listing saved, aged;
    bool is_saved;
};

bool project_save(struct project *project, whet_error *err);

/* Makes each object file and executable older than any source, so that a build makes it again. */
bool project_age_products(struct project *project, whet_error *err);

/* Gives those that it did not make their times back. */
void project_renew_products(struct project *project);

/* Lists the executables that are new or changed since the save, and sets `*last` to one of them. */
bool project_list_new_programs(struct project *project, struct listing *list, const char **last,
                               whet_error *err);

/* Small files that it replaces or removes, which someone may have been editing, are first copied to
 * "displaced" in the steps' folder. */
bool project_restore(struct project *project, whet_error *err);

bool project_is_elf(const char *path);

/* Whether these are of one file, with nothing written in between. */
bool project_is_unchanged(const struct stat *a, const struct stat *b);

/* Replaces `to` with a new file, and so leaves its other links alone. */
bool project_copy_file(const char *from, const char *to, whet_error *err);

void project_remove(const char *path);

void project_free(struct project *project);
