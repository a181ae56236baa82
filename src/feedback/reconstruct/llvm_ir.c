/* SPDX-License-Identifier: MIT
 * Reads only as much of LLVM's text as gives blocks, edges, places and counters. It relies on how
 * LLVM lays the text out: a label starts its line, an instruction is indented by two spaces, and
 * the rest of an instruction by more. */
#include "feedback/reconstruct/llvm_ir.h"

#include <inttypes.h>

#include "base/scan.h"
#include "counts/llvm_naming.h"

enum {
    MOST_DEPTH = 1000,
    MOST_COUNTERS = 1 << 24,
};

struct labelled_edge {
    uint32_t from, label;
};

struct ir_reader {
    struct ir_functions *out;
    const struct strings *wanted;
    const char *path;
    whet_bytes text;
    whet_error *err;
    VEC(whet_bytes) metadata; /* The line that defines each number. */
    VEC(uint32_t) scope_of;   /* For an inlined call's number, its scope in the current graph. */
    struct strings variables; /* Those that hold the names of functions. */
    VEC(whet_bytes) values;   /* For each variable, its text. */

    /* Of the current function. */
    struct ir_function function;
    struct graph graph;
    struct strings labels;
    VEC(uint32_t) block_of; /* For each label, its block plus one. */
    VEC(struct labelled_edge) edges;
    VEC(bool) is_unlikely; /* For each block. */
    VEC(uint32_t) scope_calls;
    uint32_t next_site; /* For the call that comes next. */
};

static bool malformed(const struct ir_reader *r, whet_bytes at, const char *cause)
{
    return error_set(r->err, WHET_MALFORMED, "%s: offset %#zx: %s", r->path,
                     (size_t)(at.data - r->text.data), cause);
}

/* The number after `key`, or 0. */
static uint64_t number_after(whet_bytes text, const char *key)
{
    uint64_t value = 0;
    return scan_past(&text, key) && scan_decimal(&text, &value) ? value : 0;
}

/* Takes a name, which is in quotes if it has unusual characters. The quotes are dropped. */
static whet_bytes take_name(whet_bytes *rest)
{
    bool is_quoted = scan_text(rest, "\"");
    whet_bytes name = {.data = rest->data};
    while (name.size < rest->size &&
           (is_quoted ? name.data[name.size] != '"' : !strchr(" ,:()[]\n", name.data[name.size])))
        name.size++;
    scan_advance(rest, MIN(name.size + is_quoted, rest->size));
    return name;
}

/* Strings spell unusual bytes as a backslash and two hexadecimal digits. */
static bool unescape(struct ir_reader *r, whet_bytes text, whet_bytes *out)
{
    uint8_t *bytes = arena_new(&r->out->arena, uint8_t, text.size, r->err);
    *out = (whet_bytes){.data = bytes};
    for (size_t i = 0; bytes && i < text.size; i++) {
        uint64_t value = text.data[i];
        if (value == '\\' && i + 2 < text.size &&
            text_is_hex((whet_bytes){.data = text.data + i + 1, .size = 2}, &value))
            i += 2;
        else if (value == '\\')
            i++;
        bytes[out->size++] = (uint8_t)value;
    }
    return bytes != NULL;
}

static whet_bytes metadata_after(const struct ir_reader *r, whet_bytes text, const char *key,
                                 uint64_t *number)
{
    bool found =
        scan_past(&text, key) && scan_decimal(&text, number) && *number < r->metadata.count;
    return found ? r->metadata.data[*number] : (whet_bytes){0};
}

static bool is_subprogram(whet_bytes node)
{
    scan_text(&node, "distinct ");
    return bytes_starts_with(node, "!DISubprogram(");
}

static struct graph_scope scope_of_subprogram(const struct ir_reader *r, whet_bytes node)
{
    whet_bytes name = node;
    if (!scan_past(&name, " linkageName: ") && !scan_past(&name, "(name: "))
        return (struct graph_scope){0};
    return (struct graph_scope){.name = strings_find(r->wanted, take_name(&name)),
                                .start_line = (uint32_t)number_after(node, ", line: ")};
}

