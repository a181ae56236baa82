/* SPDX-License-Identifier: MIT
 * An event as JSON, with every reference written out. */
#include <math.h>

#include "base/escape.h"
#include "jfr/print/java_format.h"
#include "jfr/print/printer.h"

enum {
    EVENT_INDENT = 4,
};

static void write_object(struct jfr_printer *p, const whet_jfr_value *object);

static void write_integer(struct jfr_printer *p, const whet_jfr_value *value,
                          const struct jfr_field *field)
{
    uint8_t room[4];
    if (field->unit) {
        jfr_nanoseconds time = jfr_convert_time(&p->chunk->clock, field->unit, value->integer);
        output_text(p->out, "\"");
        if (jfr_unit_is_point(field->unit))
            java_write_time(p->out, time, p->chunk->types.zone_offset, JAVA_ISO);
        else
            java_write_iso_duration(p->out, time);
        output_text(p->out, "\"");
    } else if (value->type->storage == JFR_CHAR) {
        escape_json(p->out, jfr_char_text(value, room));
    } else {
        java_write_integer(p->out, value->integer, field->traits & JFR_UNSIGNED);
    }
}

static void write_value(struct jfr_printer *p, whet_jfr_value value, const struct jfr_field *field)
{
    whet_jfr_value item;
    switch (value.kind) {
    case WHET_JFR_BOOLEAN:
        output_text(p->out, value.integer ? "true" : "false");
        return;
    case WHET_JFR_INTEGER:
        write_integer(p, &value, field);
        return;
    case WHET_JFR_STRING:
        escape_json(p->out, value.string);
        return;
    case WHET_JFR_ARRAY:
        output_text(p->out, "[");
        for (uint64_t i = 0; jfr_next_item(p->chunk, &value, &item); i++) {
            if (i >= p->options->stack_depth && jfr_role_of(p, &item) == JFR_FRAME) {
                p->is_cut = true;
                break;
            }
            output_text(p->out, i ? ", " : "");
            write_value(p, item.kind == WHET_JFR_ARRAY ? jfr_null : item, field);
        }
        output_text(p->out, "]");
        return;
    case WHET_JFR_OBJECT:
        if (jfr_print_object(p, &value, write_object))
            return;
        break;
    case WHET_JFR_REAL:
        if (!isfinite(value.real))
            break;
        java_write_real(p->out, value.real, value.type->storage == JFR_FLOAT);
        return;
    default:
        break;
    }
    output_text(p->out, "null");
}

static void write_key(struct jfr_printer *p, whet_bytes name, bool is_first)
{
    output_text(p->out, is_first ? "{\n" : ", \n");
    p->indent += is_first ? 2 : 0;
    jfr_print_indent(p);
    escape_json(p->out, name);
    output_text(p->out, ": ");
}

static void close_object(struct jfr_printer *p)
{
    p->indent -= 2;
    output_text(p->out, "\n");
    jfr_print_indent(p);
    output_text(p->out, "}");
}

static void write_object(struct jfr_printer *p, const whet_jfr_value *object)
{
    whet_jfr_value rest = *object;
    for (size_t i = 0; i < object->type->field_count; i++) {
        const struct jfr_field *field = &object->type->fields[i];
        write_key(p, field->name, i == 0);
        write_value(p, jfr_next_field(p->chunk, &rest, field), field);
    }
    close_object(p);
}

void jfr_print_json(struct jfr_printer *p)
{
    output_text(p->out, p->totals->events ? ", " : "");
    p->indent = EVENT_INDENT;
    write_key(p, bytes_of("type"), true);
    escape_json(p->out, p->event.type->name);
    write_key(p, bytes_of("values"), false);
    write_object(p, &p->event);
    close_object(p);
}
