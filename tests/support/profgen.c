/* SPDX-License-Identifier: MIT
 * Traces programs under qemu, and runs both converters. */
#include "support/profgen.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void trace_freestanding(const char *name, const char *architecture, const char *flags_and_sources)
{
    if (access(name, F_OK) == 0)
        return;
    sh("clang-22 --target=%s-linux-gnu -O2 -nostdlib -static -fuse-ld=lld -Wl,--build-id %s -o %s",
       architecture, flags_and_sources, name);
    const char *trace = text("python3 $FIXTURES/trace_branches.py %s ./%s", architecture, name);
    sh("%s >%s.txt && %s 16 >%s.16.txt", trace, name, trace, name);
}

void trace_known(const char *name, const char *architecture, const char *flags)
{
    trace_freestanding(name, architecture, text("%s $FIXTURES/feedback_known.c", flags));
}

void run_both_profgens(const char *binary, const char *script, const char *flags)
{
    const char *all = text("--binary=%s --perfscript %s -format=text %s", binary, script, flags);
    sh("ln -sf \"$(command -v whet)\" llvm-profgen && ./llvm-profgen %s -o ours.out && "
       "llvm-profgen-22 %s -o model.out",
       all, all);
}

void check_as_llvm_profgen(const char *binary, const char *script, const char *flags)
{
    run_both_profgens(binary, script, flags);
    struct outcome difference = attempt("test -s ours.out && diff model.out ours.out");
    if (difference.status != 0)
        FAIL("%s with %s:\n%.3000s", binary, flags, difference.out);
}

char *profgen_text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *arguments = format_list(format, args);
    va_end(args);
    return sh("whet profgen --to llvm-text %s", arguments);
}

double profile_similarity(const char *first, const char *second)
{
    return strtod(sh("llvm-profdata-22 overlap --sample %s %s | "
                     "sed -n 's/.*Whole program profile similarity: //p'",
                     first, second),
                  NULL);
}
