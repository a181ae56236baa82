/* SPDX-License-Identifier: MIT
 * Names and modules for the code that the kernel loads: modules and BPF programs. */
#include "support/crafted.h"

#define KERNEL_ID "aabb0000000000000000000000000000000000cc"
#define MODULE_ID "ddee0000000000000000000000000000000000ff"
#define START "event cycles 0 0\nkernel 0xffffffff85000000 0x1000000 " KERNEL_ID "\n"
#define MODULE_PATH "/lib/modules/1/my-module.ko"

/* Each function that was sampled, with its module and its weight. */
static const char *rows(const char *arguments)
{
    return sh("whet report --json %s | jq -r '.rows[] | select(.self > 0) | "
              "\"\\(.function) \\(.module) \\(.self)\"' | LC_ALL=C sort",
              arguments);
}

static void save_symbols(const char *id, const char *lines)
{
    const char *path = text(".debug/.build-id/%.2s/%s/kallsyms", id, id + 2);
    sh("install -D /dev/null %s", path);
    write_file(path, bytes_of(lines));
}

TEST(a_bpf_function_has_its_name_only_while_it_is_loaded)
{
    save_symbols(KERNEL_ID, "ffffffff85000000 T _text\nffffffffc0001000 t bpf_prog_later\t[bpf]\n");
    craft_recording("perf.data", START "sample 0 0 1 0xffffffffc0001010\n"
                                       "symbol bpf_prog_first 0xffffffffc0001000 0x40\n"
                                       "symbol bpf_trampoline_7 0xffffffffc0002000 0x1000\n"
                                       "sample 0 0 2 0xffffffffc0001010 0xffffffffc0002020\n"
                                       "sample 0 0 4 0xffffffffc0001040\n"
                                       "unload 0xffffffffc0001000 0x40\n"
                                       "sample 0 0 8 0xffffffffc0001010\n"
                                       "symbol bpf_prog_second 0xffffffffc0001000 0x80\n"
                                       "sample 0 0 16 0xffffffffc0001010\n"
                                       "symbol bpf_prog_third 0xffffffffc0000fc0 0x48\n"
                                       "sample 0 0 32 0xffffffffc0001000\n"
                                       "sample 0 0 64 0xffffffffc0001010\n");
    const char *wanted = "[kernel.kallsyms] [kernel.kallsyms] 77\nbpf_prog_first [bpf] 2\n"
                         "bpf_prog_second [bpf] 16\nbpf_prog_third [bpf] 32\n";
    assert_string_equal(rows("perf.data"), wanted);
    sh("whet convert --to pprof -o out.pb.gz; whet convert --to perf-script -o out.txt");
    const char *const inputs[] = {"perf.data", "out.pb.gz", "out.txt"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_string_equal(rows(inputs[i]), wanted);
        CHECK_CONTAINS(sh("whet convert --to folded --annotate %s", inputs[i]),
                       "bpf_trampoline_7_[k];bpf_prog_first_[k] 2\n");
    }
    sh("rm -r .debug; perf script >perf.txt");
    CHECK_CONTAINS(rows("perf.txt"), "bpf_prog_first [bpf] 2\n");
}

TEST(the_newest_function_that_is_still_loaded_has_an_address)
{
    uint64_t seed = 3;
    const uint64_t base = 0xffffffffc0000000;
    struct {
        uint64_t start, end;
    } loaded[60] = {0};
    const char *description = START, *wanted = "";
    for (unsigned i = 0; i < COUNT_OF(loaded); i++) {
        uint64_t start = base + random_below(&seed, 200), end = start + 1 + random_below(&seed, 40);
        for (unsigned k = 0; k < i; k++)
            if (loaded[k].start < end && start < loaded[k].end)
                loaded[k].start = loaded[k].end = 0;
        loaded[i].start = start, loaded[i].end = end;
        description =
            text("%ssymbol f%u %" PRIu64 " %" PRIu64 "\n", description, i, start, end - start);
        uint64_t victim = random_below(&seed, i + 1);
        if (loaded[victim].start && random_below(&seed, 3) == 0) {
            description = text("%sunload %" PRIu64 " 1\n", description, loaded[victim].start);
            loaded[victim].start = loaded[victim].end = 0;
        }
        for (int sample = 0; sample < 8; sample++) {
            uint64_t address = base + random_below(&seed, 240);
            const char *name = "[kernel.kallsyms]";
            for (unsigned k = 0; k <= i; k++)
                name =
                    loaded[k].start <= address && address < loaded[k].end ? text("f%u", k) : name;
            description = text("%ssample 0 0 1 %" PRIu64 "\n", description, address);
            wanted = text("%s%s\n", wanted, name);
        }
    }
    craft_recording("perf.data", description);
    assert_string_equal(sh("whet convert --to perf-script | awk '/^\t/ { print $2 }'"), wanted);
}

/* Its code is loaded as: `early` at 0, `first` at 0x40, `second` at 0x140 and `rare` at 0x180. */
static void build_module(const char *path, const char *id)
{
    write_file("module.s", bytes_of(".macro function section, name, size\n"
                                    ".section \\section, \"ax\"\n.balign 64\n"
                                    "\\name: .skip \\size\n.type \\name, @function\n"
                                    ".size \\name, \\size\n.endm\n"
                                    "function .noinstr.text, early, 0x30\n"
                                    "function .init.text, start_up, 0x200\n"
                                    "function .text, first, 0x100\n"
                                    "function .text, second, 0x30\n"
                                    "function .text.unlikely, rare, 0x20\n"));
    write_file("module.lds", bytes_of("SECTIONS { .noinstr.text 0 : { *(.noinstr.text) } "
                                      ".init.text 0 : { *(.init.text) } .text 0 : { *(.text) } }"));
    sh("mkdir -p $(dirname %s); gcc -c module.s; "
       "ld -r -T module.lds --build-id=0x%s module.o -o %s",
       path, id, path);
}

