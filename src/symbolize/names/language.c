/* SPDX-License-Identifier: MIT
 * The table of languages. */
#include "symbolize/names/language.h"

static const struct {
    const char *name, *module;
} languages[LANGUAGE_COUNT] = {
    [LANGUAGE_NATIVE] = {"native", NULL},
    [LANGUAGE_KERNEL] = {"kernel", NULL},
    [LANGUAGE_GO] = {"go", NULL},
    [LANGUAGE_GENERATED] = {"jit", "[jit]"},
    [LANGUAGE_PYTHON] = {"python", "[python]"},
    [LANGUAGE_JAVA] = {"java", "[java]"},
    [LANGUAGE_JAVASCRIPT] = {"javascript", "[javascript]"},
};

const char *language_name(enum language language)
{
    return languages[language].name;
}

const char *language_module(enum language language)
{
    return languages[language].module;
}

enum language language_of_module(whet_bytes path)
{
    if (!bytes_starts_with(path, "["))
        return LANGUAGE_NATIVE;
    for (enum language language = LANGUAGE_GENERATED; language < LANGUAGE_COUNT; language++)
        if (bytes_is(path, languages[language].module))
            return language;
    return LANGUAGE_NATIVE;
}
