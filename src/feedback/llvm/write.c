/* SPDX-License-Identifier: MIT
 * Writes LLVM's binary formats as LLVM does. Only the order of metadata differs: LLVM's is that of
 * a hash table. The sections are made in parallel and in memory, since the table of their sizes
 * comes first and the output may be a pipe. */
#include "feedback/llvm/write.h"

#include <endian.h>
#include <libdeflate.h>

#include "base/sort.h"
#include "feedback/llvm/binary.h"
#include "feedback/llvm/text.h"
#include "feedback/names.h"
#include "feedback/summary.h"

enum {
    COMPRESSION_LEVEL = 6,
};

/* A reader wants the offsets before the bodies, but LLVM stores them after the symbols. */
static const enum section_type table_order[] = {
    SECTION_SUMMARY, SECTION_NAMES,   SECTION_CONTEXTS, SECTION_OFFSETS,
    SECTION_BODIES,  SECTION_SYMBOLS, SECTION_METADATA,
};
static const enum section_type file_order[] = {
    SECTION_SUMMARY, SECTION_NAMES,   SECTION_CONTEXTS, SECTION_BODIES,
    SECTION_SYMBOLS, SECTION_OFFSETS, SECTION_METADATA,
};
/* Largest first. The offsets are made with the bodies. */
static const enum section_type work_order[] = {
    SECTION_BODIES, SECTION_SYMBOLS,  SECTION_SUMMARY,
    SECTION_NAMES,  SECTION_CONTEXTS, SECTION_METADATA,
};

/* A buffer of encoded bytes. After a failure, further bytes are dropped. */
struct encoded {
    byte_buffer bytes;
    bool failed; /* Memory ran out. */
};

struct writer {
    struct feedback *f;
    const struct feedback_write_options *options;
    bool md5, vtables, unique_suffixes;
    VEC(uint32_t) names;  /* The names in use, sorted. */
    uint32_t *name_index; /* Each name's index in `names`. */
    size_t count;         /* Of `functions`. */
    struct listed_function {
        uint64_t offset; /* The body's offset. Until the body is encoded, the key to sort by. */
        uint64_t index;  /* The index of its name, or with contexts of its context. */
        const struct feedback_function *function;
    } *functions;           /* Largest total first. */
    feedback_list contexts; /* Sorted. */
    struct encoded header, sections[SECTION_BODIES + 1];
    uint64_t plain_symbols; /* The size of a symbol list that goes straight to the output. */
};

bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err)
{
    walk->ranked.count = 0;
    for (; walk->next < body->targets.count && body->targets.data[walk->next].site == site;
         walk->next++) {
        /* The site is known, so its field serves as the key of a stable sort. */
        struct feedback_target target = body->targets.data[walk->next];
        target.site = ~target.count;
        if (!vec_push(&walk->ranked, err, target))
            return false;
    }
    return walk->ranked.count < 2 ||
           sort_by_key(walk->ranked.data, walk->ranked.count, sizeof *walk->ranked.data, err);
}

static COLD bool grow(struct encoded *out, size_t extra)
{
    whet_error ignored;
    out->failed = out->failed || !vec_reserve(&out->bytes, extra, &ignored);
    return !out->failed;
}

static ALWAYS_INLINE bool has_room(struct encoded *out, size_t extra)
{
    return likely(out->bytes.capacity - out->bytes.count >= extra) || grow(out, extra);
}

static void encode_bytes(struct encoded *out, whet_bytes bytes)
{
    if (bytes.size && has_room(out, bytes.size)) {
        memcpy(out->bytes.data + out->bytes.count, bytes.data, bytes.size);
        out->bytes.count += bytes.size;
    }
}

static void encode_number(struct encoded *out, uint64_t value)
{
    if (has_room(out, ULEB_MAX_SIZE))
        out->bytes.count += uleb_store(out->bytes.data + out->bytes.count, value);
}

static void encode_fixed(struct encoded *out, uint64_t value)
{
    value = htole64(value);
    encode_bytes(out, (whet_bytes){(const uint8_t *)&value, sizeof value});
}

static void encode_site(struct encoded *out, uint64_t site)
{
    encode_number(out, place_line(site));
    encode_number(out, place_discriminator(site));
}

static void mark_names(struct writer *w, const struct feedback_body *body)
{
    w->name_index[body->name] = 1;
    for (size_t i = 0; i < body->targets.count; i++)
        w->name_index[body->targets.data[i].name] = 1;
    for (size_t i = 0; w->vtables && i < body->vtables.count; i++)
        w->name_index[body->vtables.data[i].name] = 1;
    for (size_t i = 0; i < body->callees.count; i++)
        mark_names(w, body->callees.data[i].body);
}

