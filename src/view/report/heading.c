/* SPDX-License-Identifier: MIT
 * What a report says before its rows: of the inputs, of the chosen samples, and of their waits. */
#include "base/escape.h"
#include "base/setting.h"
#include "profile/origin.h"
#include "profile/waits.h"
#include "view/fit.h"
#include "view/quantity.h"
#include "view/report/parts.h"

enum {
    MAX_COMMAND = 200, /* In characters. JSON has all of a longer one. */
    LABEL_WIDTH = 11,
    SHOWN_WAITS = 5,
    WAIT_FRAMES = 3,
};

/* The blocked time of one system call at one place. For wakers, `call` is the thread's name. */
struct long_wait {
    uint64_t weight;
    uint32_t call;
    size_t count;
    struct frame frames[WAIT_FRAMES]; /* Innermost first. */
};

static void write_label(const struct report *r, const char *label)
{
    style(r, BOLD);
    output_format(r->out, "%-*s", LABEL_WIDTH, label);
    style(r, PLAIN);
}

/* The unit's name comes from the input, so it is escaped. */
static void write_with_unit(const struct report *r, const char *before, uint64_t weight)
{
    output_text(r->out, before);
    escape_terminal(r->out, bytes_of(quantity_of_weight_with_unit(r->selection, weight).text));
}

static void write_origin_text(const struct report *r, const char *label, struct origin_text text)
{
    if (text.first.size == 0)
        return;
    write_label(r, label);
    whet_bytes shown = utf8_prefix(text.first, MAX_COMMAND);
    escape_terminal(r->out, shown);
    output_format(r->out, "%s%s\n", shown.size < text.first.size ? "…" : "",
                  text.differs ? ", and others" : "");
}

static void write_origin_time(const struct report *r, const char *label, struct origin_time time,
                              size_t inputs, const char *remark)
{
    if (time.inputs == 0)
        return;
    write_label(r, label);
    output_text(r->out,
                quantity_with_unit(time.nanoseconds, weight_unit_of(UNIT_NANOSECONDS)).text);
    if (time.inputs < inputs)
        output_format(r->out, " in %s of", quantity_count(time.inputs).text);
    if (inputs > 1)
        output_format(r->out, "%s %s inputs", time.inputs < inputs ? "" : " in",
                      quantity_count(inputs).text);
    output_format(r->out, "%s\n", remark);
}

static const char *remark_on_cpu_time(const struct origin *origin)
{
    if (!origin->sums_samples)
        return origin->omits_kernel ? "; the samples leave out the part in the kernel" : "";
    return origin->omits_kernel ? ", from samples that leave out the kernel" : ", from the samples";
}

static void write_origin(const struct report *r)
{
    struct origin origin = profile_origin(r->selection->profile);
    write_origin_text(r, "Command", origin.command);
    write_origin_text(r, "Host", origin.host);
    write_origin_time(r, "Duration", origin.duration, origin.inputs,
                      origin.is_unfinished ? "; the recorder had not finished" : "");
    write_origin_time(r, "CPU time", origin.cpu_time, origin.inputs, remark_on_cpu_time(&origin));
}

static void write_events(const struct report *r)
{
    const struct selection *s = r->selection;
    write_label(r, "Event");
    escape_terminal(r->out, bytes_of(selection_describe_event(s).text));
    struct listing others = {0};
    selection_list_others(s, &others);
    if (others.count) {
        output_format(r->out, "; %s chooses another: ", setting("the event option"));
        escape_terminal(r->out, bytes_of(others.text));
    }
    output_text(r->out, "\n");
}

static void write_samples(const struct report *r)
{
    const struct selection *s = r->selection;
    write_label(r, "Samples");
    if (!s->has_counts && s->unit.kind != UNIT_SAMPLES) {
        output_text(r->out, "not counted in the input\n");
        return;
    }
    output_text(r->out, quantity_of_count(s, s->total.samples).text);
    if (s->total.samples < s->event->samples)
        output_format(r->out, " of %s", quantity_of_count(s, s->event->samples).text);
    output_format(r->out, ", %s lost", quantity_count(s->event->lost).text);
    if (s->event->lost)
        output_format(
            r->out, " (%s)",
            quantity_share(s->event->lost, saturating_add(s->event->samples, s->event->lost)).text);
    output_text(r->out, "\n");
}

