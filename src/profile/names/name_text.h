/* SPDX-License-Identifier: MIT
 * The parts of a function's name as text: "stem(arguments) [file#serial]@module". */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* What may follow the stem, in order. Each is used only where those before it are not enough. */
enum name_part {
    NAME_ARGUMENTS, /* With the parentheses and qualifiers. */
    NAME_FILE,
    NAME_SERIAL,
    NAME_MODULE,
    NAME_PARTS,
};

struct name_text {
    whet_bytes stem;
    whet_bytes parts[NAME_PARTS];
    bool is_plt; /* "@plt" follows the arguments. */
};

/* Joining the result gives `name` again. */
struct name_text name_text_split(whet_bytes name);

/* Appends the stem, and the parts before `end`. */
bool name_text_join(const struct name_text *name, enum name_part end, byte_buffer *out,
                    whet_error *err);

/* Removes a final, balanced list with its qualifiers: names have parentheses in many other places.
 */
whet_bytes name_without_arguments(whet_bytes name);

/* Whether a source file's name is like those of headers: "a.h", "a.hpp" or "vector". */
bool name_is_of_header(whet_bytes path);

/* Likewise for "a.c", "a.cc" and "a.cpp". */
bool name_is_of_c_family(whet_bytes path);
