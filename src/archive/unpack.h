/* SPDX-License-Identifier: MIT
 * Reads an archive: a tar file, perhaps compressed, with one recording and the files that name its
 * samples. docs/archives.md has the layout and the limits. */
#pragma once

#include "base/input.h"
#include "elf/search/locate.h"

#define ARCHIVE_RECORDING "perf.data"

/* Whether archive_enter() takes an input that starts with these bytes for an archive. */
bool archive_recognizes(whet_bytes start);

/* If `in` is an archive, it goes on as the recording in that archive. The other files go to
 * `search->store`, unless that is NULL, and `search->archive` is set for reading this recording.
 * Any other input stays as it is. Nothing of `in` may have been consumed. */
bool archive_enter(struct input *in, struct elf_search *search, whet_error *err);

/* Puts the files of the archive at `path` in `search->store`, ahead of reading its recording. Other
 * files are passed over, as is a pipe, which could not be read again. */
bool archive_preload(const char *path, const struct elf_search *search, bool *is_archive,
                     whet_error *err);
