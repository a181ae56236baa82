/* SPDX-License-Identifier: MIT
 * The two sides have the same names, so that their messages can be compared too. */
#include "support/dropins.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void link_dropins(void)
{
    if (access("ours", F_OK) == 0)
        return;
    sh("mkdir ours model && for tool in addr2line llvm-{addr2line,symbolizer}-22; do"
       "  ln -s \"$(command -v whet)\" ours/${tool%%-22} &&"
       "  ln -s \"$(command -v $tool)\" model/${tool%%-22} || exit; done");
}

void build_subject(const char *output, const char *compiler)
{
    if (access(output, F_OK) != 0)
        sh("mkdir -p src && cp $FIXTURES/symbolize_subject.cpp src/shop.cpp &&"
           "%s src/shop.cpp -o '%s'",
           compiler, output);
}

void list_subject_addresses(const char *binary, const char *list)
{
    sh("nm -S '%s' | grep -E ' (main|ring|choose|_ZNK4shop.*)$' | while read -r start size _; do"
       "  printf '%%#x\\n' $(seq $((0x$start)) $((0x$start + 0x$size - 1))); done > %s",
       binary, list);
}

char *check_as_model(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *command = format_list(format, args);
    va_end(args);
    link_dropins();
    struct outcome ours = attempt("PATH=$HOME/ours:$PATH; %s", command);
    struct outcome model = attempt("PATH=$HOME/model:$PATH; %s", command);
    const char *got = text("%s\nstatus %d\n%s", ours.out, ours.status, ours.err);
    const char *want = text("%s\nstatus %d\n%s", model.out, model.status, model.err);
    if (strcmp(got, want) != 0) {
        write_file("ours.txt", bytes_of(got));
        write_file("model.txt", bytes_of(want));
        FAIL("%s\n%s", command, attempt("diff ours.txt model.txt | head -n 12").out);
    }
    return ours.out;
}
