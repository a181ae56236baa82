/* SPDX-License-Identifier: MIT
 * Tells folded stacks from other text. A line is any text and then a number, which is also true of
 * logs, tables and files under /proc. So the text before the number must look like a stack. */
#pragma once

#include "base/bytes.h"

/* The number that ends `text` after a blank, in any spelling: 12, -3, 1,024 or 1.5e+3. Empty if
 * there is none. */
whet_bytes folded_final_number(whet_bytes text);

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

/* Whether lines of these forms, beside `dropped` lines without a weight, are folded stacks. */
bool folded_is_plausible(const double lines[FOLDED_FORMS], double dropped);
