/* SPDX-License-Identifier: MIT
 * Links the symbols that share a name into a list. */
#include "symbolize/by_name.h"

static bool add_symbol(struct symbols_by_name *index, const struct symbol *symbol,
                       enum demangle_style style, byte_buffer *scratch, whet_error *err)
{
    whet_bytes name = bytes_until_nul(symbol->name);
    uint32_t id;
    if (!demangle_as((struct demangling){.style = style}, name, scratch, &name, err) ||
        !strings_intern(&index->names, name, &id, err) ||
        !vec_extend(&index->first, (size_t)id + 1, err))
        return false;
    index->next.data[symbol->number] = index->first.data[id];
    index->first.data[id] = symbol->number;
    return true;
}

static bool build(struct symbols_by_name *index, const struct symbol_table *table,
                  enum demangle_style style, whet_error *err)
{
    size_t count = symbol_table_count(table);
    AUTO_FREE byte_buffer scratch = {0};
    index->first.count = 0;
    bool ok = vec_extend(&index->next, count, err);
    struct symbol symbol;
    for (size_t i = count; ok && i-- > 1;)
        ok = !symbol_table_get(table, i, &symbol) ||
             add_symbol(index, &symbol, style, &scratch, err);
    index->is_built = ok;
    return ok;
}

bool named_symbols_open(struct named_symbols *it, struct symbols_by_name *index,
                        const struct symbol_table *table, enum demangle_style style,
                        whet_bytes name, whet_error *err)
{
    *it = (struct named_symbols){.index = index, .table = table};
    /* Clients send "," to mark the end of a reply, which is no reason to build the index. */
    if (name.size == 0 || bytes_is(name, ","))
        return true;
    if (!index->is_built && !build(index, table, style, err))
        return false;
    uint32_t id = strings_find(&index->names, name);
    it->number = id ? index->first.data[id] : 0;
    return true;
}

bool named_symbols_next(struct named_symbols *it, struct symbol *out)
{
    if (!it->number || !symbol_table_get(it->table, it->number, out))
        return false;
    it->number = it->index->next.data[it->number];
    return true;
}

void symbols_by_name_free(struct symbols_by_name *index)
{
    strings_free(&index->names);
    vec_free(&index->first);
    vec_free(&index->next);
}
