/* SPDX-License-Identifier: MIT
 * Writes a report's rows as a table, or as a tree. */
#include <ctype.h>

#include "base/escape.h"
#include "base/setting.h"
#include "view/fit.h"
#include "view/quantity.h"
#include "view/report/parts.h"

enum {
    MAX_COLUMN = 32, /* A longer module or file pushes the rest of its row to the right. */
    SHARE_COLUMN = 7,
    DEEPEST_INDENT = 64, /* In forks. */
};

/* In columns of the terminal; 0 for a column that is left out. */
struct widths {
    size_t weight, module, place, labels[MOST_LABEL_COLUMNS];
};

void text_write_function(const struct report *r, const struct row *row, size_t room)
{
    const char *inlined = !row->inlined ? "" : row->called ? " (partly inlined)" : " (inlined)";
    const char *interpreted = !row->interpreted ? ""
                              : row->compiled   ? " (partly interpreted)"
                                                : " (interpreted)";
    size_t marks = strlen(inlined) + strlen(interpreted);
    fit_name(r->out, row->frame->name, room == SIZE_MAX ? room : fit_room(room, marks));
    if (!marks)
        return;
    style(r, DIM);
    output_format(r->out, "%s%s", inlined, interpreted);
    style(r, PLAIN);
}

static void widen(size_t *width, const char *title, whet_bytes cell)
{
    size_t needed = MAX(strlen(title), MIN(escape_terminal_width(cell), MAX_COLUMN));
    if (cell.size)
        *width = MAX(*width, needed);
}

static const char *title_of_place(const struct keys *keys)
{
    return keys->line ? "Line" : "File";
}

static whet_bytes place_of(const struct report *r, const struct frame *frame, struct listing *room)
{
    if (!r->keys.function || !r->keys.file)
        return (whet_bytes){0};
    if (!r->keys.line)
        return frame->file.size ? bytes_basename(frame->file) : bytes_of("?");
    *room = fit_place(frame->file, frame->line);
    return bytes_of(room->text);
}

static bool shows_modules(const struct report *r)
{
    return r->keys.function ? !r->options->is_tree || r->keys.module
                            : r->keys.file && r->keys.module;
}

static void measure(const struct report *r, const struct row *row, struct widths *w)
{
    struct listing room;
    widen(&w->weight, "Total", bytes_of(quantity_of_weight(r->selection, row->self.weight).text));
    widen(&w->weight, "Total", bytes_of(quantity_of_weight(r->selection, row->total.weight).text));
    if (shows_modules(r))
        widen(&w->module, "Module", bytes_basename(row->frame->module));
    widen(&w->place, title_of_place(&r->keys), place_of(r, row->frame, &room));
    for (size_t i = 0; !r->options->is_tree && i < r->keys.label_count; i++)
        widen(&w->labels[i], r->keys.labels[i], keys_format(r, row->group, i, &room));
}

/* Returns the columns that it took. The last cell of a row is not padded. */
static size_t write_cell(const struct report *r, whet_bytes text, size_t width, bool is_last)
{
    if (width && is_last)
        escape_terminal(r->out, text);
    else if (width)
        fit_cell(r->out, text, width);
    return width ? MAX(width, escape_terminal_width(text)) + 2 : 0;
}

static size_t write_weight(const struct report *r, uint64_t weight, size_t width, bool highlight)
{
    uint64_t whole =
        r->options->relation ? r->rows.subject.total.weight : r->selection->total.weight;
    uint64_t size = weight_magnitude(r->selection->form, weight);
    whole = weight_magnitude(r->selection->form, whole);
    if (highlight && size > whole / 100)
        style(r, size > whole / 20 ? RED : YELLOW);
    output_format(r->out, "%*s  ", SHARE_COLUMN,
                  quantity_of_share(r->selection, weight, whole).text);
    style(r, PLAIN);
    output_format(r->out, "%*s  ", (int)width, quantity_of_weight(r->selection, weight).text);
    return SHARE_COLUMN + width + 4;
}

static bool is_last_label(const struct report *r, size_t column)
{
    return !keys_have_code(&r->keys) && column + 1 == r->keys.label_count;
}

static void write_titles(const struct report *r, const struct widths *w)
{
    const struct keys *keys = &r->keys;
    style(r, BOLD);
    if (keys_have_code(keys))
        output_format(r->out, "%*s  %*s  ", SHARE_COLUMN, "Self%", (int)w->weight, "Self");
    output_format(r->out, "%*s  %*s  ", SHARE_COLUMN, "Total%", (int)w->weight, "Total");
    for (size_t i = 0; i < keys->label_count; i++) {
        struct listing title = {0};
        listing_add(&title, "%s", keys->labels[i]);
        title.text[0] = (char)toupper((uint8_t)title.text[0]);
        write_cell(r, bytes_of(title.text), w->labels[i], is_last_label(r, i));
    }
    write_cell(r, bytes_of("Module"), w->module, false);
    write_cell(r, bytes_of(title_of_place(keys)), w->place, false);
    static const char *const functions[] = {"Function", "Caller", "Callee"};
    output_text(r->out, keys->function ? functions[r->options->is_tree ? 0 : r->options->relation]
                        : keys->file   ? "File"
                        : keys->module ? "Module"
                                       : "");
    style(r, PLAIN);
    output_text(r->out, "\n");
}

