/* SPDX-License-Identifier: MIT
 * Lays out the sections of LLVM's binary formats. The sections are made in parallel and in memory,
 * since the table of their sizes comes first and the output may be a pipe. */
#include "feedback/llvm/write.h"

#include <libdeflate.h>

#include "feedback/llvm/binary.h"
#include "feedback/llvm/encode.h"
#include "feedback/llvm/text.h"
#include "feedback/names.h"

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

struct writer {
    struct feedback *f;
    const struct feedback_write_options *options;
    struct encoder encoder;
    struct encoded header, sections[SECTION_BODIES + 1];
    uint64_t plain_symbols; /* The size of a symbol list that goes straight to the output. */
};

static uint64_t flags_of(const struct writer *w, enum section_type type)
{
    const struct feedback *f = w->f;
    uint64_t flags = w->options->compress ? SECTION_COMPRESSED : 0;
    switch (type) {
    case SECTION_SUMMARY:
        return flags | (f->partial ? SUMMARY_PARTIAL : 0) |
               (f->context_sensitive ? SUMMARY_CONTEXTS : 0) |
               (f->flow_sensitive ? SUMMARY_FLOW_SENSITIVE : 0) |
               (f->preinlined ? SUMMARY_PREINLINED : 0) |
               (w->encoder.vtables ? SUMMARY_VTABLES : 0);
    case SECTION_NAMES:
        return flags | (w->encoder.md5 ? NAMES_MD5 | NAMES_FIXED_MD5 : 0) |
               (w->encoder.unique_suffixes ? NAMES_UNIQUE_SUFFIXES : 0);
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
        ok = encode_bodies(&w->encoder, out, err) &&
             encode_offsets(&w->encoder, &w->sections[SECTION_OFFSETS], err) &&
             finish_section(w, SECTION_OFFSETS, err);
    else if (type == SECTION_SYMBOLS)
        ok = make_symbols(w, err);
    else if (type == SECTION_SUMMARY)
        ok = encode_summary(&w->encoder, out, err);
    else if (type == SECTION_NAMES)
        encode_names(&w->encoder, out);
    else if (type == SECTION_CONTEXTS)
        encode_contexts(&w->encoder, out);
    else
        encode_metadata(&w->encoder, out);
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
    w->encoder.md5 = false;
    if (!encode_summary(&w->encoder, &w->header, err))
        return false;
    encode_names(&w->encoder, &w->header);
    if (!encode_bodies(&w->encoder, &w->header, err))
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
        .f = f,
        .options = options,
        .encoder = {.f = f, .md5 = options->md5, .vtables = options->vtables && !plain},
    };
    encode_number(&w.header, BINARY_MAGIC | (plain ? BINARY_KIND_PLAIN : BINARY_KIND_EXTENSIBLE));
    encode_number(&w.header, BINARY_VERSION);
    bool ok = encoder_prepare(&w.encoder, err) &&
              (plain ? write_plain(&w, out, err) : write_extensible(&w, out, err));
    encoder_free(&w.encoder);
    vec_free(&w.header.bytes);
    for (size_t i = 0; i < COUNT_OF(w.sections); i++)
        vec_free(&w.sections[i].bytes);
    return ok;
}
