/* SPDX-License-Identifier: MIT
 * Joins a unit's scopes, names and lines into frames. */
#include "dwarf/lookup/resolver.h"

/* The lines and files of a split unit are those of its skeleton. */
static bool find_places(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                        whet_error *err)
{
    const struct dwarf_unit *unit = &resolver->unit;
    resolver->places.count = 0;
    if (!vec_extend(&resolver->places, query->count, err))
        return false;
    resolver->has_files = false;
    if (!dwarf_is_section_offset(unit->stmt_list))
        return true;
    struct dwarf_line_program program;
    resolver->held_lines_offset = unit->stmt_list.number;
    if (!dwarf_hold_line_program(unit->sections, unit->stmt_list.number, &resolver->held_lines_size,
                                 err) ||
        !dwarf_line_program_open(&program, unit->sections, unit->stmt_list.number, err))
        return dwarf_damage_note(query->damage, err, "the unit's files and lines");
    resolver->line_programs_run++;
    elf_trail_move(&resolver->lines_trail, query->object->elf,
                   (whet_bytes){unit->sections->data[DWARF_LINE].data + program.offset,
                                (size_t)(program.end_offset - program.offset)});
    dwarf_places_find(resolver->places.data, &program, query);
    resolver->has_files = true;
    return dwarf_files_read(&resolver->files, &program, unit, err) ||
           dwarf_damage_note(query->damage, err, "the files from there on");
}

static bool make_text_last(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                           whet_bytes *text, whet_error *err)
{
    bool file_will_close = query->unit == &resolver->split.unit && resolver->split.dwo;
    return text->size == 0 || !(file_will_close || dwarf_is_in_lazy_unit(query, *text)) ||
           (text->data = (const uint8_t *)arena_string(&resolver->arena, *text, err));
}

static bool read_functions(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                           whet_error *err)
{
    size_t count = resolver->scopes.items.count;
    resolver->functions.count = 0;
    if (!vec_extend(&resolver->functions, count, err))
        return false;
    struct dwarf_function *functions = resolver->functions.data;
    for (size_t i = 1; i < count; i++) {
        if (!dwarf_function_read(&functions[i], query->unit, resolver->scopes.items.data[i].offset,
                                 &resolver->references, err) &&
            !dwarf_damage_note(query->damage, err, "a function's name"))
            return false;
        if (!make_text_last(resolver, query, &functions[i].name, err) ||
            !make_text_last(resolver, query, &functions[i].linkage_name, err))
            return false;
    }
    return true;
}

static bool set_file(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                     uint64_t file, struct source_frame *frame, whet_error *err)
{
    return !resolver->has_files ||
           dwarf_files_path(&resolver->files, file, &resolver->arena, &frame->file, err) ||
           dwarf_damage_note(query->damage, err, "a file's name");
}

/* The innermost frame gets the line of the address's row. Each outer frame gets the line of the
 * call that was inlined into it. */
static bool make_frames(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                        size_t address_index, struct dwarf_answer *answer, whet_error *err)
{
    const struct dwarf_scope *scopes = resolver->scopes.items.data;
    uint32_t scope = resolver->scopes.innermost.data[address_index];
    struct dwarf_place place = resolver->places.data[address_index];
    bool has_file = place.sequence != 0;
    if (!scope && !has_file)
        return true;
    size_t count = scope ? scopes[scope].frame_count : 1;
    struct source_frame *frames = arena_new(&resolver->arena, struct source_frame, count, err);
    if (!frames)
        return false;
    *answer = (struct dwarf_answer){{frames, count}, scope != 0};
    for (size_t i = 0; i < count; i++, scope = scopes[scope].outer) {
        const struct dwarf_function *function = &resolver->functions.data[scope];
        frames[i] = (struct source_frame){
            .name = function->name,
            .linkage_name = function->linkage_name,
            .line = place.line,
            .column = place.column,
            .discriminator = place.discriminator,
            .start_line = function->decl_line,
        };
        if (scope < resolver->definitions.of_scopes.count)
            frames[i].definition = resolver->definitions.of_scopes.data[scope];
        if (has_file && !set_file(resolver, query, place.file, &frames[i], err))
            return false;
        has_file = function->call_file.kind == WHET_DWARF_CONSTANT;
        place = (struct dwarf_place){.file = dwarf_small_constant(function->call_file),
                                     .line = function->call_line,
                                     .column = function->call_column,
                                     .discriminator = function->call_discriminator,
                                     .sequence = 0};
    }
    return true;
}