static size_t write_cells(const struct report *r, const struct row *row, const struct widths *w)
{
    struct listing room;
    bool has_self = keys_have_code(&r->keys), by_total = r->options->by_total || !has_self;
    size_t used = has_self ? write_weight(r, row->self.weight, w->weight, !by_total) : 0;
    used += write_weight(r, row->total.weight, w->weight, by_total);
    for (size_t i = 0; i < r->keys.label_count; i++)
        used +=
            write_cell(r, keys_format(r, row->group, i, &room), w->labels[i], is_last_label(r, i));
    style(r, DIM);
    used += write_cell(r, bytes_basename(row->frame->module), w->module, false);
    style(r, PLAIN);
    return used + write_cell(r, place_of(r, row->frame, &room), w->place, false);
}

static void write_name(const struct report *r, const struct row *row, size_t used)
{
    const struct frame *frame = row->frame;
    size_t room = fit_room(r->options->width, used);
    if (r->keys.function) {
        text_write_function(r, row, room);
    } else if (frame->file.size) {
        fit_name(r->out, frame->file, room);
    } else if (r->keys.file) {
        output_text(r->out, frame->module.size ? "? in " : "?");
        escape_terminal(r->out, bytes_basename(frame->module));
    } else if (r->keys.module) {
        fit_name(r->out, frame->module.size ? frame->module : bytes_of(PROFILE_UNKNOWN), room);
    }
    output_text(r->out, "\n");
}

static void write_group(const struct report *r, uint32_t group)
{
    struct listing room;
    style(r, BOLD);
    for (size_t i = 0; i < r->keys.label_count; i++) {
        output_text(r->out, i ? " " : "");
        escape_terminal(r->out, keys_format(r, group, i, &room));
    }
    style(r, PLAIN);
    output_text(r->out, "\n");
}

/* A row that is its parent's only one stands right below it, so that only forks take room. */
static size_t write_lines(const struct report *r, const struct branch *branch)
{
    const struct branch *forks[DEEPEST_INDENT];
    size_t count = 0, most = DEEPEST_INDENT;
    if (r->options->width)
        most = MIN(MAX(r->options->width / 10, (size_t)4), most);
    for (const struct branch *b = branch; b->parent && count < most;) {
        if (!b->is_only)
            forks[count++] = b;
        b = &r->branches.data[b->fork - 1];
    }
    style(r, DIM);
    for (size_t i = count; i-- > 0;)
        output_text(r->out, forks[i] != branch ? forks[i]->is_last ? "  " : "│ "
                            : branch->is_last  ? "└ "
                                               : "├ ");
    style(r, PLAIN);
    return 2 * count;
}

static void write_tree(const struct report *r, const struct widths *w)
{
    for (size_t i = 0; i < r->branches.count && !r->out->failure; i++) {
        const struct branch *branch = &r->branches.data[i];
        output_text(r->out, i && !branch->parent ? "\n" : "");
        size_t used = write_cells(r, &branch->row, w);
        used += write_lines(r, branch);
        if (r->keys.label_count && !branch->parent)
            write_group(r, branch->row.group);
        else
            write_name(r, &branch->row, used);
    }
    if (r->options->least_share > 0 && !r->options->is_bare)
        output_format(r->out, "\nRows under %g%% are left out; %s changes that\n",
                      r->options->least_share, setting("the least share"));
}

void text_write(const struct report *r)
{
    struct widths w = {.weight = strlen("Total")};
    size_t count = r->options->is_tree ? 0 : r->rows.items.count;
    for (size_t i = 0; i < count; i++)
        measure(r, &r->rows.items.data[i], &w);
    for (size_t i = 0; i < r->branches.count; i++)
        measure(r, &r->branches.data[i].row, &w);
    if (!r->options->is_bare)
        heading_write(r);
    write_titles(r, &w);
    if (r->options->is_tree)
        write_tree(r, &w);
    for (const struct row *row = r->rows.items.data; row < r->rows.items.data + count; row++)
        write_name(r, row, write_cells(r, row, &w));
    if (count && count < r->row_count && !r->options->is_bare)
        output_format(r->out, "\n%s of %s rows; %s shows all\n", quantity_count(count).text,
                      quantity_count(r->row_count).text, setting("lifting the limit"));
}
