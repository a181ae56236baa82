/* SPDX-License-Identifier: MIT
 * Prints types as Java declarations. Each is rendered while its chunk is open, and sorted later. */
#include "base/escape.h"
#include "jfr/print/print.h"

struct declaration {
    uint64_t id;
    whet_bytes name;
    int kind;
    size_t start, size; /* In `texts`. */
};

struct declarations {
    VEC(struct declaration) items;
    struct table index;
    struct arena names;
    byte_buffer texts;
    struct output out;
};

static void write_constant(struct output *out, const struct jfr_field *field, whet_bytes text)
{
    const char *quote = field->type->storage == JFR_STRING ? "\"" : "";
    output_text(out, quote);
    escape_terminal_lines(out, text);
    output_text(out, quote);
}

static void write_argument(struct output *out, const struct jfr_element *annotation,
                           const struct jfr_field *field)
{
    size_t count = 0;
    whet_bytes item;
    for (size_t i = 0; !field->is_array && i < annotation->attribute_count; i++)
        if (bytes_equal(annotation->attributes[i].name, field->name))
            write_constant(out, field, annotation->attributes[i].value);
    if (!field->is_array)
        return;
    for (size_t at = 0; jfr_annotation_next(annotation, field->name, &at, &item);)
        count++;
    output_text(out, count == 1 ? "" : "{");
    for (size_t at = 0, i = 0; jfr_annotation_next(annotation, field->name, &at, &item); i++) {
        output_text(out, i ? ", " : "");
        write_constant(out, field, item);
    }
    output_text(out, count == 1 ? "" : "}");
}

static void write_annotations(struct output *out, const struct jfr_element *of, const char *indent)
{
    for (size_t i = 0; i < of->child_count; i++) {
        const whet_jfr_type *type = of->children[i].type;
        if (!type || bytes_is(type->name, "jdk.jfr.Name"))
            continue;
        output_format(out, "%s@", indent);
        escape_terminal(out, jfr_simple_name(type->name));
        for (size_t j = 0; j < type->field_count; j++) {
            output_text(out, j ? ", " : "(");
            if (type->field_count > 1 || !bytes_is(type->fields[j].name, "value")) {
                escape_terminal(out, type->fields[j].name);
                output_text(out, "=");
            }
            write_argument(out, &of->children[i], &type->fields[j]);
        }
        output_text(out, type->field_count ? ")\n" : "\n");
    }
}

static void write_type(struct output *out, const whet_jfr_type *type)
{
    whet_bytes simple_name = jfr_simple_name(type->name);
    if (simple_name.size < type->name.size) {
        output_text(out, "@Name(\"");
        escape_terminal(out, type->name);
        output_text(out, "\")\n");
    }
    write_annotations(out, type->element, "");
    output_text(out, "class ");
    escape_terminal(out, simple_name);
    output_text(out, type->super_name.size ? " extends " : "");
    escape_terminal(out, type->super_name);
    output_text(out, " {\n");
    for (size_t i = 0; i < type->field_count; i++) {
        const struct jfr_field *field = &type->fields[i];
        output_text(out, i ? "\n" : "");
        write_annotations(out, field->element, "  ");
        output_text(out, "  ");
        escape_terminal(out, jfr_simple_name(jfr_field_type(field)->name));
        output_text(out, field->is_array ? "[] " : " ");
        escape_terminal(out, field->name);
        output_text(out, ";\n");
    }
    output_text(out, "}\n\n");
}

/* The order of the output: types with no superclass, other types, annotations, settings, events. */
static int kind_of(const whet_jfr_type *type)
{
    whet_bytes super = type->super_name;
    return !super.size                                          ? 0
           : bytes_is(super, "java.lang.annotation.Annotation") ? 2
           : bytes_is(super, "jdk.jfr.SettingControl")          ? 3
           : type->is_event                                     ? 4
                                                                : 1;
}

static bool add_type(struct declarations *d, const whet_jfr_type *type, whet_error *err)
{
    uint32_t index, hash = hash_pair(type->id, hash_bytes(type->name));
    for (struct table_probe p = table_find(&d->index, hash); table_next(&p, &index);)
        if (d->items.data[index].id == type->id &&
            bytes_equal(d->items.data[index].name, type->name))
            return true;
    size_t start = d->texts.count;
    const char *name = arena_string(&d->names, type->name, err);
    write_type(&d->out, type);
    return name && output_finish(&d->out, err) &&
           table_append(&d->index, hash, &d->items, &index, err,
                        (struct declaration){.id = type->id,
                                             .name = {(const uint8_t *)name, type->name.size},
                                             .kind = kind_of(type),
                                             .start = start,
                                             .size = d->texts.count - start});
}

static bool add_types(struct declarations *d, struct jfr_reader *reader,
                      const struct jfr_filter *filter, whet_error *err)
{
    bool wants_all = !filter->events && !filter->categories;
    for (struct jfr_chunk *chunk; jfr_reader_next(reader, &chunk);)
        for (size_t i = 0; i < chunk->types.count; i++)
            if ((wants_all || jfr_filter_accepts(filter, &chunk->types.items[i])) &&
                !add_type(d, &chunk->types.items[i], err))
                return false;
    return jfr_reader_check(reader, err);
}

static whet_bytes package_of(whet_bytes name)
{
    return (whet_bytes){name.data, name.size - jfr_simple_name(name).size};
}

static int compare_declarations(const void *left, const void *right)
{
    const struct declaration *a = left, *b = right;
    int order = COMPARE(a->kind, b->kind);
    order = order ? order : bytes_compare(package_of(a->name), package_of(b->name));
    order = order ? order : bytes_compare(a->name, b->name);
    return order ? order : COMPARE(a->start, b->start);
}

bool jfr_write_metadata(struct jfr_reader *reader, const struct jfr_filter *filter,
                        struct output *out, whet_error *err)
{
    AUTO_FREE struct declarations *d = heap_new(struct declarations, 1, err);
    if (!d)
        return false;
    output_attach_memory(&d->out, &d->texts, out->name);
    reader->skips_pools = true;
    bool ok = add_types(d, reader, filter, err) &&
              (d->items.count || error_set(err, WHET_NOT_FOUND, "%s: no type of event matches",
                                           input_name(reader->in)));
    vec_sort(&d->items, compare_declarations);
    for (size_t i = 0; ok && i < d->items.count; i++)
        output_bytes(out,
                     (whet_bytes){d->texts.data + d->items.data[i].start, d->items.data[i].size});
    vec_free(&d->items);
    table_free(&d->index);
    arena_free(&d->names);
    vec_free(&d->texts);
    return ok;
}
