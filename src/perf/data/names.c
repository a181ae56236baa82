/* SPDX-License-Identifier: MIT
 * Encodes and decodes functions and the names of generated code. */
#include "perf/data/names.h"

#include <zstd.h>

#include "perf/data/encode.h"

enum {
    COMPRESSION_LEVEL = 3,
    MOST_INFLATION = 1 << 12, /* Far more than sorted addresses ever reach. */
};

static void put_text(struct encoder *e, whet_bytes text)
{
    put(e, text.data, text.size);
    put(e, "", 1);
}

void perf_function_encode(struct encoder *e, const struct stream_function *f)
{
    put_text(e, f->name);
    put_text(e, f->arguments);
    put_text(e, f->file);
    put_u32(e, f->start_line);
    put_u32(e, f->serial);
    put(e, (uint8_t[]){(uint8_t)f->language, f->is_compiled}, 2);
}

/* A later release may know more languages. */
void perf_function_decode(struct cursor *c, struct stream_function *out)
{
    out->name = cursor_string(c);
    out->arguments = cursor_string(c);
    out->file = cursor_string(c);
    out->start_line = cursor_u32(c);
    out->serial = cursor_u32(c);
    uint8_t language = cursor_u8(c);
    out->language =
        language < LANGUAGE_COUNT && language_module(language) ? language : LANGUAGE_GENERATED;
    out->is_compiled = cursor_u8(c) != 0;
    if (out->name.size == 0)
        cursor_fail(c);
}

static void put_names(struct encoder *e, const struct code_names *names)
{
    put_u32(e, (uint32_t)names->functions.list.count);
    for (size_t i = 0; i < names->functions.list.count; i++)
        perf_function_encode(e, &names->functions.list.data[i]);
    for (size_t i = 0; i < names->list.count && e->bytes.count < PERF_NAMES_MAX_SIZE - 64; i++) {
        const struct code_name *name = &names->list.data[i];
        put(e, (uint64_t[]){name->address, name->since, name->until}, 24);
        put(e, (uint32_t[]){name->pid, name->function, name->line}, 12);
    }
}

void perf_names_encode(struct encoder *e, const struct code_names *names)
{
    if (names->list.count == 0)
        return;
    struct encoder plain = {0};
    put_names(&plain, names);
    size_t room = ZSTD_compressBound(plain.bytes.count);
    e->failed |=
        plain.failed || !vec_reserve(&e->bytes, PERF_NAMES_HEADER_SIZE + room, &(whet_error){0});
    if (!e->failed) {
        size_t size = ZSTD_compress(e->bytes.data + e->bytes.count + PERF_NAMES_HEADER_SIZE, room,
                                    plain.bytes.data, plain.bytes.count, COMPRESSION_LEVEL);
        e->failed = ZSTD_isError(size);
        put(e, PERF_NAMES_MAGIC, strlen(PERF_NAMES_MAGIC));
        put_u64(e, size);
        e->bytes.count += e->failed ? 0 : size;
    }
    vec_free(&plain.bytes);
}

static bool take_names(struct cursor *c, struct code_names *out, whet_error *err)
{
    for (uint32_t count = cursor_u32(c), i = 1, number; i <= count && !c->failed; i++) {
        struct stream_function function = {0};
        perf_function_decode(c, &function);
        if (!stream_functions_intern(&out->functions, function, &number, err))
            return false;
        if (number != i)
            cursor_fail(c);
    }
    while (cursor_left(c)) {
        struct code_name name;
        name.address = cursor_u64(c);
        name.since = cursor_u64(c);
        name.until = cursor_u64(c);
        name.pid = cursor_u32(c);
        name.function = cursor_u32(c);
        name.line = cursor_u32(c);
        if (name.function > out->functions.list.count)
            cursor_fail(c);
        if (!vec_push(&out->list, err, name))
            return false;
    }
    code_names_sort(out);
    return !c->failed || error_set(err, WHET_MALFORMED, "an entry is malformed");
}

bool perf_names_decode(const struct cursor *packed, struct code_names *out, whet_error *err)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed->pos, cursor_left(packed));
    if (size > PERF_NAMES_MAX_SIZE || size / MOST_INFLATION > cursor_left(packed))
        return error_set(err, WHET_MALFORMED, "their size is impossible");
    AUTO_FREE uint8_t *plain = heap_new(uint8_t, size, err);
    if (!plain)
        return false;
    if (ZSTD_decompress(plain, size, packed->pos, cursor_left(packed)) != size)
        return error_set(err, WHET_MALFORMED, "they cannot be decompressed");
    struct cursor c = cursor_open((whet_bytes){plain, size}, packed->swap);
    if (take_names(&c, out, err))
        return true;
    code_names_free(out);
    return false;
}
