/* SPDX-License-Identifier: MIT
 * Prints an event as JSON. Each constant that the event refers to is written out in full. */
#include <math.h>

#include "base/escape.h"
#include "jfr/print/java_format.h"
#include "jfr/print/printer.h"

static void write_object(struct jfr_printer *p, const whet_jfr_value *object);

static void write_integer(struct jfr_printer *p, struct json *j, const whet_jfr_value *value,
                          const struct jfr_field *field)
{
    uint8_t room[4];
    if (field->unit) {
        jfr_nanoseconds time = jfr_convert_time(&p->chunk->clock, field->unit, value->integer);
        json_open_string(j, NULL);
        if (jfr_unit_is_point(field->unit))
            java_write_time(j->out, time, p->chunk->types.zone_offset, JAVA_ISO);
        else
            java_write_iso_duration(j->out, time);
        json_close_string(j);
    } else if (value->type->storage == JFR_CHAR) {
        json_string(j, NULL, utf8_encode(room, (uint32_t)value->integer));
    } else {
        java_write_integer(json_raw(j, NULL), value->integer, field->traits & JFR_UNSIGNED);
    }
}

static void write_value(struct jfr_printer *p, struct json *j, whet_jfr_value value,
                        const struct jfr_field *field)
{
    if (value.kind == WHET_JFR_OBJECT) {
        struct output *out = json_raw(j, NULL);
        if (!jfr_print_object(p, &value, write_object))
            output_text(out, "null");
    } else if (value.kind == WHET_JFR_INTEGER) {
        write_integer(p, j, &value, field);
    } else if (value.kind == WHET_JFR_STRING) {
        json_string(j, NULL, value.string);
    } else if (value.kind == WHET_JFR_BOOLEAN) {
        json_boolean(j, NULL, value.integer);
    } else if (value.kind == WHET_JFR_REAL && isfinite(value.real)) {
        java_write_real(json_raw(j, NULL), value.real, value.type->storage == JFR_FLOAT);
    } else if (value.kind == WHET_JFR_ARRAY) {
        whet_jfr_value item;
        json_open(j, NULL, '[');
        for (uint64_t i = 0; jfr_next_item(p->chunk, &value, &item); i++) {
            if (i >= p->options->stack_depth && jfr_known_type_of(p, &item) == JFR_FRAME) {
                p->has_cut_stack = true;
                break;
            }
            write_value(p, j, item.kind == WHET_JFR_ARRAY ? jfr_null : item, field);
        }
        json_close(j, ']');
    } else {
        json_null(j, NULL);
    }
}

/* Each object has a writer of its own, since jfr_print_object() may capture the text for reuse. */
static void write_object(struct jfr_printer *p, const whet_jfr_value *object)
{
    struct json j = {.out = p->out, .style = p->document.style, .indent = p->indent};
    whet_jfr_value rest = *object;
    json_open(&j, NULL, '{');
    p->indent = j.indent;
    for (size_t i = 0; i < object->type->field_count; i++) {
        const struct jfr_field *field = &object->type->fields[i];
        json_key(&j, field->name);
        write_value(p, &j, jfr_next_field(p->chunk, &rest, field), field);
    }
    json_close(&j, '}');
    p->indent = j.indent;
}

void jfr_print_json(struct jfr_printer *p)
{
    json_open(&p->document, NULL, '{');
    json_string(&p->document, "type", p->event.type->name);
    json_raw(&p->document, "values");
    p->indent = p->document.indent;
    write_object(p, &p->event);
    json_close(&p->document, '}');
}
