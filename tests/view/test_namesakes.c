/* SPDX-License-Identifier: MIT
 * Every view and export tells the same functions apart, and joins the same pieces. The inputs are
 * text, so the weights are known. */
#include "support/support.h"

/* `stack` is "name (module)" for each frame, innermost first, with ";" between. */
static void add_sample(const char *file, unsigned weight, const char *stack)
{
    sh("{ echo 'app 1 1.0: %u cpu-clock:'; echo '%s' | tr ';' '\\n' | sed 's/^/\\t10 /'; echo; } "
       ">>%s",
       weight, stack, file);
}

static char *changes(const char *files)
{
    return sh("whet diff --json %s | jq -r '.rows[] | select(.self.before + .self.after > 0) | "
              "\"\\(.function) \\(.self.before) \\(.self.after)\"' | LC_ALL=C sort",
              files);
}

static char *folded(const char *arguments)
{
    return sh("whet convert --to folded %s", arguments);
}

TEST(clones_and_parts_are_their_function)
{
    const char *const suffixes[] = {".cold",
                                    ".cold.1",
                                    ".warm",
                                    ".part.0",
                                    ".isra.0",
                                    ".constprop.3",
                                    ".lto_priv.0",
                                    ".localalias",
                                    ".specialized.1",
                                    ".llvm.18446744073709551616",
                                    ".__uniq.123456789012345678901234567890",
                                    ".__part.2",
                                    " [clone .cold]",
                                    " (.part.0)"};
    uint64_t seed = 4;
    const char *lines = "";
    for (size_t i = 0; i < 200; i++) {
        const char *name = text("sum%s", suffixes[i % COUNT_OF(suffixes)]);
        for (uint64_t more = random_below(&seed, 3); more > 0 && !strchr(name, ' '); more--)
            name = text("%s%s", name, suffixes[random_below(&seed, COUNT_OF(suffixes) - 2)]);
        lines = text("%smain;%s 1\n", lines, name);
    }
    write_file("clones", bytes_of(lines));
    assert_string_equal(folded("clones"), "main;sum 200\n");

    add_sample("script", 1, "put(int) [clone .part.0] [clone .cold] (/app);put(int) (/app)");
    add_sample("script", 2, "_Z3puti.isra.0 (/app)");
    add_sample("script", 4, "fault.constprop.0 ([kernel.kallsyms]);put(int) (/app)");
    assert_string_equal(folded("--annotate script"), "put 3\nput;fault_[k] 4\n");
}

TEST(gos_assembly_functions_are_named_as_in_its_own_profiles)
{
    add_sample("go", 1, "runtime.futex.abi0 (/app);main.main (/app);runtime.goexit.abi0 (/app)");
    assert_string_equal(folded("go"), "runtime.goexit;main.main;runtime.futex 1\n");
}

TEST(names_that_only_look_like_clones_stay)
{
    const char *lines = "Cache.get;Cache.warm 1\n"
                        "main.main;main.cold 1\n"
                        "main.main;main.part.func1 1\n"
                        "main.main;net/http.cold 1\n"
                        "run;work._omp_fn.0 1\n"
                        "run;work.partial 1\n";
    write_file("others", bytes_of(lines));
    assert_string_equal(folded("others"), lines);
}

TEST(a_part_that_its_function_calls_is_no_recursion)
{
    write_file("parts", bytes_of("main;walk;walk.part.0;walk;walk.part.0 1\n"
                                 "main;walk;walk.constprop.0 2\n"
                                 "main;walk.part.0;walk.part.0 4\n"
                                 "main;walk;walk.part.0;leaf 8\n"
                                 "main;other;walk.part.0 16\n"));
    assert_string_equal(folded("parts"),
                        "main;other;walk 16\nmain;walk;leaf 8\nmain;walk;walk 7\n");
    add_sample("inlined", 1, "walk.part.0 (/app);walk (inlined);main (/app)");
    add_sample("inlined", 2, "_ZN4NodeD2Ev (/app);_ZN4NodeD0Ev (/app);_ZN4NodeD2Ev (/app)");
    assert_string_equal(folded("inlined"), "Node::~Node;Node::~Node 2\nmain;walk 1\n");
}

TEST(overloads_differ_in_every_view_and_survive_each_export)
{
    add_sample("both", 10, "io::put(int) (/app);small() (/app)");
    add_sample("both", 1, "_ZN2io3putEl (/app);large() (/app)");
    const char *expected = "large;io::put(long) 1\nsmall;io::put(int) 10\n";
    assert_string_equal(folded("both"), expected);
    assert_string_equal(sh("whet convert both --to pprof | whet convert - --to folded"), expected);
    CHECK_CONTAINS(sh("whet convert both --to speedscope"), "\"io::put(long)\"");
    CHECK_CONTAINS(sh("whet flame both --to svg"), "io::put(long)");
    assert_string_equal(folded("both --focus '^io::put$'"), expected);
    assert_string_equal(folded("both --ignore 'put.int'"), "large;io::put(long) 1\n");
    CHECK_CONTAINS(sh("whet report both --callers 'put(long)'"), " large\n");
    CHECK_CONTAINS(attempt("whet report both --callers put").err,
                   "choose one: 'io::put(int)', 'io::put(long)'");

    add_sample("long", 10, "io::put(long) (/app);large() (/app)");
    add_sample("int", 10, "io::put(int) (/app);small() (/app)");
    assert_string_equal(changes("int long"), "io::put(int) 10 0\nio::put(long) 0 10\n");
    assert_string_equal(folded("int long"), "large;io::put(long) 10\nsmall;io::put(int) 10\n");
    sh("whet convert both --to folded -o both.folded");
    assert_string_equal(changes("both.folded long"), "io::put(int) 10 0\nio::put(long) 1 10\n");
}

