/* SPDX-License-Identifier: MIT
 * What GCC makes of a profile, from the dump of its pass that reads it. */
#pragma once

#include "support/exact_branches.h"

/* Compiles the fixture that trace_known_counts() would, with the profile, and returns the dump. */
char *gcc_dump(const char *compiler, const char *profile);

/* "N:COUNT " for each ran(N) in the dump, by N. Counts are divided by the factor that the first
 * ran(`unit`) was scaled by, or by none if that is 0. */
char *gcc_block_counts(const char *dump, unsigned unit);

/* Builds entered_once.c in each way, makes a profile from the middle of its run, and builds it
 * again. Fails unless GCC's last dump has the loop as hot. The profile is of branches, and then of
 * plain samples. */
void check_loop_stays_hot(const char *compiler);

/* Those of known_counts.c between ran(0) and ran(13), and after that. */
#define KNOWN_COUNTS_LOW "3:3 4:4 7:7 10:10 12:12 "
#define KNOWN_COUNTS_HIGH                                                                          \
    "17:17 19:19 20:20 21:21 25:25 33:33 36:36 75:75 90:90 96:96 98:98 100:100 160:160 "
#define KNOWN_COUNTS_OF_CPP "6:6 8:8 11:11 22:22 33:33 44:44 55:55 "