static int compare_places(const struct long_wait *a, const struct long_wait *b)
{
    int order = COMPARE(a->count, b->count);
    for (size_t i = 0; !order && i < a->count; i++)
        order = frame_compare_functions(&a->frames[i], &b->frames[i]);
    return order;
}

static int by_place(const void *left, const void *right, void *profile)
{
    const struct long_wait *a = left, *b = right;
    return compare_places(a, b)
               ?: bytes_compare(profile_string(profile, a->call), profile_string(profile, b->call));
}

static int longest_first(const void *left, const void *right, void *profile)
{
    const struct long_wait *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: by_place(a, b, profile);
}

bool heading_prepare(struct report *r, whet_error *err)
{
    const struct selection *s = r->selection;
    const struct profile *profile = s->profile;
    const struct report_options *o = r->options;
    if (s->event->kind != PROFILE_EVENT_WALL)
        return true;
    bool lists_waits = !o->key_count && !o->relation && !o->is_tree && !s->form.is_signed;
    uint32_t key = s->shows_wakers ? PROFILE_KEY_THREAD
                                   : strings_find(&profile->strings, bytes_of(PROFILE_CALL_KEY));
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        enum thread_state_kind state = profile_state_of(profile, sample->labels);
        if (state < THREAD_STATE_COUNT)
            r->states[state] += amount_of(sample).weight;
        r->has_states |= state < THREAD_STATE_COUNT;
        if ((state != THREAD_BLOCKED && !s->shows_wakers) || !lists_waits)
            continue;
        const struct profile_label *call = profile_find_label(profile, sample->labels, key);
        struct long_wait wait = {.weight = sample->weight, .call = call ? call->text : 0};
        wait.count = profile_place_of_wait(profile, sample->stack, wait.frames, WAIT_FRAMES);
        if (!vec_push(&r->waits, err, wait))
            return false;
    }
    vec_sort_with(&r->waits, by_place, (void *)profile);
    size_t kept = 0;
    for (struct long_wait *all = r->waits.data, *next = all; next < all + r->waits.count; next++)
        if (kept && by_place(&all[kept - 1], next, (void *)profile) == 0)
            all[kept - 1].weight += next->weight;
        else
            all[kept++] = *next;
    r->waits.count = kept;
    vec_sort_with(&r->waits, longest_first, (void *)profile);
    return true;
}

static void write_states(const struct report *r)
{
    const struct selection *s = r->selection;
    if (r->has_states)
        write_label(r, "States");
    for (size_t i = 0; r->has_states && i < THREAD_STATE_COUNT; i++)
        output_format(r->out, "%s %s%s", quantity_of_share(s, r->states[i], s->total.weight).text,
                      thread_state_names[i], i + 1 < THREAD_STATE_COUNT ? ", " : "\n");
    if (!s->idle.weight)
        return;
    write_label(r, "Idle");
    escape_terminal(r->out, bytes_of(quantity_describe_idle(s).text));
    output_format(r->out, "; %s shows that\n", setting("showing idle waits"));
}

static void write_wait(const struct report *r, const struct long_wait *wait, size_t call_width)
{
    const struct selection *s = r->selection;
    output_format(r->out, "%7s  %10s  ", quantity_of_share(s, wait->weight, s->total.weight).text,
                  quantity_of_weight(s, wait->weight).text);
    if (call_width)
        fit_cell(r->out, profile_string(s->profile, wait->call), call_width);
    size_t left = r->options->width ? fit_room(r->options->width, call_width + 23) : SIZE_MAX;
    for (size_t i = 0; i < wait->count; i++) {
        size_t width = escape_terminal_width(wait->frames[i].name) + 3;
        if (i && width > left)
            break;
        output_text(r->out, i ? " < " : "");
        fit_name(r->out, wait->frames[i].name, left);
        left -= left == SIZE_MAX ? 0 : MIN(left, width);
    }
    output_text(r->out, "\n");
}

