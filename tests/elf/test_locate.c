/* SPDX-License-Identifier: MIT
 * Finding binaries and debug files, and sharing the build-id cache with perf. */
#include "elf/search/cache.h"
#include "support/elf_tools.h"

static const struct elf_fingerprint no_fingerprint;

static const char *here(const char *name)
{
    return sh("printf %%s \"$PWD/%s\"", name);
}

static const char *original(void)
{
    return named_functions("original", "gcc -g -O2");
}

static const char *rebuilt(void)
{
    return named_functions("rebuilt", "gcc -g -O1");
}

/* The path of the file, or why there is none. */
static const char *outcome_of(const struct elf_found *found)
{
    const char *result = text("%s", found->elf ? found->elf->path : found->why.message);
    elf_close(found->elf);
    return result;
}

static const char *find_binary(struct elf_search search, const char *path, struct build_id id)
{
    whet_error err;
    struct elf_found found = {0};
    CHECK_OK(elf_find_binary(&search, path, build_id_bytes(&id), &found, &err));
    return outcome_of(&found);
}

static const char *find_debug_file(struct elf_search search, const char *path)
{
    whet_error err;
    struct elf_found binary = {0}, found = {0};
    CHECK_OK(elf_find_binary(&search, path, (whet_bytes){0}, &binary, &err));
    CHECK(binary.elf);
    CHECK_OK(elf_find_debug_file(&search, binary.elf, path, &found, &err));
    elf_close(binary.elf);
    return outcome_of(&found);
}

static void save(const char *cache_dir, const char *path)
{
    whet_error err;
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    struct elf_fingerprint fingerprint = elf_fingerprint_of(elf);
    CHECK_OK(elf_cache_add_binary(cache_dir, elf, &fingerprint, path, &err));
    elf_close(elf);
}

/* The recorded path may now name another file, whose symbols would be plausible and wrong. */
TEST(a_rebuilt_binary_is_refused_and_its_saved_copy_used)
{
    const struct elf_search search = {.cache_dir = "cache"};
    struct build_id id = readelf_build_id(original());
    const char *path = here("app");
    sh("cp original app");
    assert_string_equal(find_binary(search, path, id), path);
    save("cache", path);
    sh("cp %s app", rebuilt()); /* In place, as a hard link would show. */
    CHECK_CONTAINS(find_binary((struct elf_search){0}, path, id), "app: rebuilt or replaced");
    sh("cmp original '%s'", find_binary(search, path, id));
    sh("rm app");
    sh("cmp original '%s'", find_binary(search, path, id));
    CHECK_CONTAINS(find_binary((struct elf_search){0}, path, id), "app: No such file");
}

TEST(a_binary_stripped_since_it_was_saved_keeps_its_debug_info)
{
    const struct elf_search search = {.cache_dir = "unstripped"};
    save("unstripped", here(original()));
    CHECK_CONTAINS(find_debug_file(search, "original"), "no debug file matches");
    sh("strip original -o installed");
    save("unstripped", here("installed"));
    sh("cmp original '%s'", find_debug_file(search, "installed"));
}

TEST(a_deleted_path_is_followed_only_with_a_build_id)
{
    struct build_id id = readelf_build_id(original());
    const struct elf_search search = {0};
    assert_string_equal(find_binary(search, "original (deleted)", id), "original");
    CHECK_CONTAINS(find_binary(search, "original (deleted)", (struct build_id){0}), "No such file");
}

TEST(a_container_has_its_own_binaries_and_debug_links)
{
    sh("mkdir -p root/bin root/usr/lib/debug/bin && "
       "objcopy --only-keep-debug %s root/usr/lib/debug/bin/sh.dbg && "
       "objcopy -S --add-gnu-debuglink=root/usr/lib/debug/bin/sh.dbg original root/bin/sh",
       original());
    const struct elf_search search = {.symfs = "root"};
    assert_string_equal(find_binary(search, "/bin/sh", readelf_build_id("original")),
                        "root/bin/sh");
    CHECK_CONTAINS(find_debug_file(search, "/bin/sh"), "root/usr/lib/debug/");
}

TEST(a_short_id_padded_by_the_recording_is_found)
{
    const char *path = here(named_functions("md5", "gcc -Wl,--build-id=md5"));
    struct build_id id = readelf_build_id(path);
    assert_int_equal(id.size, 16);
    id.size = 20;
    const struct elf_search search = {.cache_dir = "short"};
    assert_string_equal(find_binary(search, path, id), path);
    save("short", path);
    sh("cmp md5 '%s'", find_binary(search, "/gone", id));
}

/* The checksum's place depends on the name's length, and the named file is often not installed. */
TEST(debug_links_of_each_length_are_checked_by_checksum)
{
    const struct elf_search search = {0};
    named_functions("anonymous", "gcc -g -Wl,--build-id=none");
    for (int length = 1; length <= 4; length++) {
        const char *name = text("%.*s.debug", length, "abcd");
        sh("objcopy --only-keep-debug anonymous %s && "
           "objcopy -S --add-gnu-debuglink=%s anonymous linked",
           name, name);
        assert_string_equal(find_debug_file(search, "linked"), name);
        sh("echo >>%s", name);
        CHECK_CONTAINS(find_debug_file(search, "linked"), "no debug file matches");
        sh("rm %s", name);
        CHECK_CONTAINS(find_debug_file(search, "linked"), "no debug file matches");
    }
}

