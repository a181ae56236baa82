/* SPDX-License-Identifier: MIT
 * The versions of runtimes that Debian 12 lacks. $WHET_RUNTIMES has a folder for each, as
 * scripts/install-runtimes makes them. */
#include "support/runtimes.h"

static const char *folder_of(const char *name)
{
    return text("%s/%s", needed_variable("WHET_RUNTIMES"), name);
}

TEST(each_python_has_its_frames_and_lines)
{
    static const char *const names[] = {"python-3.9",  "python-3.10", "python-3.12",
                                        "python-3.13", "python-3.14", "python-3.14t"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        check_known(text("whet record -q -- %s/bin/python known.py", folder_of(names[i])));
        check_python_lines();
    }
}

TEST(a_stripped_library_of_python_has_them)
{
    build_known();
    const char *home = folder_of("python-3.9");
    sh("strip -o libpython3.9.so.1.0 %s/lib/libpython3.9.so.1.0; "
       "echo 'int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, "
       "v); }' | "
       "gcc -xc - -xnone libpython3.9.so.1.0 -Wl,-rpath,$PWD -o embedding",
       home);
    check_known(text("PYTHONHOME=%s whet record -q --ptrace -F 999 -- ./embedding known.py", home));
}

TEST(each_jvm_has_its_frames)
{
    build_known();
    sh("javac --release 17 Known.java");
    static const char *const names[] = {"jdk-21", "jdk-25"}, *const flags[] = {"-Xmixed", "-Xint"};
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(flags); i++) {
        check_known(
            text("whet record -q -- %s/bin/java %s Known", folder_of(names[i / 2]), flags[i % 2]));
        CHECK_CONTAINS(sh("whet report --by line --limit 0 | grep Known.plain"),
                       text("Known.java:%d ", line_of("Known.java", "void plain()")));
        CHECK(i % 2 ||
              samples_matching(sh("whet convert --to folded --annotate"), "Known.middle_\\[i\\];"));
    }
}

TEST(the_newest_node_has_its_frames)
{
    check_known(text("whet record -q -- %s/bin/node known.js", folder_of("node-24")));
    sh("whet record -q --no-runtimes -- %s/bin/node --perf-prof known.js 400",
       folder_of("node-24"));
    CHECK_CONTAINS(sh("whet report --by line --limit 1"),
                   text("known.js:%d ", line_of("known.js", "Math.imul")));
}
