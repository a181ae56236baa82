/* SPDX-License-Identifier: MIT
 * Loads the parts of a profile that are to be printed, or prints its table of sections. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "feedback/gcc/format.h"
#include "feedback/gcov/gcov.h"
#include "feedback/instrumented/instrumented.h"
#include "feedback/print/counters.h"
#include "feedback/print/printer.h"

enum {
    MAGIC_SIZE = 32, /* Enough to tell the formats apart. */
};

static const struct {
    uint64_t type;         /* 0 for any. */
    uint64_t flag, unless; /* The name applies if `flag` is set and `unless` is not. */
    const char *name;
} known_flags[] = {
    {0, SECTION_COMPRESSED, 0, "compressed"},
    {0, SECTION_FLAT, 0, "flat"},
    {SECTION_NAMES, NAMES_EYTZINGER, 0, "eytzinger"},
    {SECTION_NAMES, NAMES_FIXED_MD5, 0, "fixlenmd5"},
    {SECTION_NAMES, NAMES_MD5, NAMES_FIXED_MD5, "md5"},
    {SECTION_NAMES, NAMES_UNIQUE_SUFFIXES, 0, "uniq"},
    {SECTION_SUMMARY, SUMMARY_PARTIAL, 0, "partial"},
    {SECTION_SUMMARY, SUMMARY_CONTEXTS, 0, "context"},
    {SECTION_SUMMARY, SUMMARY_PREINLINED, 0, "preInlined"},
    {SECTION_SUMMARY, SUMMARY_FLOW_SENSITIVE, 0, "fs-discriminator"},
    {SECTION_OFFSETS, OFFSETS_ORDERED, 0, "ordered"},
    {SECTION_OFFSETS, OFFSETS_EYTZINGER, 0, "eytzinger"},
    {SECTION_SYMBOLS, SYMBOLS_MD5, 0, "md5"},
    {SECTION_METADATA, METADATA_CHECKSUMS, 0, "probe"},
    {SECTION_METADATA, METADATA_ATTRIBUTES, 0, "attr"},
};

static size_t name_flags(struct section_header header, const char **names)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(known_flags); i++)
        if ((!known_flags[i].type || known_flags[i].type == header.type) &&
            (header.flags & known_flags[i].flag) && !(header.flags & known_flags[i].unless))
            names[count++] = known_flags[i].name;
    return count;
}

static void print_json_sections(const struct decoder *file, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '[');
    for (size_t i = 0; i < file->sections.count; i++) {
        struct section_header header = file->sections.data[i].header;
        const char *flags[COUNT_OF(known_flags)];
        json_open(&j, NULL, '{');
        json_string(&j, "name", bytes_of(section_name(header.type)));
        json_number(&j, "offset", header.offset);
        json_number(&j, "size", header.size);
        json_open(&j, "flags", '[');
        for (size_t k = 0, count = name_flags(header, flags); k < count; k++)
            json_string(&j, NULL, bytes_of(flags[k]));
        json_close(&j, ']');
        json_close(&j, '}');
    }
    json_close(&j, ']');
}

static void print_sections(const struct decoder *file, struct output *out)
{
    uint64_t sum = 0, start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < file->sections.count; i++) {
        struct section_header header = file->sections.data[i].header;
        const char *flags[COUNT_OF(known_flags)];
        output_format(out, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                      section_name(header.type), header.offset, header.size);
        for (size_t k = 0, count = name_flags(header, flags); k < count; k++)
            output_format(out, "%s%s", k ? "," : "", flags[k]);
        output_text(out, "}\n");
        sum += header.size;
        start = MIN(start, header.offset);
        end = MAX(end, header.offset + header.size);
    }
    output_format(
        out, "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64 "\n",
        start, sum, end);
}

