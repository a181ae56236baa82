/* SPDX-License-Identifier: MIT
 * Every branch that a program takes in main(), found by single-stepping. */
#pragma once

#include "support/support.h"

/* Writes the same branches twice: to PROGRAM.script as perf script would print one sample, and to
 * PROGRAM.traces for `perf2bolt --pa`. Every fifth counts as mispredicted. */
void write_exact_branches(const char *program);

/* known_counts.c and its companion, or known_counts.cpp for a compiler of C++. */
const char *known_counts_sources(const char *compiler);

/* Builds those with -O2 and the flags in `compiler`, and writes the branches. */
void trace_known_counts(const char *program, const char *compiler);
