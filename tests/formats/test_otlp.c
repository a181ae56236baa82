/* SPDX-License-Identifier: MIT
 * OpenTelemetry's profiles, written and read, against the collector's own Go module. */
#include "formats/formats.h"
#include "support/stacks.h"

/* Makes ./otlp. Optimizing the collector's generated code would take most of this program's time.
 */
static void build_oracle(void)
{
    sh("test -e otlp || GOMODCACHE=$SOURCE/build/go-modules go build -C $FIXTURES/otlp -modcacherw "
       "-gcflags='go.opentelemetry.io/...=-N -l' -o $PWD/otlp");
}

/* The collector's lines for a file: type, resource, attributes, stack, value and timestamp. */
static char *printed(const char *path)
{
    return sh("./otlp print <%s | LC_ALL=C sort", path);
}

/* Those of one type as folded stacks. */
static char *folded_by_collector(const char *path, const char *type)
{
    return sh(
        "./otlp print <%s | awk -F '\\t' '$1 == \"%s\" { gsub(/\\|[^;]*|@[^@; |]*/, \"\", $4); "
        "sum[$4 ? $4 : \"[unknown]\"] += $5 } "
        "END { for (s in sum) printf \"%%s %%.0f\\n\", s, sum[s] }' | LC_ALL=C sort",
        path, type);
}

/* Without the "@module" that tells namesakes apart, which OTLP keeps in mappings. */
static char *folded_by_whet(const char *arguments)
{
    return sh("whet convert --to folded %s | awk '!/^#/ { gsub(/@[^@; ]*/, \"\"); weight = $NF; "
              "sub(/ [^ ]*$/, \"\"); sum[$0] += weight } "
              "END { for (s in sum) printf \"%%s %%.16g\\n\", s, sum[s] }' | LC_ALL=C sort",
              arguments);
}

/* Writes OTLP's JSON form, with ' for ", as protobuf. */
static void encode(const char *path, const char *json)
{
    build_oracle();
    write_file("in.json", bytes_of(json));
    sh("tr \\' '\"' <in.json | ./otlp encode >%s", path);
}

static void check_refused(const char *path, const char *cause)
{
    struct outcome run = attempt("whet report %s", path);
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, path);
    CHECK_CONTAINS(run.err, cause);
}

TEST(a_recording_keeps_its_stacks_times_and_identities)
{
    build_oracle();
    build_workload("workload", "gcc -O2");
    sh("date +%%s >before; whet record -e cpu-clock:u -- ./workload shares 200; date +%%s >after; "
       "whet convert --to otlp -o cpu.otlp; cmp cpu.otlp <(whet convert -j 1 --to otlp)");
    assert_string_equal(folded_by_collector("cpu.otlp", "cpu/nanoseconds"), folded_by_whet(""));
    const char *const views[] = {"folded --annotate", "folded --samples",
                                 "speedscope | jq -c '.profiles[0].weights'"};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        assert_string_equal(sh("whet convert --focus '^leaf$' cpu.otlp --to %s", views[i]),
                            sh("whet convert --focus '^leaf$' --to %s", views[i]));
    sh("./otlp print <cpu.otlp | awk -F '\\t' -v from=$(<before) -v to=$(<after) "
       "'$6 / 1e9 < from - 1 || $6 / 1e9 > to + 2 { exit 1 }'");

    char *lines = printed("cpu.otlp"), *pid = sh("perf script -G -F pid | awk 'END { printf $1 }'");
    CHECK_CONTAINS(lines, text("\thost.name=\"%s\",process.executable.name=\"workload\","
                               "process.pid=%s\tthread.id=%s,thread.name=\"workload\"\t",
                               sh("printf $(uname -n)"), pid, pid));
    char *id = sh("readelf -n workload | awk '/Build ID/ { printf $3 }'");
    char *call = sh("awk '/CALL FROM INLINED PART/ { printf NR }' $FIXTURES/workload.c");
    CHECK_CONTAINS(lines, text("|native|%s;inlined_part|", id));
    CHECK_CONTAINS(lines, text("workload.c:%s|inline|%s;", call, id));
}