/* Finds the place of a DILocation, and the scope of the graph that it lies in. */
static bool locate(struct ir_reader *r, whet_bytes location, size_t depth, struct graph_mark *out)
{
    uint64_t number, call_number;
    whet_bytes block = metadata_after(r, location, "scope: !", &number);
    whet_bytes call = metadata_after(r, location, "inlinedAt: !", &call_number);
    uint32_t bits = is_subprogram(block) ? 0 : (uint32_t)number_after(block, " discriminator: ");
    out->scope = call.size ? r->scope_of.data[call_number] : 0;
    out->place = (struct place){.line = (uint32_t)number_after(location, "(line: "),
                                .column = (uint32_t)number_after(location, " column: "),
                                .discriminator = llvm_base_discriminator(bits)};
    if (!call.size || out->scope)
        return true;
    for (; block.size && !is_subprogram(block) && depth < MOST_DEPTH; depth++)
        block = metadata_after(r, block, "(scope: !", &number);
    if (depth >= MOST_DEPTH)
        return malformed(r, location, "scopes nest over 1000 deep");
    struct graph_mark caller;
    if (!locate(r, call, depth + 1, &caller))
        return false;
    struct graph_scope scope = scope_of_subprogram(r, block);
    scope.caller = caller.scope;
    scope.call = caller.place;
    out->scope = r->scope_of.data[call_number] = (uint32_t)r->graph.scopes.count;
    return vec_push(&r->graph.scopes, r->err, scope) &&
           vec_push(&r->scope_calls, r->err, (uint32_t)call_number);
}

static bool add_marks(struct ir_reader *r, whet_bytes instruction, enum place_kind kind)
{
    uint64_t number;
    whet_bytes location = metadata_after(r, instruction, ", !dbg !", &number);
    struct graph_mark mark = {.block = r->graph.block_count - 1, .site = GRAPH_NONE};
    if (!location.size)
        return true;
    if (!locate(r, location, 0, &mark))
        return false;
    if (!mark.place.line)
        return true;
    if (!vec_push(&r->graph.marks, r->err, mark))
        return false;
    mark.place.kind = kind;
    if (kind == PLACE_CALL) {
        mark.site = r->next_site;
        if (mark.site == GRAPH_NONE && scan_past(&instruction, " @"))
            mark.callee = strings_find(r->wanted, take_name(&instruction));
    }
    return kind == PLACE_PLAIN || vec_push(&r->graph.marks, r->err, mark);
}

/* The arguments are the name's variable, the hash, the number of counters and this one's index. */
static bool read_counter(struct ir_reader *r, whet_bytes rest)
{
    struct ir_function *f = &r->function;
    bool is_select = bytes_starts_with(rest, ".step");
    whet_bytes at = rest;
    uint64_t count, index;
    scan_past(&rest, "@");
    uint32_t variable = strings_find(&r->variables, take_name(&rest));
    if (!variable || !scan_past(&rest, ", i64 ") || !scan_decimal(&rest, &f->hash) ||
        !scan_text(&rest, ", i32 ") || !scan_decimal(&rest, &count) ||
        !scan_text(&rest, ", i32 ") || !scan_decimal(&rest, &index) || index >= count ||
        count > MOST_COUNTERS || (f->counters && count != f->counter_count))
        return malformed(r, at, "a counter is not as LLVM writes it");
    if (!f->counters &&
        !(unescape(r, r->values.data[variable], &f->name) &&
          (f->counters = arena_new(&r->out->arena, struct ir_counter, count, r->err))))
        return false;
    f->counter_count = (uint32_t)count;
    f->counters[index] =
        (struct ir_counter){.block = r->graph.block_count - 1, .is_select = is_select};
    return true;
}

/* The last two arguments are the kind of the site and its index. */
static bool read_value_site(struct ir_reader *r, whet_bytes rest)
{
    whet_bytes at = rest;
    uint64_t kind, index;
    if (!scan_past(&rest, ", i32 ") || !scan_decimal(&rest, &kind) || !scan_text(&rest, ", i32 ") ||
        !scan_decimal(&rest, &index) || kind >= IR_VALUE_KINDS || index >= MOST_COUNTERS)
        return malformed(r, at, "a value site is not as LLVM writes it");
    uint32_t *count = &r->function.site_counts[kind];
    *count = MAX(*count, (uint32_t)index + 1);
    if (kind == IR_INDIRECT_CALLS)
        r->next_site = (uint32_t)index;
    return true;
}