static bool number_names(struct writer *w, whet_error *err)
{
    const struct feedback *f = w->f;
    if (!(w->name_index = heap_new(uint32_t, f->names.count, err)))
        return false;
    for (size_t i = 0; i < f->functions.count; i++) {
        const struct feedback_function *function = f->functions.data[i];
        if (function->removed)
            continue;
        mark_names(w, &function->body);
        for (size_t k = 0; k < function->frame_count; k++)
            w->name_index[function->frames[k].name] = 1;
    }
    w->unique_suffixes = f->unique_suffixes;
    for (uint32_t name = 0; name < f->names.count; name++) {
        if (!w->name_index[name])
            continue;
        w->md5 |= f->names.data[name].md5 != 0;
        w->unique_suffixes = w->unique_suffixes || name_has_unique_suffix(feedback_name(f, name));
        if (!vec_push(&w->names, err, name))
            return false;
    }
    if (!feedback_sort_names(f, w->names.data, w->names.count, err))
        return false;
    for (uint32_t i = 0; i < w->names.count; i++)
        w->name_index[w->names.data[i]] = i;
    return true;
}

static bool number_functions(struct writer *w, whet_error *err)
{
    const struct feedback *f = w->f;
    if ((f->context_sensitive && !feedback_sorted(f, FEEDBACK_BY_NAME, &w->contexts, err)) ||
        !(w->functions = heap_new(struct listed_function, f->functions.count, err)))
        return false;
    const feedback_list *list = f->context_sensitive ? &w->contexts : &f->functions;
    for (size_t i = 0; i < list->count; i++) {
        const struct feedback_function *function = list->data[i];
        uint64_t index = f->context_sensitive ? i : w->name_index[function->body.name];
        if (!function->removed)
            w->functions[w->count++] =
                (struct listed_function){.offset = index, .index = index, .function = function};
    }
    if (!sort_by_key(w->functions, w->count, sizeof *w->functions, err))
        return false;
    for (size_t i = 0; i < w->count; i++)
        w->functions[i].offset = ~w->functions[i].function->body.total;
    return sort_by_key(w->functions, w->count, sizeof *w->functions, err);
}

static bool encode_summary(const struct writer *w, struct encoded *out, whet_error *err)
{
    struct feedback_summary summary;
    if (!feedback_summarize(w->f, &summary, err))
        return false;
    uint64_t fields[] = {summary.total, summary.max_count, summary.max_head,
                         summary.lines, summary.functions, summary.entry_count};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        encode_number(out, fields[i]);
    for (size_t i = 0; i < summary.entry_count; i++) {
        encode_number(out, summary.entries[i].cutoff);
        encode_number(out, summary.entries[i].min_count);
        encode_number(out, summary.entries[i].lines);
    }
    return true;
}

static void encode_names(const struct writer *w, struct encoded *out)
{
    encode_number(out, w->names.count);
    for (size_t i = 0; i < w->names.count; i++) {
        if (w->md5) {
            encode_fixed(out, feedback_name_md5(w->f, w->names.data[i]));
        } else {
            encode_bytes(out, feedback_name(w->f, w->names.data[i]));
            encode_number(out, 0);
        }
    }
}

static void encode_contexts(const struct writer *w, struct encoded *out)
{
    encode_number(out, w->contexts.count);
    for (size_t i = 0; i < w->contexts.count; i++) {
        const struct feedback_function *context = w->contexts.data[i];
        encode_number(out, context->frame_count);
        for (size_t k = 0; k < context->frame_count; k++) {
            encode_number(out, w->name_index[context->frames[k].name]);
            encode_site(out, context->frames[k].site);
        }
    }
}

static void encode_targets(const struct writer *w, const struct feedback_target *targets,
                           size_t count, struct encoded *out)
{
    encode_number(out, count);
    for (size_t i = 0; i < count; i++) {
        encode_number(out, w->name_index[targets[i].name]);
        encode_number(out, targets[i].count);
    }
}

static void encode_vtables(const struct writer *w, const feedback_targets *vtables,
                           struct encoded *out)
{
    size_t sites = 0;
    for (size_t i = 0; i < vtables->count; i++)
        sites += i == 0 || vtables->data[i].site != vtables->data[i - 1].site;
    encode_number(out, sites);
    for (size_t i = 0, count; i < vtables->count; i += count) {
        struct feedback_target *first;
        count = feedback_targets_at(vtables, vtables->data[i].site, &first);
        encode_site(out, vtables->data[i].site);
        encode_targets(w, first, count, out);
    }
}

