/* SPDX-License-Identifier: MIT
 * Reads the statements of each basic block. The dump is meant for people, so a line that is not
 * understood is only evidence that goes unused. */
#include "feedback/reconstruct/gcc_dump.h"

#include "base/scan.h"

#define FUNCTION_START "\n;; Function "

struct dumped_call {
    whet_bytes callee;
    size_t mark;
};

struct dump_reader {
    struct graph graph;
    uint32_t block, discriminator;
    bool is_past_body;
    VEC(struct dumped_call) calls;
    size_t next_call; /* The first that may still be an indirect call's site. */
    uint32_t site_count, statement_count;
    whet_error *err;
};

static uint32_t cut_last_number(whet_bytes *text)
{
    size_t size = text->size;
    uint64_t value = 0;
    while (size && text_is_digit(text->data[size - 1]))
        size--;
    text_is_decimal(bytes_from(*text, size), &value);
    text->size = size ? size - 1 : 0;
    return (uint32_t)value;
}

/* Takes "[file:line:column] ", or from GCC 13 "[file:line:column discrim N] ". */
static bool scan_place(whet_bytes *line, struct place *place)
{
    whet_bytes text = text_until(*line, "] "), rest = text;
    if (!bytes_starts_with(text, "[") || !scan_past(line, "] "))
        return false;
    if (scan_past(&rest, " discrim "))
        place->discriminator = cut_last_number(&rest);
    text = text_until(text, " discrim ");
    place->column = cut_last_number(&text);
    place->line = cut_last_number(&text);
    return place->line > 0;
}

/* What a statement calls, such as "puts", "_6" or "OBJ_TYPE_REF(_6"; empty if it is no call. */
static whet_bytes callee_of(whet_bytes statement)
{
    statement = text_until(statement, "; [");
    text_cut_suffix(&statement, ";");
    if (!bytes_ends_with(statement, ")") || bytes_ends_with(statement, "(D)"))
        return (whet_bytes){0};
    whet_bytes value = text_until(statement, " (");
    if (scan_past(&value, " =") && scan_past(&statement, " = "))
        value = text_until(statement, " (");
    return value.size < statement.size && !bytes_starts_with(statement, "(")
               ? text_until(value, ";")
               : (whet_bytes){0};
}

static bool is_builtin(whet_bytes callee)
{
    static const char *const expanded[] = {".",       "__builtin_", "memcpy", "mempcpy",
                                           "memmove", "memset",     "bzero"};
    for (size_t i = 0; i < COUNT_OF(expanded); i++)
        if (i < 2 ? bytes_starts_with(callee, expanded[i]) : bytes_is(callee, expanded[i]))
            return true;
    return false;
}

static bool read_statement(struct dump_reader *r, whet_bytes line)
{
    struct graph_mark mark = {
        .place.discriminator = r->discriminator, .block = r->block, .site = GRAPH_NONE};
    if (!scan_place(&line, &mark.place) || bytes_starts_with(line, "#") ||
        bytes_starts_with(line, "//") || bytes_starts_with(line, "goto <") ||
        text_until(line, "{CLOBBER").size < line.size)
        return true;
    if (!vec_push(&r->graph.marks, r->err, mark))
        return false;
    if (bytes_starts_with(line, "if (") || bytes_starts_with(line, "switch (") ||
        bytes_starts_with(line, "goto ")) {
        mark.place.kind = PLACE_BRANCH;
        return vec_push(&r->graph.marks, r->err, mark);
    }
    struct dumped_call call = {.callee = callee_of(line), .mark = r->graph.marks.count};
    mark.place.kind = PLACE_CALL;
    return !call.callee.size || is_builtin(call.callee) ||
           (vec_push(&r->calls, r->err, call) && vec_push(&r->graph.marks, r->err, mark));
}

/* After the function's body, the dump repeats in order each statement whose values are counted. */
static void read_counted_statement(struct dump_reader *r, whet_bytes statement)
{
    whet_bytes callee = callee_of(statement);
    r->statement_count++;
    if (!callee.size || is_builtin(callee))
        return;
    for (size_t i = r->next_call; i < r->calls.count; i++) {
        if (bytes_equal(r->calls.data[i].callee, callee)) {
            r->graph.marks.data[r->calls.data[i].mark].site = r->site_count;
            r->next_call = i + 1;
            break;
        }
    }
    r->site_count++;
}

