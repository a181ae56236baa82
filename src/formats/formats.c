/* SPDX-License-Identifier: MIT
 * The table of formats, and the searches and lists that derive from it. */
#include "formats/formats.h"

#include <stdio.h>

#include "base/setting.h"

/* Readers are listed in this order. Writers are listed in reverse, so that folded stacks lead. */
#define FORMATS(ROW)                                                                               \
    ROW(perf_data_format)                                                                          \
    ROW(perf_script_format)                                                                        \
    ROW(jfr_format)                                                                                \
    ROW(otlp_format)                                                                               \
    ROW(pprof_format)                                                                              \
    ROW(speedscope_format)                                                                         \
    ROW(folded_format)                                                                             \
    ROW(bpftrace_format)                                                                           \
    ROW(stack_blocks_format)

#define DECLARE(name) extern const struct format name;
#define ADDRESS(name) &(name),
FORMATS(DECLARE)
static const struct format *const formats[] = {FORMATS(ADDRESS)};

const struct format *format_detect(whet_bytes start, const char **foreign)
{
    for (enum format_evidence evidence = 0; evidence <= FORMAT_BY_LINES; evidence++) {
        if (evidence == FORMAT_BY_LAYOUT && (*foreign = foreign_kind(start)))
            return NULL;
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            if (formats[i]->detect && formats[i]->evidence == evidence && formats[i]->detect(start))
                return formats[i];
    }
    return &folded_format; /* Only a whole file shows folded stacks, so their reader decides. */
}

static bool has_traits(const struct format *format, unsigned traits)
{
    return (format->traits & traits) == traits;
}

bool format_check_options(const struct format *format, const struct input *in,
                          const struct load_options *options, whet_error *err)
{
    const struct {
        bool is_given;
        enum format_traits trait;
        const char *option;
    } needs[] = {
        {options->since.is_given, FORMAT_READS_TIME_RANGE, SETTING("a start time")},
        {options->until.is_given, FORMAT_READS_TIME_RANGE, SETTING("an end time")},
        {options->classes, FORMAT_READS_CLASSES, SETTING("classes as leaves")},
        {options->wakers, FORMAT_READS_WAKERS, SETTING("showing wakers")},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].is_given && !(format && has_traits(format, needs[i].trait)))
            return error_set(
                err, WHET_UNSUPPORTED, "%s: %s applies only to %s", input_name(in),
                setting(needs[i].option),
                formats_list(FORMAT_READER_LONG_TITLES, needs[i].trait, ", ", " and ").text);
    return true;
}

const struct format *format_writer(size_t position)
{
    for (size_t i = COUNT_OF(formats); i-- > 0;)
        if (formats[i]->write && position-- == 0)
            return formats[i];
    return NULL;
}

/* NULL if the format is not in that list. */
static const char *words_for(const struct format *format, enum format_words words)
{
    if (words == FORMAT_WRITER_NAMES)
        return format->name;
    if (words == FORMAT_READER_TOOLS)
        return format->printed_by;
    if (words == FORMAT_READER_LONG_TITLES && format->long_title)
        return format->long_title;
    return format->title;
}

struct format_list formats_list(enum format_words words, unsigned traits, const char *between,
                                const char *before_last)
{
    bool of_writers = words == FORMAT_WRITER_NAMES || words == FORMAT_WRITER_TITLES;
    const char *items[COUNT_OF(formats)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct format *format = of_writers ? format_writer(i) : formats[i];
        if (format && (of_writers || format->read || format->decode) &&
            has_traits(format, traits) && words_for(format, words))
            items[count++] = words_for(format, words);
    }
    struct format_list list = {0};
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(list.text);
        const char *separator = i + 1 == count ? before_last : between;
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? separator : "", items[i]);
    }
    return list;
}

struct format_list formats_list_inputs(void)
{
    struct format_list list = formats_list(FORMAT_READER_TITLES, 0, ", ", ", ");
    size_t used = strlen(list.text);
    snprintf(list.text + used, sizeof list.text - used, ", or the stacks of %.256s",
             formats_list(FORMAT_READER_TOOLS, 0, ", ", ", ").text);
    return list;
}
