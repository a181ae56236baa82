/* SPDX-License-Identifier: MIT
 * Names from kallsyms, vmlinux and perf-PID.map. */
#include <unistd.h>

#include "elf/search/cache.h"
#include "support/elf_tools.h"
#include "symbolize/module.h"

static const struct elf_search cached = {.cache_dir = "cache"};

static const char *join_names(const struct answer *answers, size_t count)
{
    const char *names = "";
    for (size_t i = 0; i < count; i++) {
        whet_bytes name = answer_function(&answers[i], 0);
        names = text("%s%.*s|", names, BYTES(name));
    }
    return names;
}

/* The names, each followed by a bar, and then why any are absent. */
static const char *kernel_names(const struct elf_search *search, whet_bytes id, const char *anchor,
                                uint64_t anchor_address, const uint64_t *addresses, size_t count)
{
    whet_error err;
    const struct recorded_kernel kernel = {
        .build_id = id, .anchor_name = bytes_of(anchor), .anchor = anchor_address};
    CLEANUP(module_lookup_free)
    struct module_lookup lookup = {.search = search, .addresses = addresses, .count = count};
    CHECK_OK(module_lookup_kernel(&lookup, &kernel, &err));
    return text("%s%s", join_names(lookup.answers, count), lookup.absent.message);
}

static whet_bytes cache_kallsyms(const char *id, const char *contents)
{
    char path[PATH_MAX];
    CHECK(elf_cache_path("cache", bytes_of(id), "kallsyms", path));
    sh("install -D /dev/null %s", path);
    write_file(path, bytes_of(contents));
    return bytes_of(id);
}

TEST(a_saved_kallsyms_is_moved_to_the_recorded_boot)
{
    whet_bytes id = cache_kallsyms("another kernel", "0000000000000000 A fixed_percpu_data\n"
                                                     "ffffffff81000000 T _text\n"
                                                     "ffffffff81000000 T startup_64\n"
                                                     "ffffffff81000100 t helper\n"
                                                     "ffffffff81000200 T _etext\n"
                                                     "ffffffffc0000100 t second\t[module]\n"
                                                     "ffffffffc0000000 t first\t[module]\n"
                                                     "ffffffffc0000200 d data\t[module]\n");
    const uint64_t same[] = {0xffffffff81000010, 0xffffffff810001ff, 0xffffffff81000200,
                             0xffffffffc0000010, 0xffffffffc0000110, 0xffffffffc0000210};
    assert_string_equal(kernel_names(&cached, id, "_text", 0xffffffff81000000, same, 6),
                        "startup_64|helper||first|second||");
    /* Modules were elsewhere in that boot. */
    const uint64_t moved[] = {0xffffffff81000010, 0xffffffff85000110, 0xffffffffc0000010,
                              0xffffffffc4000010};
    assert_string_equal(kernel_names(&cached, id, "_text", 0xffffffff85000000, moved, 4),
                        "|helper|||");
}

static uint64_t running_address(const char *name)
{
    return strtoull(sh("grep ' %s$' /proc/kallsyms", name), NULL, 16);
}

TEST(the_running_kernel_names_only_its_own_recordings)
{
    struct build_id running = build_id_of_running_kernel();
    whet_bytes id = build_id_bytes(&running);
    assert_string_equal(text("%s\n", build_id_format(id).digits), sh("perf buildid-list -k"));
    uint64_t base = running_address("_text"), address = running_address("vfs_read") + 1;
    whet_error err;
    char path[PATH_MAX];
    if (base == 0) { /* This user may not see the addresses. */
        CHECK_CONTAINS(kernel_names(&cached, id, "_text", 1, &address, 1), "kptr_restrict");
        CHECK_OK(elf_cache_add_kallsyms("cache", id, &err));
        CHECK(elf_cache_path("cache", id, "kallsyms", path) && access(path, F_OK) != 0);
        return;
    }
    assert_string_equal(kernel_names(&cached, id, "_text", base, &address, 1), "vfs_read|");
    CHECK_CONTAINS(kernel_names(&cached, bytes_of("other"), "_text", base, &address, 1),
                   "|kernel 6f74686572 is not the one running");
    CHECK_CONTAINS(kernel_names(&cached, (whet_bytes){0}, "_text", base, &address, 1),
                   "|the recording lacks the kernel's build id");

    CHECK(elf_cache_path("cache", id, "kallsyms", path));
    CHECK_OK(elf_cache_add_kallsyms("cache", id, &err));
    assert_string_equal(sh("stat -c %%a %s", path), "600\n");
    sh("sed -i 's/ vfs_read$/ from_the_copy/' %s", path);
    assert_string_equal(kernel_names(&cached, id, "_text", base, &address, 1), "from_the_copy|");
    /* perf saves a list whose addresses were hidden, too. */
    sh("sed -i 's/^[0-9a-f]*/0000000000000000/' %s", path);
    assert_string_equal(kernel_names(&cached, id, "_text", base, &address, 1), "vfs_read|");
    CHECK_OK(elf_cache_add_kallsyms("cache", id, &err));
    sh("grep '^%" PRIx64 " . _text$' %s", base, path);
}