static bool choose_functions(struct printer *p, struct feedback_file *file)
{
    const char *name = p->options->function;
    if ((!name || p->options->hot) && !feedback_load(file, p->err))
        return false;
    if (!name)
        return feedback_sorted(p->f, FEEDBACK_BY_TOTAL, &p->functions, p->err);
    return feedback_find(file, bytes_of(name), true, &p->functions, p->err) &&
           (p->functions.count ||
            error_set(p->err, WHET_NOT_FOUND,
                      "%s: has no top-level function '%s'; give its whole name, mangled",
                      file->name, name));
}

static bool find_hot(struct printer *p)
{
    struct hot_functions *hot = &p->hot;
    hot->threshold = summary_threshold(&p->summary, SUMMARY_HOT);
    if (!feedback_sorted(p->f, FEEDBACK_BY_TOTAL, &hot->list, p->err))
        return false;
    hot->all_count = hot->list.count;
    hot->list.count = 0;
    for (size_t i = 0; i < hot->all_count; i++) {
        struct feedback_function *function = hot->list.data[i];
        hot->all_total = saturating_add(hot->all_total, function->body.total);
        if (feedback_line_totals(&function->body, 0).max >= hot->threshold) {
            hot->total = saturating_add(hot->total, function->body.total);
            hot->list.data[hot->list.count++] = function;
        }
    }
    hot->shown = MIN(hot->list.count, p->options->hot_limit ? p->options->hot_limit : SIZE_MAX);
    return true;
}

static bool show_samples(struct input *in, const struct show_options *o, struct output *out,
                         whet_error *err)
{
    CLEANUP(feedback_close_scoped) struct feedback_file *file = feedback_open_to_print(in, err);
    if (!file)
        return false;
    file->symbol_cutoff = o->symbol_cutoff;
    if (o->sections) {
        if (file->format != FEEDBACK_EXTENSIBLE)
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: has no sections; only the extensible binary format does",
                             file->name);
        (o->json ? print_json_sections : print_sections)(&file->decoder, out);
        return true;
    }
    struct printer p = {.f = &file->profile, .options = o, .out = out, .json.out = out, .err = err};
    bool ok = choose_functions(&p, file) && (!o->symbols || feedback_load_symbols(file, err)) &&
              (!(o->summary || o->hot) || feedback_file_summary(file, &p.summary, err)) &&
              (!o->hot || find_hot(&p)) && (o->json ? show_json : show_text)(&p);
    vec_free(&p.functions);
    vec_free(&p.hot.list);
    vec_free(&p.targets.ranked);
    vec_free(&p.name);
    return ok;
}

static bool show_folder(const char *path, const struct show_options *o, struct output *out,
                        whet_error *err)
{
    CLEANUP(counted_free) struct counted_list list = {0};
    return counted_add_folder(&list, path, o->warnings, err) && counted_finish(&list, err) &&
           counted_show(&list, path, o, out, err);
}

static bool show_counters(struct input *in, const struct show_options *o, struct output *out,
                          whet_error *err)
{
    whet_bytes bytes;
    if (!feedback_map_input(in, &bytes, err))
        return false;
    const char *name = input_name(in);
    CLEANUP(counted_free) struct counted_list list = {0};
    bool ok = instrumented_is_profile(bytes)
                  ? counted_add_llvm(&list, bytes, name, err)
                  : counted_add_gcc(&list, bytes, name, o->warnings, err);
    file_unmap(bytes);
    return ok && counted_finish(&list, err) && counted_show(&list, name, o, out, err);
}

bool feedback_show(const char *path, const struct show_options *options, struct output *out,
                   whet_error *err)
{
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return show_folder(path, options, out, err);
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    whet_bytes start;
    if (!in || !input_peek(in, MAGIC_SIZE, &start, err))
        return false;
    bool has_counters =
        instrumented_is_profile(start) || (gcov_has_counts_magic(start) && !gcc_is_profile(start));
    return (has_counters ? show_counters : show_samples)(in, options, out, err);
}
