/* SPDX-License-Identifier: MIT
 * Lets GCC find an instrumented profile from a checkout at another path.
 *
 * GCC names each .gcda file by the absolute path of its object (coverage_init() in
 * gcc/coverage.cc). If the object was named by a relative path, "#" stands for "/" and "^" for
 * "..". No flag makes these names relative without naming the checkout. So a script that wraps the
 * compiler finds the file, and offers it under the name that the compiler will look for. */
#include <stdio.h>
#include <unistd.h>

#include "base/file_list.h"
#include "base/scan.h"
#include "pgo/files/tree.h"
#include "pgo/toolchain/toolchain.h"

const char gcda_naming[] =
    "last='' folder='' base='' extension=''\n"
    "for word; do\n"
    "    case $last in\n"
    "    -dumpdir) folder=$word ;; -dumpbase) base=$word ;; -dumpbase-ext) extension=$word ;;\n"
    "    esac\n"
    "    last=$word\n"
    "done\n"
    "path=$folder${base%\"$extension\"}.gcda\n"
    "case $path in\n"
    "/*) name_of() { printf %s \"$1\"; } ;;\n"
    "*)\n"
    "    path=$PWD/$path\n"
    "    name_of() { printf %s \"$1\" | sed 's|/\\.\\./|/^/|g; s|/\\.\\./|/^/|g; s|/|#|g'; } ;;\n"
    "esac\n";

/* The folder is offered through a descriptor, since GCC's debug info records its path. */
static const char locator[] =
    "case $path in \"$trained_in\"/* | \"$trained_in_link\"/*) exec \"$@\" ;; esac\n"
    "profile=$(cd \"$(dirname \"$0\")\" && pwd) rest=$path\n"
    "# The longest end of the object's path that training knew is its place in the checkout.\n"
    "while [ \"$rest\" != \"${rest#*/}\" ]; do\n"
    "    rest=${rest#*/}\n"
    "    for root in \"$trained_in\" \"$trained_in_link\"; do\n"
    "        counts=$profile/$(name_of \"$root/$rest\")\n"
    "        [ -f \"$counts\" ] || continue\n"
    "        offer=$(mktemp -d) || exit\n"
    "        trap 'rm -rf \"$offer\"' EXIT\n"
    "        trap 'exit 1' HUP INT TERM\n"
    "        link=$offer/$(name_of \"$path\")\n"
    "        mkdir -p \"${link%/*}\" && ln -s \"$counts\" \"$link\" &&\n"
    "            \"$@\" -fprofile-use=/proc/self/fd/8 -Wno-error=coverage-mismatch 8<\"$offer\"\n"
    "        exit\n"
    "    done\n"
    "done\n"
    "exec \"$@\"\n";

/* GCC takes the current folder from $PWD, which may spell it with a symbolic link. */
static bool write_locator(struct steps *steps, const char *profile, whet_error *err)
{
    char real[PATH_MAX];
    AUTO_FREE char *linked = get_current_dir_name();
    if (!linked || !getcwd(real, sizeof real))
        return error_system(err, "cannot name the current folder");
    const char *script = steps_text(
        steps,
        "# Runs GCC's compiler with the counts that its object had in training, wherever the "
        "checkout is now.\ntrained_in=%s\ntrained_in_link=%s\n"
        "case ${1##*/} in cc1 | cc1plus | f951) ;; *) exec \"$@\" ;; esac\n%s%s",
        steps_quote(steps, real), steps_quote(steps, linked), gcda_naming, locator);
    const char *within = profile + strlen(steps->folder) + 1;
    return steps_write(steps, steps_text(steps, "%s/" GCDA_LOCATOR, within), script, err);
}

bool gcda_collect(struct steps *steps, const char *profile, whet_error *err)
{
    const char *graphs = steps_path(steps, TOOLCHAIN_GRAPHS);
    CLEANUP(file_list_free) struct file_list files = {0};
    if (!file_list_under(graphs, ".gcda", &files, err))
        return false;
    for (size_t i = 0; i < files.paths.count; i++) {
        whet_bytes name = bytes_of(files.paths.data[i] + strlen(graphs));
        text_cut_suffix(&name, "da");
        const char *counts = steps_text(steps, "%s%.*sda", profile, BYTES(name));
        tree_make_parents(counts);
        if (rename(files.paths.data[i], counts) != 0)
            return error_system(err, "cannot write %s", counts);
        rename(steps_text(steps, "%s%.*sno", graphs, BYTES(name)),
               steps_text(steps, "%s%.*sno", profile, BYTES(name)));
    }
    return files.paths.count ? write_locator(steps, profile, err)
                             : error_set(err, WHET_NOT_FOUND, "there are no counts");
}
