/* SPDX-License-Identifier: MIT
 * The file that GCC reads with -fauto-profile. A word has 32 bits, and a counter is two, the lower
 * first.
 *
 *     header      magic, version, 0
 *     summary     version 3 only
 *     names       in version 3 after the files, and each with its file's number
 *     functions   entry count, in version 3 a time, and a body: name, lines, inlined bodies
 *     modules and working set, which GCC does not use */
#pragma once

#include "feedback/feedback.h"

#define AFDO_MAGIC 0x67636461u /* "gcda", as in instrumented counts. */
#define AFDO_TAG_SUMMARY 0xa8000000u
#define AFDO_TAG_NAMES 0xaa000000u
#define AFDO_TAG_FUNCTIONS 0xac000000u
#define AFDO_TAG_MODULES 0xae000000u
#define AFDO_TAG_WORKING_SET 0xaf000000u
#define AFDO_NO_FILE UINT32_MAX

/* Whether a file that starts with these bytes is such a profile. It takes 16 to be sure. */
bool gcc_is_profile(whet_bytes start);

/* Reads a profile into `f`, which is empty, and then borrows from `bytes`. Functions of one name
 * that version 3 puts in different files are named "FILE;NAME". `name` is for messages. */
bool gcc_read(whet_bytes bytes, const char *name, struct feedback *f, whet_error *err);
