/* SPDX-License-Identifier: MIT
 * Folded stacks, the input of FlameGraph: lines of "root;caller;leaf COUNT". */
#pragma once

#include "formats/formats.h"

/* The events of a file with two weights on each line. */
#define FOLDED_BEFORE "before"
#define FOLDED_AFTER "after"

/* The writer starts with this comment if names end in numbers, which could pass for weights. */
#define FOLDED_ONE_COLUMN "# Each line has one weight."

/* Writes one line for each distinct stack, sorted bytewise. Marks that were read are kept. */
bool folded_write(const struct write_request *request, struct output *out, whet_error *err);

/* The number that ends `text` after a blank, in any spelling: 12, -3, 1,024 or 1.5e+3. Empty if
 * there is none. */
whet_bytes folded_final_number(whet_bytes text);

/* How much the text before a line's number looks like a stack. Logs, tables and files under /proc
 * also have lines that end in a number, and must not be taken for folded stacks. */
enum folded_form {
    FOLDED_CALLS, /* Frames with semicolons between them. */
    FOLDED_NAME,  /* One frame. */
    FOLDED_LABEL, /* A path or plain words: rare as a frame, and usual in a list. */
    FOLDED_OTHER, /* More like a sentence, a row of a table, a setting or a line of a log. */
    FOLDED_FORMS,
};

/* Classifies a line without a semicolon. */
enum folded_form folded_form_of_name(whet_bytes name);

/* Classifies a line with a semicolon, by its first and last frames. */
enum folded_form folded_form_of_calls(whet_bytes root, whet_bytes leaf);

/* Whether the text before a number is a title or a label, such as "Total:". */
bool folded_is_heading(whet_bytes name);

/* Whether a file is folded stacks, given its lines of each form and those without a weight. */
bool folded_is_plausible(const double lines[FOLDED_FORMS], double dropped);