TEST(debug_files_are_found_in_each_place)
{
    struct build_id id = readelf_build_id(original());
    const char *digits = text("%s", build_id_format(build_id_bytes(&id)).digits);
    /* The link has the binary's own name, and the binary keeps its symbols. */
    sh("mkdir bin parts && objcopy --only-keep-debug original parts/tool && "
       "objcopy --only-keep-debug %s parts/other && "
       "objcopy -g --add-gnu-debuglink=parts/tool original bin/tool",
       rebuilt());
    const char *const places[] = {
        "bin/.debug/tool",
        "symbols/tool",
        text("symbols%s", here("bin/tool")),
        text("symbols/.build-id/%.2s/%s.debug", digits, digits + 2),
    };
    const struct elf_search search = {.debug_dir = "symbols"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        sh("install -D parts/other '%s'", places[i]);
        CHECK_CONTAINS(find_debug_file(search, here("bin/tool")), "no debug file matches");
        sh("install parts/tool '%s'", places[i]);
        sh("test '%s' -ef '%s'", places[i], find_debug_file(search, here("bin/tool")));
        sh("rm '%s'", places[i]);
    }
    CHECK_CONTAINS(find_debug_file(search, "/lib/x86_64-linux-gnu/libc.so.6"),
                   "/usr/lib/debug/.build-id/");

    whet_error err;
    struct elf *debug_file = elf_open("parts/tool", &err);
    struct elf *binary = elf_open("bin/tool", &err);
    CHECK_OK(debug_file && binary &&
             elf_cache_add_debug_file("saved", debug_file, binary, "/bin/tool", &err));
    elf_close(binary);
    elf_close(debug_file);
    sh("cmp parts/tool '%s'",
       find_debug_file((struct elf_search){.cache_dir = "saved"}, "bin/tool"));
}

TEST(perf_reports_from_our_cache)
{
    sh("cp %s hot && perf record -N -e cpu-clock:u -o hot.data ./hot 50000000", original());
    save(here(".debug"), here("hot"));
    CHECK_CONTAINS(sh("perf buildid-cache --list"), here("hot"));
    sh("rm hot");
    CHECK_CONTAINS(sh("perf report -i hot.data --stdio"), "static_spin");

    sh("rm -r .debug");
    CHECK_LACKS(sh("perf report -i hot.data --stdio"), "static_spin");
}

TEST(perfs_cache_is_read_and_its_hard_links_replaced)
{
    const struct elf_search search = {.cache_dir = here("theirs")};
    struct build_id id = readelf_build_id(original());
    sh("cp original shared && perf --buildid-dir %s buildid-cache --add shared", search.cache_dir);
    sh("cmp original '%s'", find_binary(search, "/gone", id));
    save(search.cache_dir, here("shared"));
    sh("cp %s shared", rebuilt());
    sh("cmp original '%s'", find_binary(search, "/gone", id));
}

TEST(a_path_cannot_lead_out_of_the_cache)
{
    whet_error err;
    struct elf *elf = elf_open(original(), &err);
    CHECK_OK(elf);
    CHECK(!elf_cache_add_binary("inner/cache", elf, &no_fingerprint, "/../escaped", &err));
    sh("test ! -e inner/escaped");
    elf_close(elf);
}

TEST(the_vdso_is_ours_only_if_its_id_is)
{
    whet_error err;
    struct elf *vdso = elf_open_own_vdso(&err);
    CHECK_OK(vdso && elf_cache_add_binary("vdsos", vdso, &no_fingerprint, "[vdso]", &err));
    elf_close(vdso);
    const char *saved = sh("printf %%s vdsos/.build-id/*/*/vdso");
    CHECK_CONTAINS(sh("nm -D %s", saved), "__vdso_clock_gettime");
    const struct elf_search search = {.cache_dir = "vdsos"};
    struct build_id id = readelf_build_id(saved), other = readelf_build_id(original());
    assert_string_equal(find_binary(search, "[vdso]", id), "[vdso]");
    assert_string_equal(find_binary(search, "[vdso]", (struct build_id){0}), "[vdso]");
    CHECK_CONTAINS(find_binary(search, "[vdso]", other), "another kernel");

    struct elf *foreign = elf_open("original", &err);
    CHECK_OK(foreign && elf_cache_add_binary("vdsos", foreign, &no_fingerprint, "[vdso]", &err));
    elf_close(foreign);
    sh("cmp original '%s'", find_binary(search, "[vdso]", other));
}

TEST(a_chain_of_searches_keeps_the_first_file_found)
{
    const struct elf_search search = {0};
    const whet_bytes no_id = {0};
    whet_error err;
    struct elf_found found = {0};
    CHECK_OK(elf_find_binary(&search, "nowhere", no_id, &found, &err) &&
             elf_find_binary(&search, original(), no_id, &found, &err) &&
             elf_find_binary(&search, rebuilt(), no_id, &found, &err) &&
             elf_find_debug_file_by_id(&search, bytes_of("unknown"), &found, &err));
    assert_string_equal(outcome_of(&found), original());
}
