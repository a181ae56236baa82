/* SPDX-License-Identifier: MIT
 * Texts are interned first, so that functions are compared by their pointers. */
#include "stream/functions.h"

static bool keep_text(struct stream_functions *functions, whet_bytes *text, whet_error *err)
{
    uint32_t id;
    text->size = MIN(text->size, (size_t)STREAM_MAX_TEXT);
    if (!strings_intern(&functions->texts, bytes_until_nul(*text), &id, err))
        return false;
    *text = id ? strings_get(&functions->texts, id) : (whet_bytes){0};
    return true;
}

static bool are_equal(const struct stream_function *a, const struct stream_function *b)
{
    return a->name.data == b->name.data && a->arguments.data == b->arguments.data &&
           a->file.data == b->file.data && a->start_line == b->start_line &&
           a->serial == b->serial && a->language == b->language && a->is_compiled == b->is_compiled;
}

bool stream_functions_intern(struct stream_functions *functions, struct stream_function f,
                             uint32_t *number, whet_error *err)
{
    *number = 0;
    if (functions->list.count == STREAM_MAX_FUNCTIONS || bytes_until_nul(f.name).size == 0)
        return true;
    if (!keep_text(functions, &f.name, err) || !keep_text(functions, &f.arguments, err) ||
        !keep_text(functions, &f.file, err))
        return false;
    uint32_t id, hash = hash_pair((uintptr_t)f.name.data ^ (uint64_t)f.serial << 32,
                                  (uintptr_t)f.file.data ^ (uint64_t)f.start_line << 32);
    for (struct table_probe p = table_find(&functions->index, hash); table_next(&p, &id);) {
        if (are_equal(&functions->list.data[id], &f)) {
            *number = id + 1;
            return true;
        }
    }
    f.number = (uint32_t)functions->list.count + 1;
    *number = f.number;
    return table_append(&functions->index, hash, &functions->list, &id, err, f);
}

void stream_functions_free(struct stream_functions *functions)
{
    vec_free(&functions->list);
    strings_free(&functions->texts);
    table_free(&functions->index);
}
