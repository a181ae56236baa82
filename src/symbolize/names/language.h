/* SPDX-License-Identifier: MIT
 * The languages that frames are told apart by. */
#pragma once

#include "base/bytes.h"

/* Recordings store these numbers. */
enum language {
    LANGUAGE_NATIVE, /* Whatever else was compiled ahead of time. */
    LANGUAGE_KERNEL,
    LANGUAGE_GO,
    /* The rest are of runtimes, and each has a module of its own. */
    LANGUAGE_GENERATED, /* Whatever else was compiled at run time. */
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_COUNT,
};

/* "python" */
const char *language_name(enum language language);

/* "[python]"; NULL unless the language is a runtime's. */
const char *language_module(enum language language);

/* The language whose module has this path, or else LANGUAGE_NATIVE. */
enum language language_of_module(whet_bytes path);
