/* SPDX-License-Identifier: MIT
 * Recognizes foreign files. Most of the texts would be refused anyway, with a vaguer message, but a
 * few have exactly the form of folded stacks or of perf script text. */
#include <ctype.h>

#include "base/fields.h"
#include "base/scan.h"
#include "base/setting.h"
#include "formats/formats.h"

enum {
    LINES_TO_JUDGE = 24,
    BYTES_TO_JUDGE = 4096,
};

#define BACKTRACE SETTING("a backtrace")
#define LLVM_PROFILE SETTING("a profile for LLVM")

static const struct signature {
    const char *start, *middle; /* How a line near the top starts, and any text later in it. */
    const char *kind;
} signatures[] = {
    {.start = "#0  ", .kind = BACKTRACE},
    {.start = "Traceback (most recent call last)", .kind = BACKTRACE},
    {.start = "goroutine ", .middle = "]:", .kind = BACKTRACE},
    {.start = "Full thread dump ", .kind = "a JVM's thread dump (record it with JFR)"},
    {.start = "Truncated ", .middle = " of the stacks", .kind = SETTING("a printed report")},
    {.start = "Shares of each total are", .kind = SETTING("a printed comparison")},
    {.start = "# Total Lost Samples:", .kind = "the output of 'perf report'"},
    {.start = " Performance counter stats for", .kind = "the output of 'perf stat'"},
    {.start = "# tracer: ", .kind = "a trace from ftrace"},
    {.start = "# callgrind format", .kind = "a profile from Callgrind"},
    {.start = "heap profile: ",
     .middle = "@",
     .kind = "pprof's old text form (convert it with 'go tool pprof -proto')"},
    {.start = "goroutine profile: total",
     .kind = "pprof's old text form (convert it with 'go tool pprof -proto')"},
    {.start = "# Func Hash:", .kind = LLVM_PROFILE},
    {.start = "# TYPE ", .kind = "a list of Prometheus metrics"},
    {.start = "nr_free_pages ", .kind = "a list of the kernel's counters"},
    {.start = "usage_usec ", .kind = "a list of the kernel's counters"},
    {.start = "inactive_anon ", .kind = "a list of the kernel's counters"},
    {.start = "Ip6InReceives ", .kind = "a list of the kernel's counters"},
    {.start = "#!/", .kind = "a script"},
    {.start = "#include ", .kind = "source code"},
};

/* "main:1200:10", and then an indented line such as " 1: 10". */
static bool starts_sample_profile(whet_bytes line, whet_bytes next)
{
    for (int numbers = 0; numbers < 2; numbers++) {
        size_t size = line.size;
        while (line.size && text_is_digit(line.data[line.size - 1]))
            line.size--;
        if (line.size == size || !text_cut_suffix(&line, ":"))
            return false;
    }
    uint64_t offset;
    return scan_text(&next, " ") && scan_decimal(&next, &offset) && scan_past(&next, ": ");
}

/* A JSON array, but not a name such as "[unknown]" or "[[vdso]]". */
static bool starts_array(whet_bytes line)
{
    return bytes_is(line, "[") || bytes_starts_with(line, "[{\"") || bytes_starts_with(line, "[\"");
}

static const char *kind_of_text(whet_bytes start)
{
    scan_text(&start, "\xef\xbb\xbf");
    for (int number = 0; start.size && number < LINES_TO_JUDGE; number++) {
        whet_bytes line = fields_take_line(&start), later = start;
        line = text_trim_end(line);
        if (number == 0 && starts_array(text_trim_start(line)))
            return "JSON";
        if (number == 0 && later.size && starts_sample_profile(line, fields_take_line(&later)))
            return setting(LLVM_PROFILE);
        for (size_t i = 0; i < COUNT_OF(signatures); i++) {
            whet_bytes rest = line;
            if (scan_text(&rest, signatures[i].start) &&
                (!signatures[i].middle || scan_past(&rest, signatures[i].middle)))
                return setting(signatures[i].kind);
        }
    }
    return NULL;
}

static bool is_utf16(whet_bytes start)
{
    const uint8_t *b = start.data;
    return bytes_starts_with(start, "\xff\xfe") || bytes_starts_with(start, "\xfe\xff") ||
           (start.size >= 4 && ((isprint(b[0]) && !b[1] && isprint(b[2]) && !b[3]) ||
                                (!b[0] && isprint(b[1]) && !b[2] && isprint(b[3]))));
}

/* A large pprof file can have its first NUL far in, but is full of other control bytes. */
bool foreign_is_binary(whet_bytes start)
{
    size_t controls = 0;
    for (size_t i = 0; start.size == FORMAT_START_SIZE && i < BYTES_TO_JUDGE; i++)
        controls += start.data[i] < ' ' && !isspace(start.data[i]);
    return controls > BYTES_TO_JUDGE / 8 || bytes_until_nul(start).size < start.size;
}

const char *foreign_kind(whet_bytes start)
{
    if (bytes_starts_with(start, "PK\3\4"))
        return "a zip archive (unzip it first)";
    if (bytes_starts_with(start, "\177ELF"))
        return setting("an ELF file");
    if (is_utf16(start))
        return "UTF-16 text (convert it with 'iconv -f UTF-16 -t UTF-8')";
    if (foreign_is_binary(start))
        return "binary data";
    if (bytes_starts_with(start, "<?xml") || bytes_starts_with(start, "<!DOCTYPE"))
        return "SVG, HTML or XML";
    if (bytes_starts_with(start, "{\"resourceProfiles\""))
        return "OTLP as JSON (give the collector's file exporter 'format: proto')";
    if (bytes_starts_with(start, "{\"") || bytes_starts_with(start, "{\n") ||
        bytes_starts_with(start, "{\r"))
        return "JSON";
    return kind_of_text(start);
}
