/* SPDX-License-Identifier: MIT
 * Keys about code choose what a frame keeps. All others are labels, and sort samples into groups.
 */
#include <inttypes.h>

#include "base/setting.h"
#include "view/report/parts.h"

bool report_is_code_key(const char *key)
{
    return !strcmp(key, "function") || !strcmp(key, "line") || !strcmp(key, "file") ||
           !strcmp(key, "module");
}

/* A frame that whet made up, such as "[blocked]", has no module, and stands for itself. */
static bool by_file_and_module(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    bool is_made_up = !frame->module.size && bytes_starts_with(frame->name, "[");
    *frame =
        (struct frame){.module = is_made_up ? frame->name : frame->module, .file = frame->file};
    return true;
}

static bool by_module(struct frame *frame, struct arena *arena, whet_error *err)
{
    frame->file = (whet_bytes){0};
    return by_file_and_module(frame, arena, err);
}

static bool by_file(struct frame *frame, struct arena *arena, whet_error *err)
{
    if (frame->file.size)
        frame->name = frame->module = (whet_bytes){0};
    return by_file_and_module(frame, arena, err);
}

static bool by_function_and_file(struct frame *frame, struct arena *arena, whet_error *err)
{
    frame->line = 0;
    return tree_by_line(frame, arena, err);
}

static bool by_nothing(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){0};
    return true;
}

static tree_simplify *simplify_for(const struct keys *k)
{
    if (k->function)
        return k->line ? tree_by_line : k->file ? by_function_and_file : tree_by_function;
    if (k->file)
        return k->module ? by_file_and_module : by_file;
    return k->module ? by_module : by_nothing;
}

static void add_column(struct keys *k, const char *label)
{
    for (size_t i = 0; i < k->label_count; i++)
        if (strcmp(k->labels[i], label) == 0)
            return;
    k->labels[k->label_count++] = label;
    if (strcmp(label, REPORT_TIME_KEY) == 0)
        k->time_column = k->label_count;
}

static void add_key(struct keys *k, const char *key)
{
    k->line |= !strcmp(key, "line");
    k->function |= k->line || !strcmp(key, "function");
    k->file |= k->line || !strcmp(key, "file");
    k->module |= !strcmp(key, "module");
    if (!strcmp(key, "thread") || !strcmp(key, "process")) {
        add_column(k, key);
        add_column(k, *key == 't' ? "tid" : "pid");
    } else if (!strcmp(key, "thread-name") || !strcmp(key, "process-name")) {
        add_column(k, *key == 't' ? "thread" : "process");
    } else if (!report_is_code_key(key)) {
        add_column(k, key);
    }
}

static bool add_group(struct keys *k, const struct profile *profile, uint32_t set,
                      struct strings *groups, whet_error *err)
{
    struct profile_label values[MOST_LABEL_COLUMNS] = {0};
    for (size_t i = 0; i < k->label_count; i++) {
        const struct profile_label *label = profile_find_label(
            profile, set, strings_find(&profile->strings, bytes_of(k->labels[i])));
        values[i] = label ? *label : values[i];
        values[i].is_whole_name = 0;
    }
    size_t known = strings_count(groups);
    whet_bytes all = {(const uint8_t *)values, k->label_count * sizeof *values};
    if (!strings_intern(groups, all, &k->group_of[set], err))
        return false;
    for (size_t i = 0; strings_count(groups) > known && i < k->label_count; i++)
        if (!vec_push(&k->values, err, values[i]))
            return false;
    return true;
}

COLD static bool no_such_label(const struct selection *s, const char *label, whet_error *err)
{
    const struct profile *profile = s->profile;
    AUTO_FREE bool *is_listed = heap_new(bool, strings_count(&profile->strings), err);
    struct listing others = {0};
    if (!is_listed)
        return false;
    listing_add(&others, "function, line, file, module");
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_label_set set = profile->label_sets.data[s->samples.data[i].labels];
        for (uint32_t k = set.first; k < set.first + set.count; k++) {
            uint32_t key = profile->all_labels.data[k].key;
            if (!is_listed[key])
                listing_add(&others, "%.*s", BYTES(profile_string(profile, key)));
            is_listed[key] = true;
        }
    }
    bool is_of_waits = !strcmp(label, PROFILE_STATE_KEY) || !strcmp(label, PROFILE_CALL_KEY) ||
                       !strcmp(label, REPORT_WAIT_KEY);
    return error_set(err, WHET_NOT_FOUND, "no chosen sample has a '%.100s'%s%s; they have %s",
                     label, is_of_waits ? ", which takes the waits of " : "",
                     is_of_waits ? setting("a recording of wall-clock time") : "", others.text);
}