TEST(random_profiles_of_the_collector_are_read_and_come_back_the_same)
{
    build_oracle();
    for (int seed = 1; seed <= 5; seed++) {
        sh("./otlp random %d >random.otlp; gzip <random.otlp | whet convert - --to otlp -o again",
           seed);
        assert_string_equal(printed("again"), printed("random.otlp"));
        assert_string_equal(folded_by_whet("random.otlp"),
                            folded_by_collector("random.otlp", "off_cpu/nanoseconds"));
    }
    assert_string_equal(
        sh("whet report random.otlp --pid 101 --thread worker --json "
           "--by container,cgroup,service.name | jq -cS '.rows[].labels'"),
        "{\"cgroup\":\"/shop.slice\",\"container\":\"c1\",\"service.name\":\"shop\"}\n");
}

TEST(each_type_of_a_pprof_file_becomes_a_profile)
{
    build_oracle();
    sh("go run $FIXTURES/allocate.go >heap.pb; whet convert heap.pb --to otlp -o heap.otlp");
    const char *const types[][2] = {{"alloc_space", "bytes"}, {"alloc_objects", "count"}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char *want = folded_by_whet(text("-e %s heap.pb", types[i][0]));
        assert_string_equal(
            folded_by_collector("heap.otlp", text("%s/%s", types[i][0], types[i][1])), want);
        assert_string_equal(folded_by_whet(text("-e %s heap.otlp", types[i][0])), want);
    }
    assert_string_equal(folded_by_whet("heap.otlp"), folded_by_whet("heap.pb"));
    CHECK_CONTAINS(printed("heap.otlp"), "|go|");
}

TEST(without_dates_a_second_profile_has_the_counts)
{
    build_oracle();
    write_file("script.txt", bytes_of("caf\xc3 7/8 1.0: 30 cycles:\n\t1 main (/app)\n\n"
                                      "caf\xc3 7/8 2.0: 12 cycles:\n\t1 main (/app)\n\n"));
    sh("whet convert script.txt --to otlp -o sums.otlp");
    assert_string_equal(sh("./otlp print <sums.otlp | cut -f 1,3,5,6"),
                        "cycles/count\tthread.id=8,thread.name=\"caf\xef\xbf\xbd\"\t42\t0\n"
                        "samples/count\tthread.id=8,thread.name=\"caf\xef\xbf\xbd\"\t2\t0\n");
    assert_string_equal(folded_by_whet("sums.otlp"), "main 42\n");
    assert_string_equal(folded_by_whet("--samples sums.otlp"), "main 2\n");
    assert_string_equal(folded_by_whet("-e samples sums.otlp"), "main 2\n");
}

TEST(signs_and_fractions_survive_and_too_much_weight_is_refused)
{
    const char *stacks = "main;a -4\nmain;b 12.5\n";
    write_file("signed.folded", bytes_of(stacks));
    sh("whet convert signed.folded --to otlp -o signed.otlp");
    assert_string_equal(folded_by_whet("signed.otlp"), stacks);
    CHECK_CONTAINS(attempt("echo 'f 9223372036854775808' | whet convert - --to otlp").err,
                   "OTLP's 63 bits");
}

/* What OpenTelemetry's own profiler sends: native frames have only an address and a build id, and
 * samples only timestamps. */