static void record_module(const char *path, const char *id, uint64_t start)
{
    const uint64_t offsets[] = {0x10, 0x50, 0x150, 0x190};
    /* The size in /proc/modules may reach over the next module, which may be listed first. */
    const char *description =
        text(START "module [next] %" PRIu64 " 0x1000\nmodule %s %" PRIu64 " 0x9000 %s\n"
                   "sample 0 0 16 %" PRIu64 "\n",
             start + 0x4000, path, start, id, start + 0x4010);
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        description =
            text("%ssample 0 0 %d %" PRIu64 "\n", description, 1 << i, start + offsets[i]);
    craft_recording("perf.data", description);
}

static const char *named_in(const char *path)
{
    return text("[next] [next] 16\nearly %s 1\nfirst %s 2\nrare %s 8\nsecond %s 4\n", path, path,
                path, path);
}

static const char unnamed[] = "[my-module.ko] " MODULE_PATH " 15\n[next] [next] 16\n";

TEST(a_module_is_named_from_the_file_with_its_build_id)
{
    sh("rm -rf .debug");
    build_module("root" MODULE_PATH, MODULE_ID);
    record_module(MODULE_PATH, MODULE_ID, 0xffffffffc0a00000);
    assert_string_equal(rows("--symfs root"), named_in(MODULE_PATH));
    assert_string_equal(rows("--debug-dir root/lib/modules/1"), named_in(MODULE_PATH));
    assert_string_equal(rows(""), unnamed);
    CHECK_CONTAINS(attempt("whet report").err, "the module my-module is not loaded");

    sh("whet convert --symfs root --to pprof -o out.pb.gz; "
       "whet convert --symfs root --to perf-script -o out.txt");
    assert_string_equal(rows("out.txt"), named_in(MODULE_PATH));
    assert_string_equal(rows("out.pb.gz"), named_in(MODULE_PATH));
    CHECK_CONTAINS(sh("whet convert --to folded --annotate out.pb.gz"), "[next]_[k] 16\nearly_[k]");

    sh("release=root/lib/modules/$(uname -r); mkdir -p $release/kernel; "
       "xz <root" MODULE_PATH " >$release/kernel/my-module.ko.xz; "
       "printf 'kernel/a.ko: kernel/my-module.ko.xz\\nkernel/my-module.ko.xz:\\n' "
       ">$release/modules.dep");
    record_module("[my_module]", MODULE_ID, 0xffffffffc0b00000);
    assert_string_equal(rows("--symfs root"), named_in("[my_module]"));

    record_module(MODULE_PATH, KERNEL_ID, 0xffffffffc0a00000);
    assert_string_equal(rows("--symfs root"), unnamed);
    record_module(MODULE_PATH, "", 0xffffffffc0a00000);
    assert_string_equal(rows("--symfs root"), unnamed);
}

static const char *list_module(uint64_t start, const char *name)
{
    return text("%016" PRIx64 " t rare\t[%s]\n%016" PRIx64 " t early\t[%s]\n"
                "%016" PRIx64 " T first\t[%s]\n%016" PRIx64 " t second\t[%s]\n",
                start + 0x180, name, start, name, start + 0x40, name, start + 0x140, name);
}

TEST(kallsyms_names_a_module_only_if_it_has_it_where_it_was)
{
    const uint64_t start = 0xffffffffc0a00000;
    const char *same_boot = "ffffffff85000000 T _text\n",
               *other_boot = "ffffffff91000000 T _text\n";
    sh("rm -rf .debug");
    record_module(MODULE_PATH, MODULE_ID, start);
    save_symbols(KERNEL_ID, text("%s%s", same_boot, list_module(start, "my_module")));
    assert_string_equal(rows(""), named_in(MODULE_PATH));
    save_symbols(KERNEL_ID, text("%s%s", other_boot, list_module(start, "my_module")));
    assert_string_equal(rows(""), unnamed);
    save_symbols(KERNEL_ID, text("%s%s", same_boot, list_module(start - 0x1000, "my_module")));
    assert_string_equal(rows(""), unnamed);
    save_symbols(KERNEL_ID, text("%s%s", same_boot, list_module(start, "successor")));
    assert_string_equal(rows(""), unnamed);
    save_symbols(MODULE_ID, list_module(0, "my_module"));
    assert_string_equal(rows(""), named_in(MODULE_PATH));
}

/* Earlier versions of whet wrote one mapping for the kernel and all that it had loaded. */
TEST(a_mapping_to_the_end_of_memory_is_named_from_the_same_boot_s_list)
{
    const char *start = "event cycles 0 0\nkernel 0xffffffff85000000 0x7affffff " KERNEL_ID "\n";
    const char *sample = "sample 0 0 1 0xffffffffc0a00050\n";
    save_symbols(KERNEL_ID,
                 text("ffffffff85000000 T _text\n%s", list_module(0xffffffffc0a00000, "any")));
    craft_recording("perf.data", text("%s%s", start, sample));
    assert_string_equal(rows(""), "first [kernel.kallsyms] 1\n");
    craft_recording("perf.data",
                    text("%smodule [other] 0xffffffffc0b00000 4096\n%s", start, sample));
    assert_string_equal(rows(""), "[kernel.kallsyms] [kernel.kallsyms] 1\n");
}