static bool read_call(struct ir_reader *r, whet_bytes instruction)
{
    static const char *const codeless[] = {"lifetime.",  "assume", "dbg.", "experimental.noalias",
                                           "invariant.", "expect."};
    whet_bytes name = instruction;
    if (!scan_past(&name, " @llvm.")) {
        bool ok = add_marks(r, instruction, PLACE_CALL);
        r->next_site = GRAPH_NONE;
        return ok;
    }
    if (scan_text(&name, "instrprof.increment"))
        return read_counter(r, name);
    if (scan_text(&name, "instrprof.value.profile"))
        return read_value_site(r, name);
    for (size_t i = 0; i < COUNT_OF(codeless); i++)
        if (bytes_starts_with(name, codeless[i]))
            return true;
    return add_marks(r, instruction, PLACE_PLAIN);
}

static bool read_edges(struct ir_reader *r, whet_bytes rest)
{
    for (struct labelled_edge edge = {.from = r->graph.block_count - 1};
         scan_past(&rest, "label %");)
        if (!strings_intern(&r->labels, take_name(&rest), &edge.label, r->err) ||
            !vec_push(&r->edges, r->err, edge))
            return false;
    return true;
}

static bool read_instruction(struct ir_reader *r, whet_bytes instruction)
{
    whet_bytes rest = text_trim_start(instruction), operation = {0};
    if (scan_text(&rest, "%")) {
        take_name(&rest);
        scan_text(&rest, " =");
    }
    while (scan_word(&rest, &operation) && bytes_ends_with(operation, "tail"))
        continue;
    if (bytes_is(operation, "call"))
        return read_call(r, instruction);
    if (bytes_is(operation, "invoke") || bytes_is(operation, "callbr"))
        return read_call(r, instruction) && read_edges(r, rest);
    if (bytes_is(operation, "br") && bytes_starts_with(rest, " label "))
        return read_edges(r, rest);
    if (bytes_is(operation, "br") || bytes_is(operation, "switch") ||
        bytes_is(operation, "indirectbr"))
        return add_marks(r, instruction, PLACE_BRANCH) && read_edges(r, rest);
    if (bytes_starts_with(operation, "unreachable") || bytes_is(operation, "landingpad"))
        return r->is_unlikely.data[r->graph.block_count - 1] = true;
    return bytes_is(operation, "phi") || bytes_is(operation, "alloca") ||
           add_marks(r, instruction, PLACE_PLAIN);
}

static bool start_block(struct ir_reader *r, whet_bytes line)
{
    uint32_t label;
    if (!strings_intern(&r->labels, take_name(&line), &label, r->err) ||
        !vec_extend(&r->block_of, (size_t)label + 1, r->err))
        return false;
    r->block_of.data[label] = ++r->graph.block_count;
    return vec_push(&r->is_unlikely, r->err, false);
}

static bool read_body(struct ir_reader *r, whet_bytes rest)
{
    for (whet_bytes line; !bytes_is(line = scan_line(&rest), "}");) {
        if (!rest.size)
            return malformed(r, line, "a function has no end");
        if (!line.size)
            continue;
        while (bytes_starts_with(rest, "    ") || bytes_starts_with(rest, "  ]"))
            line.size += scan_line(&rest).size + 1;
        bool is_label = line.data[0] != ' ';
        if ((is_label || !r->graph.block_count) &&
            !start_block(r, is_label ? line : bytes_of("\"(entry)\"")))
            return false;
        if (!is_label && !read_instruction(r, line))
            return false;
    }
    return true;
}