TEST(a_profile_of_the_ebpf_profiler_is_symbolized_and_weighed)
{
    build_workload("workload", "gcc -O2");
    char *id = sh("readelf -n workload | awk '/Build ID/ { printf $3 }'");
    char *address = sh("printf %%d 0x$(nm workload | awk '$3 == \"main\" { print $1 }')");
    encode("ebpf.otlp",
           text("{'dictionary': {'stringTable': ['', 'samples', 'count', 'cpu', 'nanoseconds', "
                "'profile.frame.type', 'process.executable.build_id.gnu', '%s', 'vmlinux', "
                "'do_read', 'ratio', 'ok', 'nested'], 'attributeTable': [{}, "
                "{'keyStrindex': 5, 'value': {'stringValue': 'kernel'}}, "
                "{'keyStrindex': 5, 'value': {'stringValue': 'abort-marker'}}, "
                "{'keyStrindex': 6, 'value': {'stringValue': '%s'}}, "
                "{'keyStrindex': 10, 'value': {'doubleValue': 0.1}}, "
                "{'keyStrindex': 11, 'value': {'boolValue': false}}, "
                "{'keyStrindex': 12, 'value': {'kvlistValue': {}}}], "
                "'mappingTable': [{}, {'filenameStrindex': 8}, {'memoryStart': 4096, "
                "'memoryLimit': 8192, 'fileOffset': 4096, 'filenameStrindex': 7, "
                "'attributeIndices': [3]}], 'functionTable': [{}, {'nameStrindex': 9}], "
                "'locationTable': [{}, {'mappingIndex': 1, 'lines': [{'functionIndex': 1}], "
                "'attributeIndices': [1]}, {'mappingIndex': 2, 'address': %s}, "
                "{'attributeIndices': [2]}], 'stackTable': [{}, {'locationIndices': [1, 2, 3]}], "
                "'linkTable': [{}, {'traceId': '000102030405060708090a0b0c0d0e0f', "
                "'spanId': 'f0f1f2f3f4f5f6f7'}]}, "
                "'resourceProfiles': [{'scopeProfiles': [{'profiles': [{'sampleType': "
                "{'typeStrindex': 1, 'unitStrindex': 2}, 'periodType': {'typeStrindex': 3, "
                "'unitStrindex': 4}, 'period': 50, 'samples': [{'stackIndex': 1, 'linkIndex': 1, "
                "'attributeIndices': [4, 5, 6], 'timestampsUnixNano': [7, 8, 9]}]}]}]}]}",
                sh("printf $PWD/workload"), id, address));
    assert_string_equal(folded_by_whet("--annotate --no-inline ebpf.otlp"),
                        "[truncated];main;do_read_[k] 150\n");
    assert_string_equal(folded_by_whet("--samples --no-inline ebpf.otlp"),
                        "[truncated];main;do_read 3\n");
    CHECK_CONTAINS(attempt("whet convert ebpf.otlp --to otlp -o again").err,
                   "1 of its attributes' values were dropped");
    CHECK_CONTAINS(printed("again"),
                   "cpu/nanoseconds\t\tok=\"false\",ratio=\"0.1\",span_id=\"f0f1f2"
                   "f3f4f5f6f7\",trace_id=\"000102030405060708090a0b0c0d0e0f\"\t");
}

TEST(the_file_exporters_messages_are_merged_and_a_cut_one_is_dropped)
{
    build_oracle();
    sh("for n in 1 2; do ./otlp random $n >$n.otlp; python3 -c 'import sys; "
       "m = sys.stdin.buffer.read(); sys.stdout.buffer.write(len(m).to_bytes(4, \"big\") + m)' "
       "<$n.otlp; done >export; head -c -9 export >cut; head -c 999 export >stub; "
       "cat 1.otlp 2.otlp >joined; head -c -9 1.otlp >short");
    assert_string_equal(folded_by_whet("export"), folded_by_whet("1.otlp 2.otlp"));
    assert_string_equal(folded_by_whet("cut"), folded_by_whet("1.otlp"));
    CHECK_CONTAINS(attempt("whet report cut").err, "is cut short and was dropped");
    check_refused("stub", "cut short");
    check_refused("short", "cut short");
    check_refused("joined", "a second dictionary");
}