/* A skeleton is worth using alone: it has the lines, and with -fsplit-dwarf-inlining the calls. */
bool dwarf_resolver_enter(struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                          const struct dwarf_unit_header *header, struct dwarf_damage *damage,
                          whet_error *err)
{
    struct dwarf_unit *unit = &resolver->unit;
    if (!dwarf_unit_open(unit, &shared->object.sections, header, NULL, &resolver->abbrevs, err))
        return false;
    resolver->entries = unit;
    resolver->references.own = &shared->index;
    resolver->references.supplementary = &shared->supplementary_index;
    resolver->references.skeleton = NULL;
    if (unit->dwo_name.kind == DWARF_ABSENT)
        return true;
    if (!dwarf_split_open(&resolver->split, &shared->object, unit, damage, err))
        return false;
    if (resolver->split.has_unit) {
        dwarf_references_forget(&resolver->references);
        resolver->references.own = &resolver->split.index;
        resolver->references.skeleton = unit;
        resolver->entries = &resolver->split.unit;
    }
    return true;
}

static bool resolve(struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                    struct dwarf_task *task, struct dwarf_damage *damage, whet_error *err)
{
    const struct dwarf_object *object = &shared->object;
    const struct dwarf_split *split = &resolver->split;
    elf_trail_move(&resolver->entries_trail, object->elf,
                   dwarf_bytes_of_unit(&object->sections, &task->unit));
    if (!dwarf_resolver_enter(resolver, shared, &task->unit, damage, err))
        return dwarf_damage_note(damage, err, "the unit");
    if (dwarf_resolver_lacks_split_unit(resolver) &&
        !(task->missing = arena_string(&resolver->arena, bytes_of(split->why.message), err)))
        return false;
    if (resolver->entries == &split->unit && !split->dwo)
        elf_trail_move(&resolver->package_trail, object->package.elf,
                       dwarf_bytes_of_unit(&split->sections, &split->unit.header));
    struct dwarf_query query = {.object = object,
                                .unit = resolver->entries,
                                .addresses = task->addresses,
                                .count = task->count,
                                .damage = damage};
    if (query.unit->children_offset)
        dwarf_index_note_decoded(&shared->index, task->unit.offset);
    if (!dwarf_scopes_find(&resolver->scopes, &query, err) ||
        !read_functions(resolver, &query, err) || !find_places(resolver, &query, err))
        return false;
    if (shared->wants_definitions && !dwarf_definitions_find(resolver, &query, err))
        return false;
    for (size_t i = 0; task->answers && i < task->count; i++)
        if (!make_frames(resolver, &query, i, &task->answers[i], err))
            return false;
    return true;
}

bool dwarf_resolver_run(struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                        struct dwarf_task *task, whet_error *err)
{
    struct dwarf_damage damage = {0};
    resolver->held_lines_size = 0;
    bool ok = resolve(resolver, shared, task, &damage, err);
    lazy_release(shared->object.sections.lazy[DWARF_LINE], resolver->held_lines_offset,
                 resolver->held_lines_size);
    if (!ok || damage.count == 0)
        return ok;
    task->damage = arena_string(&resolver->arena, bytes_of(damage.first.message), err);
    return task->damage != NULL;
}

void dwarf_resolver_free(struct dwarf_resolver *resolver)
{
    arena_free(&resolver->arena);
    dwarf_references_forget(&resolver->references);
    dwarf_split_close(&resolver->split);
    dwarf_abbrevs_free(&resolver->abbrevs);
    vec_free(&resolver->scopes.items);
    vec_free(&resolver->scopes.innermost);
    dwarf_files_free(&resolver->files);
    dwarf_definitions_free(&resolver->definitions);
    vec_free(&resolver->places);
    vec_free(&resolver->functions);
}