/* A thread may have only a name or only an id. */
static bool is_optional(const struct keys *k, size_t column, const bool *is_found)
{
    static const char *const pairs[][2] = {{"thread", "tid"}, {"process", "pid"}};
    for (size_t other = 0; other < k->label_count; other++)
        for (size_t i = 0; is_found[other] && i < 2 * COUNT_OF(pairs); i++)
            if (!strcmp(k->labels[column], pairs[i / 2][i % 2]) &&
                !strcmp(k->labels[other], pairs[i / 2][!(i % 2)]))
                return true;
    return false;
}

/* As few decimals as the slices need. */
static int decimals_of_times(const struct keys *k)
{
    uint64_t unit = 1000000000;
    int decimals = 0;
    for (size_t i = k->time_column - 1; i < k->values.count; i += k->label_count)
        for (; k->values.data[i].number % unit; unit /= 10)
            decimals++;
    return decimals;
}

bool keys_open(struct keys *k, const struct selection *s, const struct report_options *options,
               whet_error *err)
{
    if (options->key_count > MOST_LABEL_COLUMNS / 2)
        return error_set(err, WHET_OVER_LIMIT, "a report has at most %d keys",
                         MOST_LABEL_COLUMNS / 2);
    for (size_t i = 0; i < options->key_count; i++)
        add_key(k, options->keys[i]);
    k->function |=
        !options->key_count || options->relation || (options->is_tree && !keys_have_code(k));
    k->simplify = simplify_for(k);
    if (!k->label_count)
        return true;
    CLEANUP(strings_free) struct strings groups = {0};
    bool is_found[MOST_LABEL_COLUMNS] = {0};
    /* Group 0 is unused, so that it can mean "not known yet". */
    if (!(k->group_of = heap_new(uint32_t, s->profile->label_sets.count, err)) ||
        !vec_extend(&k->values, k->label_count, err))
        return false;
    for (size_t i = 0; i < s->samples.count; i++) {
        uint32_t set = s->samples.data[i].labels;
        if (!k->group_of[set] && !add_group(k, s->profile, set, &groups, err))
            return false;
    }
    for (size_t i = 0; i < k->values.count; i++)
        is_found[i % k->label_count] |= k->values.data[i].key != 0;
    for (size_t i = 0; i < k->label_count; i++)
        if (!is_found[i] && !is_optional(k, i, is_found))
            return no_such_label(s, k->labels[i], err);
    k->time_decimals = k->time_column ? decimals_of_times(k) : 0;
    return true;
}

int keys_compare(const struct keys *k, const struct profile *profile, uint32_t a, uint32_t b)
{
    int order = 0;
    for (size_t i = 0; !order && i < k->label_count; i++) {
        const struct profile_label *x = &keys_values(k, a)[i], *y = &keys_values(k, b)[i];
        order = bytes_compare(profile_string(profile, x->text), profile_string(profile, y->text))
                    ?: COMPARE(x->number, y->number);
    }
    return order;
}

whet_bytes keys_format(const struct report *r, uint32_t group, size_t column, struct listing *room)
{
    const struct profile *profile = r->selection->profile;
    const struct profile_label *value = &keys_values(&r->keys, group)[column];
    whet_bytes unit = profile_string(profile, value->unit);
    *room = (struct listing){0};
    if (value->text || !value->key)
        return value->key ? profile_string(profile, value->text) : bytes_of("-");
    if (column + 1 == r->keys.time_column)
        listing_add(room, "%.*f s", r->keys.time_decimals, (double)value->number / 1e9);
    else
        listing_add(room, "%" PRId64 "%s%.*s", (int64_t)value->number, unit.size ? " " : "",
                    BYTES(unit));
    return bytes_of(room->text);
}

void keys_write_json(const struct report *r, uint32_t group, struct json *j)
{
    json_open(j, "labels", '{');
    for (size_t i = 0; i < r->keys.label_count; i++) {
        const struct profile_label *value = &keys_values(&r->keys, group)[i];
        json_key(j, bytes_of(r->keys.labels[i]));
        if (value->text || !value->key)
            json_text_or_null(j, NULL, profile_string(r->selection->profile, value->text));
        else
            output_format(json_raw(j, NULL), "%" PRId64, (int64_t)value->number);
    }
    json_close(j, '}');
}

void keys_free(struct keys *k)
{
    free(k->group_of);
    vec_free(&k->values);
}