static bool encode_body(const struct writer *w, const struct feedback_body *body,
                        struct target_walk *walk, struct encoded *out, whet_error *err)
{
    encode_number(out, body->total);
    encode_number(out, body->lines.count);
    walk->next = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        struct feedback_line line = body->lines.data[i];
        if (!target_walk_next(walk, body, line.site, err))
            return false;
        encode_site(out, line.site);
        encode_number(out, line.count);
        encode_targets(w, walk->ranked.data, walk->ranked.count, out);
    }
    encode_number(out, body->callees.count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        encode_site(out, callee.site);
        encode_number(out, w->name_index[callee.body->name]);
        if (!encode_body(w, callee.body, walk, out, err))
            return false;
    }
    if (w->vtables)
        encode_vtables(w, &body->vtables, out);
    return true;
}

static bool encode_bodies(struct writer *w, struct encoded *out, whet_error *err)
{
    struct target_walk walk = {0};
    size_t start = out->bytes.count;
    bool ok = true;
    for (size_t i = 0; ok && i < w->count; i++) {
        struct listed_function *item = &w->functions[i];
        item->offset = out->bytes.count - start;
        encode_number(out, item->function->body.head);
        encode_number(out, item->index);
        ok = encode_body(w, &item->function->body, &walk, out, err);
    }
    vec_free(&walk.ranked);
    return ok;
}

static bool encode_offsets(const struct writer *w, struct encoded *out, whet_error *err)
{
    /* Contexts go in their own order, so that a compiler finds a function's callees beside it. */
    AUTO_FREE size_t *order = heap_new(size_t, w->count, err);
    if (!order)
        return false;
    for (size_t i = 0; i < w->count; i++)
        order[w->f->context_sensitive ? w->functions[i].index : i] = i;
    encode_number(out, w->count);
    for (size_t i = 0; i < w->count; i++) {
        encode_number(out, w->functions[order[i]].index);
        encode_number(out, w->functions[order[i]].offset);
    }
    return true;
}

static void encode_body_metadata(const struct writer *w, const struct feedback_body *body,
                                 struct encoded *out)
{
    if (w->f->probe_based)
        encode_number(out, body->checksum);
    if (w->f->context_sensitive || w->f->preinlined)
        encode_number(out, body->attributes);
    if (w->f->context_sensitive)
        return;
    encode_number(out, body->callees.count);
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        encode_site(out, callee.site);
        encode_number(out, w->name_index[callee.body->name]);
        encode_body_metadata(w, callee.body, out);
    }
}

static void encode_metadata(const struct writer *w, struct encoded *out)
{
    if (!w->f->probe_based && !w->f->context_sensitive && !w->f->preinlined)
        return;
    for (size_t i = 0; i < w->count; i++) {
        encode_number(out, w->functions[i].index);
        encode_body_metadata(w, &w->functions[i].function->body, out);
    }
}

static uint64_t flags_of(const struct writer *w, enum section_type type)
{
    const struct feedback *f = w->f;
    uint64_t flags = w->options->compress ? SECTION_COMPRESSED : 0;
    switch (type) {
    case SECTION_SUMMARY:
        return flags | (f->partial ? SUMMARY_PARTIAL : 0) |
               (f->context_sensitive ? SUMMARY_CONTEXTS : 0) |
               (f->flow_sensitive ? SUMMARY_FLOW_SENSITIVE : 0) |
               (f->preinlined ? SUMMARY_PREINLINED : 0) | (w->vtables ? SUMMARY_VTABLES : 0);
    case SECTION_NAMES:
        return flags | (w->md5 ? NAMES_MD5 | NAMES_FIXED_MD5 : 0) |
               (w->unique_suffixes ? NAMES_UNIQUE_SUFFIXES : 0);
    case SECTION_OFFSETS:
        return flags | (f->context_sensitive ? OFFSETS_ORDERED : 0);
    case SECTION_METADATA:
        return flags | (f->probe_based ? METADATA_CHECKSUMS : 0) |
               (f->context_sensitive || f->preinlined ? METADATA_ATTRIBUTES : 0);
    default:
        return flags;
    }
}

static bool finish_section(struct writer *w, enum section_type type, whet_error *err)
{
    struct encoded *section = &w->sections[type];
    if (!section->failed && section->bytes.count && w->options->compress) {
        byte_buffer plain = section->bytes;
        struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
        size_t room = libdeflate_zlib_compress_bound(NULL, plain.count);
        AUTO_FREE uint8_t *packed = malloc(room);
        size_t size = compressor && packed ? libdeflate_zlib_compress(compressor, plain.data,
                                                                      plain.count, packed, room)
                                           : 0;
        libdeflate_free_compressor(compressor);
        free(plain.data);
        *section = (struct encoded){.failed = size == 0};
        encode_number(section, plain.count);
        encode_number(section, size);
        encode_bytes(section, (whet_bytes){packed, size});
    }
    return !section->failed || error_no_memory(err);
}

