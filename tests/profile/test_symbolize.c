/* SPDX-License-Identifier: MIT
 * Naming the addresses of a profile, and the warnings about those that have no name. */
#include "profile/symbolize.h"
#include "support/elf_tools.h"

static const struct elf_search nowhere;

static struct profile *new_profile(void)
{
    whet_error err;
    uint32_t event;
    struct profile *profile = profile_open(&err);
    CHECK_OK(profile && profile_declare_event(profile, bytes_of("e"), PROFILE_EVENT_COUNT,
                                              weight_unit_of(UNIT_EVENTS), &event, &err));
    return profile;
}

static uint32_t add_mapping(struct profile *profile, const char *path,
                            struct profile_mapping mapping)
{
    whet_error err;
    uint32_t id;
    CHECK_OK(strings_intern(&profile->strings, bytes_of(path), &mapping.path, &err) &&
             profile_intern_mapping(profile, &mapping, &id, &err));
    return id;
}

/* A mapping of `path` with the build id of `binary`, or none if that is empty. */
static uint32_t add_file(struct profile *profile, const char *path, const char *binary)
{
    struct profile_mapping mapping = {.kind = PROFILE_FILE};
    if (*binary)
        mapping.build_id = readelf_build_id(binary);
    return add_mapping(profile, path, mapping);
}

static uint32_t add_samples(struct profile *profile, uint32_t mapping, uint64_t address,
                            uint64_t count)
{
    whet_error err;
    uint32_t location;
    struct profile_sample sample = {.weight = count, .count = count};
    CHECK_OK(profile_intern_address(profile, mapping, address, &location, &err) &&
             profile_intern_stack(profile, 0, location, &sample.stack, &err) &&
             profile_add_sample(profile, sample, &err));
    return location;
}

/* Closes the profile, and returns the frames of its locations as "inner<outer|". */
static const char *symbolize(struct profile *profile, const struct elf_search *search,
                             bool inline_frames, unsigned workers)
{
    whet_error err;
    struct pool *pool = pool_open(workers, &err);
    CHECK_OK(profile_symbolize(profile, search, inline_frames, pool, &test_warnings, &err));
    const char *names = "";
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.data[i];
        for (uint32_t k = 0; k < location->frame_count; k++) {
            uint32_t function = profile->frames.data[location->first_frame + k].function;
            names = text("%s%.*s%c", names,
                         BYTES(profile_string(profile, profile->functions.data[function].name)),
                         k + 1 < location->frame_count ? '<' : '|');
        }
    }
    pool_close(pool);
    profile_close(profile);
    return names;
}

static const char *program(void)
{
    return named_functions("program", "gcc -g -O2");
}

/* lld does not load code at its file offset, so taking one for the other names other functions. A
 * debug file alone must do as well, although objcopy has rewritten its offsets. */
TEST(file_offsets_go_through_the_program_headers)
{
    const char *const builds[] = {"clang-22 -fuse-ld=lld", "gcc -no-pie", "gcc -static"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *path = named_functions(text("b%zu", i), text("%s -g -O1", builds[i]));
        uint64_t offset = objdump_offset(path, "main");
        CHECK(offset != nm_address(path, "main"));
        struct build_id id = readelf_build_id(path);
        const char *digits = text("%s", build_id_format(build_id_bytes(&id)).digits);
        sh("mkdir -p debug/.build-id/%.2s && "
           "objcopy --only-keep-debug %s debug/.build-id/%.2s/%s.debug",
           digits, path, digits, digits + 2);
        struct profile *profile = new_profile();
        for (int gone = 0; gone <= 1; gone++) {
            uint32_t mapping = add_file(profile, gone ? "/gone" : path, path);
            add_samples(profile, mapping, offset, 1);
            add_samples(profile, mapping, objdump_offset(path, "complain"), 1);
        }
        assert_string_equal(symbolize(profile, &(struct elf_search){.debug_dir = "debug"}, true, 2),
                            "main|complain|main|complain|");
        assert_string_equal(take_warnings(), "");
    }
}

