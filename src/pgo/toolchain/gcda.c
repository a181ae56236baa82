/* SPDX-License-Identifier: MIT
 * Lets GCC find an instrumented profile from a checkout at another path.
 *
 * GCC names each .gcda file by the absolute path of its object (coverage_init() in
 * gcc/coverage.cc). If the object was named by a relative path, "#" stands for "/" and "^" for
 * "..". No flag makes these names relative without naming the checkout. So a script that wraps the
 * compiler finds the file, and offers it under the name that the compiler will look for. Where such
 * a name would be too long for a file system, the script makes the object's path absolute. */
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file_list.h"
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
    "if [ \"${path#/}\" = \"$path\" ] && [ $((${#PWD} + ${#path})) -gt 230 ]; then\n"
    "    set -- \"$@\" -dumpdir \"$PWD/$folder\"\n"
    "    path=$PWD/$path\n"
    "fi\n"
    "case $path in\n"
    "/*) name_of() { printf %s \"$1\"; } ;;\n"
    "*)\n"
    "    path=$PWD/$path\n"
    "    name_of() { printf %s \"$1\" | sed 's|/\\.\\./|/^/|g; s|/\\.\\./|/^/|g; s|/|#|g'; } ;;\n"
    "esac\n";

/* Each object of training has notes, whether or not it ran. The one whose path has the longest end
 * in common with this object's is the same, if that end is all of its path within the checkout, or
 * at least has a folder, as where only the build folder's name differs. A tie is no match.
 *
 * The folder of counts is offered through a descriptor, since GCC's debug info records its path. */
static const char locator[] =
    "profile=$(cd \"$(dirname \"$0\")\" && pwd)\n"
    "[ ! -f \"$profile/$(name_of \"$path\")\" ] || exec \"$@\"\n"
    "export trained_in trained_in_link\n"
    "found=$(cd \"$profile\" && find . -name '*.gcno' | wanted=${path%da}no awk '\n"
    "    function parts(path, out) {\n"
    "        gsub(\"#\", \"/\", path); gsub(\"/\\\\^/\", \"/../\", path); sub(\"^\\\\./+\", \"/\", "
    "path)\n"
    "        return split(path, out, \"/\")\n"
    "    }\n"
    "    BEGIN { w = parts(ENVIRON[\"wanted\"], wanted)\n"
    "        real = parts(ENVIRON[\"trained_in\"], root); link = "
    "parts(ENVIRON[\"trained_in_link\"], root) }\n"
    "    { n = parts($0, known)\n"
    "      for (same = 0; same < n && same < w && known[n - same] == wanted[w - same];) same++\n"
    "      whole = same > 0 && (same >= n - real || same >= n - link)\n"
    "      score = whole || same > 1 ? 2 * same + whole : 0\n"
    "      if (score > best) { best = score; name = $0 } else if (score == best) name = \"\" }\n"
    "    END { print name }')\n"
    "counts=$profile/${found%no}da\n"
    "[ -f \"$counts\" ] || exec \"$@\"\n"
    "offer=$(mktemp -d) || exit\n"
    "trap 'rm -rf \"$offer\"' EXIT\n"
    "trap 'exit 1' HUP INT TERM\n"
    "link=$offer/$(name_of \"$path\")\n"
    "mkdir -p \"${link%/*}\" && ln -s \"$counts\" \"$link\" &&\n"
    "    \"$@\" -fprofile-use=/proc/self/fd/8 8<\"$offer\"\n";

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
    if (!file_list_under(graphs, "", &files, err))
        return false;
    bool has_counts = false;
    for (size_t i = 0; i < files.paths.count; i++) {
        whet_bytes name = bytes_of(files.paths.data[i] + strlen(graphs));
        const char *kept = steps_text(steps, "%s%.*s", profile, BYTES(name));
        has_counts |= bytes_ends_with(name, ".gcda");
        if (!bytes_ends_with(name, ".gcda") && !bytes_ends_with(name, ".gcno"))
            continue;
        tree_make_parents(kept);
        if (rename(files.paths.data[i], kept) != 0)
            return error_system(err, "cannot write %s", kept);
    }
    return has_counts ? write_locator(steps, profile, err)
                      : error_set(err, WHET_NOT_FOUND, "there are no counts");
}