static bool make_symbols(struct writer *w, whet_error *err)
{
    struct feedback *f = w->f;
    if (!symbols_sort(f->symbols.data, &f->symbols.count, err))
        return false;
    for (size_t i = 0; i < f->symbols.count; i++) {
        if (w->options->compress) {
            encode_bytes(&w->sections[SECTION_SYMBOLS], f->symbols.data[i]);
            encode_number(&w->sections[SECTION_SYMBOLS], 0);
        } else {
            w->plain_symbols += f->symbols.data[i].size + 1;
        }
    }
    return true;
}

static bool make_section(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct writer *w = context;
    enum section_type type = work_order[index];
    struct encoded *out = &w->sections[type];
    bool ok = true;
    if (type == SECTION_BODIES)
        ok = encode_bodies(w, out, err) && encode_offsets(w, &w->sections[SECTION_OFFSETS], err) &&
             finish_section(w, SECTION_OFFSETS, err);
    else if (type == SECTION_SYMBOLS)
        ok = make_symbols(w, err);
    else if (type == SECTION_SUMMARY)
        ok = encode_summary(w, out, err);
    else if (type == SECTION_NAMES)
        encode_names(w, out);
    else if (type == SECTION_CONTEXTS)
        encode_contexts(w, out);
    else
        encode_metadata(w, out);
    return ok && finish_section(w, type, err);
}

static void output_encoded(struct output *out, const struct encoded *encoded)
{
    output_bytes(out, (whet_bytes){encoded->bytes.data, encoded->bytes.count});
}

static uint64_t stored_size(const struct writer *w, enum section_type type)
{
    return w->sections[type].bytes.count + (type == SECTION_SYMBOLS ? w->plain_symbols : 0);
}

static bool write_extensible(struct writer *w, struct output *out, whet_error *err)
{
    if (!pool_run(w->options->pool, COUNT_OF(work_order), make_section, w, err))
        return false;
    encode_fixed(&w->header, COUNT_OF(table_order));
    uint64_t offsets[SECTION_BODIES + 1];
    uint64_t offset = w->header.bytes.count + COUNT_OF(table_order) * sizeof(struct section_header);
    for (size_t i = 0; i < COUNT_OF(file_order); i++) {
        offsets[file_order[i]] = offset;
        offset += stored_size(w, file_order[i]);
    }
    for (size_t i = 0; i < COUNT_OF(table_order); i++) {
        encode_fixed(&w->header, table_order[i]);
        encode_fixed(&w->header, flags_of(w, table_order[i]));
        encode_fixed(&w->header, offsets[table_order[i]]);
        encode_fixed(&w->header, stored_size(w, table_order[i]));
    }
    if (w->header.failed)
        return error_no_memory(err);
    output_encoded(out, &w->header);
    for (size_t i = 0; i < COUNT_OF(file_order); i++) {
        output_encoded(out, &w->sections[file_order[i]]);
        if (file_order[i] != SECTION_SYMBOLS || !w->plain_symbols)
            continue;
        for (size_t k = 0; k < w->f->symbols.count; k++) {
            output_bytes(out, w->f->symbols.data[k]);
            output_bytes(out, (whet_bytes){(const uint8_t *)"", 1});
        }
    }
    return true;
}

static bool write_plain(struct writer *w, struct output *out, whet_error *err)
{
    w->md5 = false;
    if (!encode_summary(w, &w->header, err))
        return false;
    encode_names(w, &w->header);
    if (!encode_bodies(w, &w->header, err))
        return false;
    if (w->header.failed)
        return error_no_memory(err);
    output_encoded(out, &w->header);
    return true;
}

bool feedback_write(struct feedback *f, const struct feedback_write_options *options,
                    struct output *out, whet_error *err)
{
    if (options->format == FEEDBACK_TEXT)
        return feedback_write_text(f, out, err);
    bool plain = options->format == FEEDBACK_BINARY;
    if (plain && (f->context_sensitive || f->probe_based))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: the plain binary format cannot hold %s; write the extensible one",
                         out->name, f->context_sensitive ? "calling contexts" : "probe checksums");
    struct writer w = {
        .f = f, .options = options, .md5 = options->md5, .vtables = options->vtables && !plain};
    encode_number(&w.header, BINARY_MAGIC | (plain ? BINARY_KIND_PLAIN : BINARY_KIND_EXTENSIBLE));
    encode_number(&w.header, BINARY_VERSION);
    bool ok = number_names(&w, err) && number_functions(&w, err) &&
              (plain ? write_plain(&w, out, err) : write_extensible(&w, out, err));
    vec_free(&w.names);
    vec_free(&w.contexts);
    free(w.name_index);
    free(w.functions);
    vec_free(&w.header.bytes);
    for (size_t i = 0; i < COUNT_OF(w.sections); i++)
        vec_free(&w.sections[i].bytes);
    return ok;
}