TEST(frames_have_their_lines_and_functions_are_shared)
{
    whet_error err;
    uint64_t offset = objdump_offset(program(), "static_spin");
    for (int inline_frames = 0; inline_frames <= 1; inline_frames++) {
        struct profile *profile = new_profile();
        uint32_t mapping = add_file(profile, "program", "program");
        for (uint64_t i = 0; i < 32; i++)
            add_samples(profile, mapping, offset + i, 1);
        CHECK_OK(profile_symbolize(profile, &nowhere, inline_frames, NULL, NULL, &err));
        assert_int_equal(profile->functions.count, 1 + inline_frames);
        const char *places = "";
        for (size_t i = 0; i < profile->frames.count; i++) {
            const struct profile_frame *frame = &profile->frames.data[i];
            places = text("%s%.*s:%u\n", places, BYTES(profile_string(profile, frame->file)),
                          frame->line);
        }
        uint64_t address = nm_address("program", "static_spin");
        assert_string_equal(places, sh("seq %" PRIu64 " %" PRIu64
                                       " | llvm-symbolizer-22 -e program -f=none | "
                                       "awk -v RS= -F '\\n' '{ print %s }' | sed 's/:[0-9]*$//'",
                                       address, address + 31, inline_frames ? "$0" : "$NF"));
        CHECK_CONTAINS(symbolize(profile, &nowhere, inline_frames, 1),
                       inline_frames ? "|inlined_step<static_spin|" : "|static_spin|");
    }
}

TEST(each_kind_of_mapping_is_named_or_explained)
{
    whet_error err;
    uint64_t offset = objdump_offset(program(), "static_spin");
    named_functions("rebuilt", "gcc -O0");
    sh("mkdir -p root/tmp && strip program -o root/libfoo.so && cp program rebuilt root && "
       "echo '1000 10 _ZN3jit3runEv' >root/tmp/perf-7.map");
    struct elf *vdso = elf_open_own_vdso(&err);
    CHECK_OK(vdso);
    write_file("vdso", vdso->image);
    elf_close(vdso);
    uint64_t in_vdso = strtoull(sh("nm -D vdso | grep __vdso_time"), NULL, 16);
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        struct profile *profile = new_profile();
        uint32_t named;
        CHECK_OK(profile_intern_name(profile, bytes_of("given"), &named, &err));
        add_samples(profile, add_file(profile, "/program", "program"), offset, 200);
        add_samples(profile, add_file(profile, "/libfoo.so", "program"), offset, 310);
        add_samples(profile, add_file(profile, "/rebuilt", "program"), offset, 200);
        add_samples(profile, add_file(profile, "/negligible", ""), offset, 1);
        add_samples(profile, add_file(profile, "[vdso]", "vdso"), in_vdso, 99);
        const struct profile_mapping jit = {.kind = PROFILE_JIT, .pid = 7};
        add_samples(profile, add_mapping(profile, "//anon", jit), 0x1008, 100);
        add_samples(profile, add_mapping(profile, "//anon", jit), 0x1010, 40);
        const struct profile_mapping kernel = {.kind = PROFILE_KERNEL};
        add_samples(profile, add_mapping(profile, "[kernel.kallsyms]", kernel), 1, 30);
        add_samples(profile, 0, 0x1234, 20);
        assert_string_equal(
            symbolize(profile, &(struct elf_search){.symfs = "root"}, true, workers),
            text("given|static_spin|[libfoo.so+%#lx]|[rebuilt]|[negligible]|__vdso_time|"
                 "jit::run|[unknown]|[kernel.kallsyms]|[unknown]|",
                 strtoul(sh("nm program | grep -w static_spin"), NULL, 16)));
        char *rest = take_warnings();
        assert_string_equal(next_line(&rest),
                            "31% of samples are in libfoo.so, which has no symbols; install its "
                            "debug package or pass a folder of debug files");
        const char *const others[] = {
            "20% of samples are in rebuilt and have no names: root/rebuilt: rebuilt or replaced",
            "4% of samples are in generated code of process 7",
            "3% of samples are in the kernel",
            "2% of samples are at addresses where the recording shows no mapping",
        };
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            const char *line = next_line(&rest);
            CHECK(line);
            CHECK_CONTAINS(line, others[i]);
        }
        CHECK(!next_line(&rest));
    }
}

TEST(many_missing_binaries_share_one_warning)
{
    struct profile *profile = new_profile();
    for (int i = 0; i < 50; i++)
        add_samples(profile, add_file(profile, text("/missing/%d", i), ""), 0, 1);
    symbolize(profile, &nowhere, true, 2);
    write_file("warnings", bytes_of(take_warnings()));
    assert_string_equal(sh("tail -n +6 warnings"),
                        "90% of samples have no symbol in 45 smaller modules\n");
}

TEST(damaged_debug_info_is_reported_and_symbols_used)
{
    sh("head -c 300 /dev/zero | tr '\\0' '\\376' >junk && "
       "objcopy --update-section .debug_info=junk %s damaged",
       program());
    struct profile *profile = new_profile();
    add_samples(profile, add_file(profile, "damaged", ""), objdump_offset("program", "main"), 1);
    assert_string_equal(symbolize(profile, &nowhere, true, 2), "main|");
    CHECK_CONTAINS(take_warnings(), "damaged: .debug_info");
}