TEST(a_vmlinux_gives_lines_and_inline_frames)
{
    sh("mkdir symbols");
    const char *path = named_functions("symbols/vmlinux", "gcc -g -O2");
    struct build_id id = readelf_build_id(path);
    const uint64_t slide = 0xffffffff90000000, start = nm_address(path, "static_spin");
    uint64_t addresses[32];
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        addresses[i] = slide + start + i;
    const struct elf_search search = {.debug_dir = "symbols"};
    const char *names = kernel_names(&search, build_id_bytes(&id), "main",
                                     slide + nm_address(path, "main"), addresses, 32);
    CHECK_CONTAINS(names, "static_spin|inlined_step|");
    CHECK_LACKS(names, "||");
}

static const char *jit_names(const char *map, const uint64_t *addresses, size_t count)
{
    whet_error err;
    CLEANUP(module_lookup_free)
    struct module_lookup lookup = {.warnings = &test_warnings,
                                   .addresses = addresses,
                                   .count = count,
                                   .answers = lasting(count, sizeof(struct answer))};
    if (map)
        write_file("jit.map", bytes_of(map));
    CHECK_OK(jit_lookup(&lookup, "jit.map", &err));
    if (lookup.absent.status != WHET_OK && !strstr(lookup.absent.message, "several names"))
        return text("%s", lookup.absent.message);
    return join_names(lookup.answers, count);
}

TEST(a_perf_map_is_read_as_runtimes_write_it)
{
    const uint64_t addresses[] = {0x100, 0x110, 0x120, 0x130, 0x200, 0x300, 0x400};
    assert_string_equal(jit_names("\xef\xbb\xbf"
                                  "100 10 old\r\n120 10 old\n"
                                  "0x110 0x10 LazyCompile:*f a b.js:1\n"
                                  "\n"
                                  "not an entry\n"
                                  "10000000000000200 10 overflows\n"
                                  "300 0 empty\n"
                                  "3FF\tffffffffffffffff  no newline",
                                  addresses, COUNT_OF(addresses)),
                        "old|LazyCompile:*f a b.js:1|old||||no newline|");
    assert_string_equal(take_warnings(),
                        "jit.map: line 5: expected a start, a size and a name; skipped 2 lines\n");
    if (geteuid() == 0) { /* Only root can give a file away. */
        sh("chown 12345 jit.map");
        CHECK_CONTAINS(jit_names(NULL, addresses, 1), "neither you nor root owns it");
        sh("rm jit.map");
    }
}

TEST(an_address_with_two_names_in_a_perf_map_gets_neither)
{
    uint64_t seed = 7, addresses[60];
    for (int round = 0; round < 300; round++) {
        const char *map = "", *wanted = "", *owner[3 * COUNT_OF(addresses)] = {0};
        for (uint64_t i = random_below(&seed, 30); i > 0; i--) {
            uint64_t start = random_below(&seed, 140), size = random_below(&seed, 40);
            const char *name = text("f%" PRIu64, i % 3);
            map = text("%s%" PRIx64 " %" PRIx64 " %s\n", map, start, size, name);
            for (uint64_t k = start; k < start + size; k++)
                owner[k] = !owner[k] || !strcmp(owner[k], name) ? name : "";
        }
        for (size_t i = 0; i < COUNT_OF(addresses); i++) {
            addresses[i] = 3 * i + random_below(&seed, 3);
            wanted = text("%s%s|", wanted, owner[addresses[i]] ? owner[addresses[i]] : "");
        }
        assert_string_equal(jit_names(map, addresses, COUNT_OF(addresses)), wanted);
    }
}
