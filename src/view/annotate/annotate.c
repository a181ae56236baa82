/* SPDX-License-Identifier: MIT
 * The steps of an annotation. */
#include "base/setting.h"
#include "view/annotate/parts.h"
#include "view/callee.h"

static int compare_places(uint32_t a_file, uint32_t a_line, uint32_t b_file, uint32_t b_line)
{
    return COMPARE(a_file, b_file) ?: COMPARE(a_line, b_line);
}

static int by_line(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    return compare_places(a->file, a->line, b->file, b->line);
}

static int by_line_and_weight(const void *left, const void *right, void *annotation)
{
    const struct line_callee *a = left, *b = right;
    int order = compare_places(a->file, a->line, b->file, b->line);
    order = order
                ?: COMPARE(magnitude(annotation, b->share.total),
                           magnitude(annotation, a->share.total));
    return order ?: frame_compare_functions(&a->frame, &b->frame);
}

static bool add_instructions(struct annotation *a, whet_error *err)
{
    bool has_branches = executions_are_recorded(a->selection->profile);
    whet_error why_not;
    if (!a->options->shows_instructions && !has_branches)
        return true;
    if (!instructions_find(a, &why_not, err))
        return false;
    if (a->instructions.count)
        return !has_branches || executions_count(a, err);
    return !a->options->shows_instructions ||
           error_set(err, why_not.status, "cannot disassemble '%.200s': %s", a->options->name,
                     why_not.message);
}

/* A function's first line is known without its file, so it is taken to be that of its heaviest. */
static void weigh_files(struct annotation *a)
{
    size_t heaviest = 0;
    for (size_t i = 0; i < a->lines.count; i++) {
        const struct annotated_line *line = &a->lines.data[i];
        struct annotated_file *file = &a->files.data[line->file];
        file->weight += magnitude(a, line->share.total);
        file->wanted.last_line = line->line;
        heaviest = file->weight > a->files.data[heaviest].weight ? line->file : heaviest;
    }
    for (size_t i = 0; i < a->files.count; i++)
        if (i != heaviest)
            a->files.data[i].wanted.start_line = 0;
}

static bool add_sources(struct annotation *a, whet_error *err)
{
    const whet_warnings *warnings = a->options->load->warnings;
    bool has_lines = false;
    for (struct annotated_file *f = a->files.data; f < a->files.data + a->files.count; f++) {
        bool is_own = f->wanted.last_line;
        has_lines |= is_own;
        if (!f->wanted.path.size || !(is_own || a->options->shows_instructions))
            continue;
        if (!source_find(&a->search, &f->wanted, &f->source, err))
            return false;
        if (is_own && !f->source.fit)
            warning(warnings, "%.*s was not found; give its folder with %s", BYTES(f->wanted.path),
                    setting("a folder of sources"));
        if (f->source.doubt)
            warning(warnings, "%s %s", f->source.path, f->source.doubt);
    }
    return has_lines || a->options->shows_instructions ||
           error_set(
               err, WHET_NOT_FOUND,
               "'%.200s' has no source lines; that takes a binary built with -g, and %s needs "
               "none",
               a->options->name, setting("showing instructions"));
}

static void annotation_free(struct annotation *a)
{
    for (size_t i = 0; i < a->files.count; i++)
        source_free(&a->files.data[i].source);
    tree_free(&a->tree);
    vec_free(&a->files);
    vec_free(&a->lines);
    vec_free(&a->callees);
    vec_free(&a->sites);
    vec_free(&a->parts);
    vec_free(&a->instructions);
    table_free(&a->line_index);
    arena_free(&a->arena);
}

bool annotate_write(const struct selection *selection, const struct annotate_options *options,
                    struct output *out, whet_error *err)
{
    CLEANUP(annotation_free)
    struct annotation a = {.selection = selection,
                           .options = options,
                           .search = {.profile = selection->profile,
                                      .binaries = &options->load->search,
                                      .folders = options->source_folders,
                                      .folder_count = options->source_folder_count}};
    if (!tree_build(&a.tree, selection, TREE_NO_ROOT, tree_by_function, err) ||
        !(a.subject = callee_find(&a.tree, options->name, err)) || !lines_add_up(&a, err) ||
        !add_instructions(&a, err))
        return false;
    vec_sort(&a.lines, by_line);
    vec_sort_with(&a.callees, by_line_and_weight, &a);
    weigh_files(&a);
    if (!add_sources(&a, err))
        return false;
    if (!options->json)
        return annotation_write_text(&a, out, err);
    annotation_write_json(&a, out);
    return true;
}
