/* SPDX-License-Identifier: MIT
 * Splits and joins the text of a function's name. "ns::flush(int) [log.c#2]@libz.so" is the short
 * name "ns::flush" with all four suffixes. namesakes.h says when a name gets a suffix. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* Suffixes, in their order in a name. Each is added only where the earlier ones are not enough. */
enum name_suffix {
    SUFFIX_ARGUMENTS, /* With the parentheses and qualifiers: "(int) const". */
    SUFFIX_FILE,
    SUFFIX_SERIAL, /* A number or hash, for functions of one file. */
    SUFFIX_MODULE,
    SUFFIX_COUNT,
};

struct name_text {
    whet_bytes short_name;
    whet_bytes suffixes[SUFFIX_COUNT];
    bool is_plt; /* "@plt" follows the arguments. */
};

/* Splits off the suffixes. name_text_join() of the result gives `name` again. */
struct name_text name_text_split(whet_bytes name);

/* Appends the short name, and the suffixes before `end`. */
bool name_text_join(const struct name_text *name, enum name_suffix end, byte_buffer *out,
                    whet_error *err);

/* Removes a final argument list with its qualifiers, but no other parentheses. */
whet_bytes name_without_arguments(whet_bytes name);

/* Whether a path looks like a header's: "a.h", "a.hpp" or "/usr/include/c++/vector". */
bool name_is_of_header(whet_bytes path);

/* Whether a path looks like that of a C or C++ source file: "a.c", "a.cc" or "a.cpp". */
bool name_is_of_c_family(whet_bytes path);