static void write_waits(const struct report *r)
{
    size_t count = MIN(r->waits.count, (size_t)SHOWN_WAITS), width = 0;
    const char *title = r->selection->shows_wakers ? "Woken by" : "Call";
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        whet_bytes call = profile_string(r->selection->profile, r->waits.data[i].call);
        width = call.size ? MAX(MAX(width, escape_terminal_width(call)), strlen(title)) : width;
    }
    style(r, BOLD);
    output_format(r->out, "%7s  %10s  ", "Total%", "Blocked");
    if (width)
        fit_cell(r->out, bytes_of(title), width);
    output_text(r->out, "Function < callers");
    style(r, PLAIN);
    output_text(r->out, "\n");
    for (size_t i = 0; i < count; i++)
        write_wait(r, &r->waits.data[i], width);
    output_text(r->out, "\n");
}

void heading_write(const struct report *r)
{
    const struct selection *s = r->selection;
    write_origin(r);
    write_events(r);
    write_samples(r);
    write_label(r, "Total");
    write_with_unit(r, "", s->total.weight);
    if (s->form.is_signed)
        write_with_unit(r, "; the net change is ", s->net);
    output_text(r->out, "\n");
    write_label(r, "Truncated");
    output_format(r->out, "%s of the stacks\n",
                  quantity_share(s->truncated.samples, s->total.samples).text);
    write_states(r);
    if (r->options->relation) {
        const struct row *subject = &r->rows.subject;
        write_label(r, r->options->relation == RELATION_CALLERS ? "Callers of" : "Callees of");
        text_write_function(r, subject, SIZE_MAX);
        write_with_unit(r, ": ", subject->total.weight);
        output_format(r->out, ", %s of the total\n",
                      quantity_of_share(s, subject->total.weight, s->total.weight).text);
    }
    output_text(r->out, "\n");
    write_waits(r);
}

static void write_json_events(struct json *document, const struct profile *profile)
{
    json_open(document, "events", '[');
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        struct json j = json_open_line(document, NULL);
        json_text_or_null(&j, "name", profile_string(profile, event->name));
        json_text_or_null(&j, "unit", event->unit.name);
        json_count(&j, "samples", event->decimals, event->samples);
        json_number(&j, "lost", event->lost);
        json_close(&j, '}');
    }
    json_close(document, ']');
}

static void write_json_time(struct json *j, const char *key, struct origin_time time, size_t inputs)
{
    if (time.inputs && time.inputs == inputs)
        json_number(j, key, time.nanoseconds);
    else
        json_null(j, key);
}

/* Each value holds for all the inputs, or is null. */
static void write_json_origin(struct json *j, const struct profile *profile)
{
    struct origin origin = profile_origin(profile);
    const whet_bytes none = {0};
    json_text_or_null(j, "command", origin.command.differs ? none : origin.command.first);
    json_text_or_null(j, "host", origin.host.differs ? none : origin.host.first);
    write_json_time(j, "duration", origin.duration, origin.inputs);
    write_json_time(j, "cpu_time", origin.cpu_time, origin.inputs);
    json_boolean(j, "omits_kernel", origin.omits_kernel);
    json_boolean(j, "unfinished", origin.is_unfinished);
    json_open(j, "warnings", '[');
    for (whet_bytes rest = warning_log_text(&profile->warnings), message;
         warning_log_next(&rest, &message);)
        json_string(j, NULL, message);
    json_close(j, ']');
}

void heading_write_json(const struct report *r, struct json *j)
{
    const struct selection *s = r->selection;
    write_json_origin(j, s->profile);
    json_text_or_null(j, "event", profile_string(s->profile, s->event->name));
    json_text_or_null(j, "unit", s->unit.name);
    weight_write(json_raw(j, "total"), s->form, s->total.weight);
    if (s->form.is_signed)
        weight_write(json_raw(j, "net"), s->form, s->net);
    json_count(j, "samples", s->form.decimals, s->total.samples);
    json_count(j, "truncated_samples", s->form.decimals, s->truncated.samples);
    write_json_events(j, s->profile);
    if (!r->has_states)
        return;
    struct json states = json_open_line(j, "states");
    for (size_t i = 0; i < THREAD_STATE_COUNT; i++)
        weight_write(json_raw(&states, thread_state_names[i]), s->form, r->states[i]);
    json_close(&states, '}');
    weight_write(json_raw(j, "idle"), s->form, s->idle.weight);
}