static int by_ends(const void *left, const void *right)
{
    const struct graph_edge *a = left, *b = right;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

/* The cases of a switch that go to one block are one edge. */
static bool link_blocks(struct ir_reader *r)
{
    struct graph *g = &r->graph;
    if (!vec_extend(&r->block_of, strings_count(&r->labels), r->err))
        return false;
    for (size_t i = 0; i < r->edges.count; i++) {
        uint32_t to = r->block_of.data[r->edges.data[i].label];
        if (to && !vec_push(&g->edges, r->err,
                            (struct graph_edge){.from = r->edges.data[i].from,
                                                .to = to - 1,
                                                .is_unlikely = r->is_unlikely.data[to - 1]}))
            return false;
    }
    size_t kept = 0;
    vec_sort(&g->edges, by_ends);
    for (size_t i = 0; i < g->edges.count; i++)
        if (!kept || by_ends(&g->edges.data[kept - 1], &g->edges.data[i]) != 0)
            g->edges.data[kept++] = g->edges.data[i];
    g->edges.count = kept;
    return true;
}

/* Many modules may have a copy of an inline function. */
static bool keep_function(struct ir_reader *r)
{
    struct ir_functions *out = r->out;
    size_t known = strings_count(&out->known);
    uint32_t id;
    const char *key = arena_format(&out->arena, r->err, "%" PRIx64 " %.*s", r->function.hash,
                                   BYTES(r->function.name));
    if (!key || !strings_intern(&out->known, bytes_of(key), &id, r->err))
        return false;
    if (id < known)
        return true;
    if (!vec_reserve(&out->graphs, 1, r->err) || !vec_push(&out->functions, r->err, r->function))
        return false;
    out->graphs.data[out->graphs.count++] = r->graph;
    r->graph = (struct graph){0};
    return true;
}

static bool read_function(struct ir_reader *r, whet_bytes rest)
{
    whet_bytes head = scan_line(&rest), symbol = head;
    uint64_t number;
    struct graph_scope own = scope_of_subprogram(r, metadata_after(r, head, " !dbg !", &number));
    if (!own.name)
        return true;
    r->function = (struct ir_function){0};
    r->next_site = GRAPH_NONE;
    r->block_of.count = r->edges.count = r->is_unlikely.count = r->scope_calls.count = 0;
    scan_past(&symbol, " @");
    bool ok = unescape(r, take_name(&symbol), &r->function.symbol) &&
              vec_push(&r->graph.scopes, r->err, own) && read_body(r, rest) &&
              (!r->function.counters || (link_blocks(r) && keep_function(r)));
    for (size_t i = 0; i < r->scope_calls.count; i++)
        r->scope_of.data[r->scope_calls.data[i]] = 0;
    strings_free(&r->labels);
    graph_free(&r->graph);
    return ok;
}

static bool index_line(struct ir_reader *r, whet_bytes line)
{
    uint64_t number;
    uint32_t id;
    if (scan_text(&line, "!")) {
        /* Each number has a line, so a text of this size cannot have a higher one. */
        if (!scan_decimal(&line, &number) || !scan_text(&line, " = ") || number > r->text.size / 4)
            return true;
        if (!vec_extend(&r->metadata, (size_t)number + 1, r->err))
            return false;
        r->metadata.data[number] = line;
    } else if (scan_text(&line, "@")) {
        whet_bytes variable = take_name(&line);
        if (bytes_is(variable, "__llvm_profile_raw_version"))
            r->out->version = number_after(line, " i64 ");
        if (!bytes_starts_with(variable, "__profn_") || !scan_past(&line, "] c"))
            return true;
        if (!strings_intern(&r->variables, variable, &id, r->err) ||
            !vec_extend(&r->values, (size_t)id + 1, r->err))
            return false;
        r->values.data[id] = take_name(&line);
    }
    return true;
}

bool ir_read(struct ir_functions *out, whet_bytes text, const char *path,
             const struct strings *wanted, whet_error *err)
{
    struct ir_reader r = {.out = out, .wanted = wanted, .path = path, .text = text, .err = err};
    bool ok = true;
    for (whet_bytes rest = text; ok && rest.size;)
        ok = index_line(&r, scan_line(&rest));
    ok = ok && vec_extend(&r.scope_of, r.metadata.count, err);
    for (whet_bytes rest = text; ok && scan_past(&rest, "\ndefine ");)
        ok = read_function(&r, rest);
    vec_free(&r.metadata);
    vec_free(&r.scope_of);
    strings_free(&r.variables);
    vec_free(&r.values);
    vec_free(&r.block_of);
    vec_free(&r.edges);
    vec_free(&r.is_unlikely);
    vec_free(&r.scope_calls);
    return ok;
}

void ir_functions_free(struct ir_functions *functions)
{
    vec_free(&functions->functions);
    graphs_free(&functions->graphs);
    strings_free(&functions->known);
    arena_free(&functions->arena);
}