static void check_sample_refused(const char *sample, const char *cause)
{
    encode("bad.otlp",
           text("{'dictionary': {'stringTable': ['', 'key'], 'attributeTable': [{}, "
                "{'keyStrindex': 1, 'value': {'intValue': 1}}], 'locationTable': [{}, "
                "{'mappingIndex': 5}, {'lines': [{'functionIndex': 5}]}], 'stackTable': [{}, "
                "{'locationIndices': [3]}, {'locationIndices': [1]}, {'locationIndices': [2]}]}, "
                "'resourceProfiles': [{'scopeProfiles': [{'profiles': [{'samples': [{%s}]}]}]}]}",
                sample));
    check_refused("bad.otlp", cause);
}

TEST(broken_references_and_limits_are_named)
{
    check_sample_refused("'stackIndex': 4, 'values': [1]", "stack is missing");
    check_sample_refused("'stackIndex': -1, 'values': [1]", "stack is missing");
    check_sample_refused("'stackIndex': 1, 'values': [1]", "past its table's end");
    check_sample_refused("'stackIndex': 2, 'values': [1]", "mapping is missing");
    check_sample_refused("'stackIndex': 3, 'values': [1]", "function is missing");
    check_sample_refused("'linkIndex': 1, 'values': [1]", "link is missing");
    check_sample_refused("'attributeIndices': [2], 'values': [1]", "attribute is missing");
    check_sample_refused("'values': [1], 'timestampsUnixNano': [1, 2]", "unequal numbers");
    check_sample_refused("", "neither values nor timestamps");
    check_sample_refused(
        text("'values': [1], 'attributeIndices': [%s1]", sh("printf '1, %%.0s' {1..256}")),
        "over 256 labels");
    write_file("export.json", bytes_of("{\"resourceProfiles\":[]}\n"));
    check_refused("export.json", "OTLP as JSON");
}

#define DICTIONARY_OF_1_9                                                                          \
    "12242A002A1270726F66696C652E6672616D652E7479706532003208080112040A02676F3A00"

/* Each has one sample, and was written by the Go bindings of its version. */
TEST(earlier_layouts_are_named)
{
    const struct {
        const char *digits, *cause;
    } files[] = {
        {"0A1D121B12190A00120510011A010122021A002A0100320208015200520166", "OTLP 1.5 or earlier"},
        {"0A10120E120C0A00120510011A01011A01001A021A00220208013200320166", "OTLP 1.6,"},
        {"0A10120E120C0A00120510011A01011A0100120D12021A001A0208012A002A0166", "OTLP 1.7,"},
        /* Only a value. */
        {"0A09120712051203120101" DICTIONARY_OF_1_9, "OTLP 1.8 or 1.9,"},
        /* An attribute and a timestamp. */
        {"0A131211120F120D1A01012A080700000000000000" DICTIONARY_OF_1_9, "OTLP 1.8 or 1.9,"},
        /* A value and a link. */
        {"0A0B1209120712051201012001" DICTIONARY_OF_1_9, "OTLP 1.8 or 1.9,"},
        /* The value 1 and a timestamp. */
        {"0A131211120F120D1201012A080700000000000000" DICTIONARY_OF_1_9, "OTLP 1.8 or 1.9,"},
        /* The value 50 and a timestamp. */
        {"0A131211120F120D1201322A080700000000000000" DICTIONARY_OF_1_9, "OTLP 1.8 or 1.9,"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        sh("basenc -d --base16 <<<%s >old.otlp", files[i].digits);
        check_refused("old.otlp", files[i].cause);
    }
}

/* A detector sees only the start of a file, which in either format may end within one field. */
TEST(a_long_first_field_is_told_from_pprof)
{
    build_oracle();
    sh("./otlp random 1 >theirs; whet convert theirs --to otlp -o ours; "
       "whet convert theirs --to pprof | zcat >pprof");
    const char *const files[][2] = {{"theirs", "otlp"}, {"ours", "otlp"}, {"pprof", "pprof"}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *foreign;
        whet_bytes start = read_file(files[i][0]);
        for (; start.size > 500; start.size -= 97) {
            const struct format *format = format_detect(start, &foreign);
            assert_string_equal(format ? format->name : foreign, files[i][1]);
        }
    }
}