static bool read_line(struct dump_reader *r, whet_bytes line)
{
    uint64_t number;
    r->is_past_body |= bytes_is(line, "}");
    if (scan_text(&line, ";;   basic block ")) {
        bool is_known = scan_decimal(&line, &number) && number < r->graph.block_count;
        r->block = is_known ? (uint32_t)number : GRAPH_NONE;
        r->discriminator = 0;
    } else if (scan_text(&line, ";;")) {
        if (scan_past(&line, ", discriminator ") && scan_decimal(&line, &number))
            r->discriminator = (uint32_t)number;
    } else if (scan_text(&line, "Stmt ")) {
        read_counted_statement(r, line);
    } else if (scan_text(&line, "  ") && r->block != GRAPH_NONE && !r->is_past_body) {
        return read_statement(r, line);
    }
    return true;
}

static bool read_graph(struct dump_reader *r, whet_bytes text, const struct gcov_graph *notes)
{
    r->graph.block_count = (uint32_t)notes->block_count;
    r->graph.first_block = MIN(GCOV_EXIT_BLOCK + 1, r->graph.block_count - 1);
    for (size_t i = 0; i < notes->arc_count; i++) {
        /* Fake arcs also stand for computed gotos: one to the exit, and one from the entry. */
        struct gcov_arc arc = notes->arcs[i];
        bool has_other = (i && notes->arcs[i - 1].source == arc.source) ||
                         (i + 1 < notes->arc_count && notes->arcs[i + 1].source == arc.source);
        struct graph_edge edge = {.from = arc.source,
                                  .to = arc.destination,
                                  .is_unlikely = arc.flags & GCOV_FAKE && has_other &&
                                                 arc.source != GCOV_ENTRY_BLOCK};
        if (!vec_push(&r->graph.edges, r->err, edge))
            return false;
    }
    while (text.size)
        if (!read_line(r, scan_line(&text)))
            return false;
    return true;
}

/* "push" for "{anonymous}::Stack<int>::push<long>". DWARF has only this of a static function. */
static whet_bytes unqualified(whet_bytes name)
{
    size_t start = 0;
    for (size_t i = 0, depth = 0; i < name.size; i++) {
        if (!depth && bytes_starts_with(bytes_from(name, i), "operator"))
            return bytes_from(name, start);
        depth += name.data[i] == '<' || name.data[i] == '(';
        depth -= depth && (name.data[i] == '>' || name.data[i] == ')');
        start = !depth && name.data[i] == ':' ? i + 1 : start;
    }
    return text_until(bytes_from(name, start), "<");
}

/* A function's part of the dump starts "NAME (SYMBOL, funcdef_no=". Later parts for the same
 * function show it with its counters. */
bool gcc_dump_read(whet_bytes dump, const struct gcov_notes *notes, const struct strings *wanted,
                   dumped_functions *functions, graph_list *graphs, whet_error *err)
{
    CLEANUP(strings_free) struct strings symbols = {0};
    AUTO_FREE VEC(const struct gcov_graph *) unread = {0};
    for (size_t i = 0; i < notes->functions.count; i++) {
        uint32_t id;
        if (!strings_intern(&symbols, notes->functions.data[i].name, &id, err) ||
            !vec_extend(&unread, (size_t)id + 1, err))
            return false;
        unread.data[id] = &notes->functions.data[i];
    }
    while (scan_past(&dump, FUNCTION_START)) {
        whet_bytes title = text_until(text_until(dump, "\n"), ", funcdef_no=");
        const uint8_t *space = title.size ? memrchr(title.data, ' ', title.size) : NULL;
        size_t name_size = space ? (size_t)(space - title.data) : 0;
        whet_bytes symbol = bytes_from(title, name_size + 2);
        uint32_t id = strings_find(&symbols, symbol);
        if (!id || id >= unread.count || !unread.data[id])
            continue;
        struct dumped_function function = {.notes = unread.data[id]};
        unread.data[id] = NULL;
        title.size = name_size;
        struct graph_scope own = {.name = strings_find(wanted, symbol)
                                              ?: strings_find(wanted, unqualified(title)),
                                  .start_line = function.notes->first_line};
        if (!own.name)
            continue;
        struct dump_reader r = {.graph.is_flat = true, .block = GRAPH_NONE, .err = err};
        bool ok = vec_push(&r.graph.scopes, err, own) &&
                  read_graph(&r, text_until(dump, FUNCTION_START), function.notes);
        function.site_count = r.site_count;
        function.statement_count = r.statement_count;
        vec_free(&r.calls);
        if (!ok || !vec_push(functions, err, function) || !vec_push(graphs, err, r.graph)) {
            graph_free(&r.graph);
            return false;
        }
    }
    return true;
}