TEST(a_side_that_cannot_tell_functions_apart_is_compared_with_their_sum)
{
    write_file("old", bytes_of("put 11\nflush 5\n"));
    write_file("new", bytes_of("put(int) 10\nput(long) 1\nflush [a.c] 2\nflush [b.c] 3\n"));
    assert_string_equal(changes("old new"), "flush 5 5\nput 11 11\n");
    write_file("old", bytes_of("app::run::h0123456789abcdef 7\n"));
    write_file("new", bytes_of("app::run::hfedcba9876543210 7\n"));
    assert_string_equal(changes("old new"), "app::run 7 7\n");
}

TEST(modules_are_told_apart_and_followed_through_renames)
{
    const char *const sides[][4] = {{"before", "/old/app", "libzip.so.1.2", "libtar-1.0.so"},
                                    {"after", "/new/renamed", "libzip.so.1.3", "libtar-2.0.so"}};
    for (unsigned i = 0; i < 2; i++) {
        const char *const *side = sides[i], *main = text("main (%s)", side[1]);
        add_sample(side[0], i ? 1 : 10, text("work (/lib/%s);%s", side[2], main));
        add_sample(side[0], i ? 10 : 1, text("work (/lib/%s);%s", side[3], main));
        add_sample(side[0], 3, text("work (%s);%s", side[1], main));
        add_sample(side[0], 4, text("size (inlined);read (%s)", side[1]));
        add_sample(side[0], 5, text("size (inlined);unzip (/lib/%s)", side[2]));
        add_sample(side[0], 6, text("read ([kernel.kallsyms]);%s", main));
    }
    const char *expected = "read@kernel 6 6\nsize 9 9\nwork@app 3 3\nwork@libtar-1.0.so 1 10\n"
                           "work@libzip.so 10 1\n";
    assert_string_equal(changes("before after"), expected);
    assert_string_equal(folded("before"),
                        "main;read@kernel 6\nmain;work@app 3\nmain;work@libtar-1.0.so 1\n"
                        "main;work@libzip.so 10\nread;size 4\nunzip;size 5\n");
    sh("for side in before after; do whet convert $side --to folded -o $side.folded; done");
    assert_string_equal(changes("before.folded after.folded"), expected);
    assert_string_equal(changes("before after.folded"), expected);
    assert_string_equal(sh("whet report before --json --callers work@libzip.so | "
                           "jq -r '.callee | \"\\(.function) \\(.module) \\(.self)\"'"),
                        "work /lib/libzip.so.1.2 10\n");
    assert_string_equal(folded("before --focus 'work@libzip'"), "main;work@libzip.so 10\n");
}

TEST(a_function_of_a_header_is_one_in_all_modules)
{
    write_file("lines", bytes_of("app 1 1.0: 1 cpu-clock:\n\t10 size (/app)\n  list.h:3\n\n"
                                 "app 1 1.0: 2 cpu-clock:\n\t10 size (/lib.so)\n  list.h:3\n\n"
                                 "app 1 1.0: 4 cpu-clock:\n\t10 get (/app)\n  list.h:9\n\n"
                                 "app 1 1.0: 8 cpu-clock:\n\t10 get (/lib.so)\n  map.c:9\n\n"));
    assert_string_equal(folded("lines"), "get@app 4\nget@lib.so 8\nsize 3\n");
}

TEST(statics_in_pprof_differ_by_their_files)
{
    write_file("lines", bytes_of("app 1 1.0: 1 cpu-clock:\n\t10 flush (/app)\n  /src/a.c:3\n\n"
                                 "app 1 1.0: 2 cpu-clock:\n\t20 flush (/app)\n  /src/b.c:3\n\n"));
    sh("whet convert lines --to pprof -o lines.pb");
    assert_string_equal(folded("lines.pb"), "flush [a.c] 1\nflush [b.c] 2\n");
}

/* The weights are whatever was sampled, but they are the same on both sides. */
TEST(a_recording_equals_its_exports)
{
    write_file("spin.h",
               bytes_of("#define SPIN for (volatile long i = 0; i < 30000000; i = i + 1) {}\n"));
    sh("for name in a b; do echo '#include \"spin.h\"' >$name.c; "
       "echo \"static void flush(void) { SPIN } void $name(void) { flush(); }\" >>$name.c; done; "
       "echo '#include \"spin.h\"' >main.c; "
       "echo 'void a(void), b(void); void flush(void) { SPIN } int main() { a(), b(), flush(); }' "
       ">>main.c; gcc -g main.c a.c b.c -o app; whet record -F 9999 -- ./app");
    char *expected = folded("perf.data");
    CHECK_CONTAINS(expected, ";main;flush ");
    CHECK_CONTAINS(expected, ";a;flush [a.c] ");
    const char *const formats[] = {"folded", "pprof", "perf-script"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        sh("whet convert --to %s -o export", formats[i]);
        assert_string_equal(folded("export --focus flush"), folded("perf.data --focus flush"));
        assert_string_equal(sh("whet diff --json perf.data export | "
                               "jq -c '[.rows[] | select(.total.before != .total.after)]'"),
                            "[]\n");
    }
}

TEST(plugins_of_one_name_differ_by_their_folders)
{
    add_sample("plugins", 1, "init (/opt/app/a/plugin.so)");
    add_sample("plugins", 2, "init (/opt/app/b/plugin.so)");
    assert_string_equal(folded("plugins"), "init@a/plugin.so 1\ninit@b/plugin.so 2\n");
    add_sample("first", 1, "main (/build1/app)");
    add_sample("second", 2, "main (/build2/app)");
    assert_string_equal(folded("first second"), "main 3\n");
}
