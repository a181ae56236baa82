/* SPDX-License-Identifier: MIT
 * Prints an event as text. A thread, class, method or frame takes one line. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "base/scan.h"
#include "jfr/print/java_format.h"
#include "jfr/print/printer.h"
#include "symbolize/names/java.h"

static void write_name(struct jfr_printer *p, whet_bytes name)
{
    escape_terminal_lines(p->out, name.data ? name : bytes_of("null"));
}

static void write_dotted(struct jfr_printer *p, whet_bytes name)
{
    for (whet_bytes rest = name; scan_past(&rest, "/"); name = rest) {
        write_name(p, (whet_bytes){name.data, name.size - rest.size - 1});
        output_text(p->out, ".");
    }
    write_name(p, name);
}

static void write_type(struct jfr_printer *p, struct java_type type, int64_t length)
{
    write_dotted(p, type.name);
    for (size_t i = 0; i < type.dimensions; i++) {
        output_text(p->out, "[");
        if (i == 0 && length > 0)
            output_number(p->out, (uint64_t)length);
        output_text(p->out, "]");
    }
}

static whet_bytes name_of_type(struct jfr_printer *p, const whet_jfr_value *object)
{
    return jfr_get_string(p->chunk, jfr_get(p->chunk, *object, "type"), "name");
}

static void write_thread(struct jfr_printer *p, const whet_jfr_value *thread)
{
    int64_t id = jfr_get_integer(p->chunk, *thread, "javaThreadId", 0);
    bool is_virtual = jfr_get_integer(p->chunk, *thread, "virtual", false);
    output_text(p->out, "\"");
    write_name(p, jfr_get_string(p->chunk, *thread, id > 0 ? "javaName" : "osName"));
    if (id > 0)
        output_format(p->out, "\" (javaThreadId = %" PRId64 "%s)", id,
                      is_virtual ? ", virtual" : "");
    else
        output_format(p->out, "\" (osThreadId = %" PRId64 ")",
                      is_virtual ? -1 : jfr_get_integer(p->chunk, *thread, "osThreadId", -1));
}

static void write_class(struct jfr_printer *p, const whet_jfr_value *class)
{
    whet_jfr_value loader = jfr_get(p->chunk, *class, "classLoader");
    whet_bytes name = jfr_get_string(p->chunk, loader, "name");
    write_type(p, java_class_type(jfr_get_string(p->chunk, *class, "name")), 0);
    output_text(p->out, " (classLoader = ");
    if (name.data)
        write_name(p, name);
    else
        write_dotted(p, name_of_type(p, &loader));
    output_text(p->out, ")");
}

static void write_class_loader(struct jfr_printer *p, const whet_jfr_value *loader)
{
    whet_bytes name = name_of_type(p, loader);
    write_dotted(p, name);
    if (name.data && loader->id)
        output_format(p->out, " (id = %" PRId64 ")",
                      (int64_t)loader->type->pool.entries[loader->id - 1].key);
}

static void write_method(struct jfr_printer *p, const whet_jfr_value *method)
{
    write_dotted(p, name_of_type(p, method));
    output_text(p->out, ".");
    write_name(p, jfr_get_string(p->chunk, *method, "name"));
    output_text(p->out, "(");
    whet_bytes rest = bytes_from(jfr_get_string(p->chunk, *method, "descriptor"), 1);
    const char *separator = "";
    for (struct java_type type; !bytes_starts_with(rest, ")") && java_take_descriptor(&rest, &type);
         separator = ", ") {
        output_text(p->out, separator);
        type.name = jfr_simple_name(bytes_basename(type.name));
        write_type(p, type, 0);
    }
    output_text(p->out, ")");
}

static void write_frame(struct jfr_printer *p, const whet_jfr_value *frame,
                        const whet_jfr_value *method)
{
    if (method->kind != WHET_JFR_OBJECT || !jfr_print_object(p, method, write_method))
        output_text(p->out, "N/A");
    int64_t line = jfr_get_integer(p->chunk, *frame, "lineNumber", -1);
    if (line >= 0) {
        output_text(p->out, " line: ");
        output_number(p->out, (uint64_t)line);
    }
}

static void write_indent(struct jfr_printer *p)
{
    static const char blanks[] = "                                ";
    for (size_t left = p->indent, size; left; left -= size)
        output_bytes(p->out,
                     (whet_bytes){(const uint8_t *)blanks, size = MIN(left, strlen(blanks))});
}

static void write_indented(struct jfr_printer *p, const char *text)
{
    write_indent(p);
    output_text(p->out, text);
}

static void open_block(struct jfr_printer *p, const char *text)
{
    output_text(p->out, text);
    p->indent += 2;
}

static void close_block(struct jfr_printer *p, const char *text)
{
    p->indent -= 2;
    write_indented(p, text);
}

/* As in the JDK's tool, "..." also follows a stack of exactly the maximum depth, and is missing
 * from a cut stack in which a hidden frame was skipped. */
static void write_stack_trace(struct jfr_printer *p, const whet_jfr_value *trace)
{
    whet_jfr_value frames = jfr_get(p->chunk, *trace, "frames"), frame;
    uint64_t taken = 0, depth = p->options->stack_depth;
    open_block(p, "[\n");
    for (uint64_t shown = 0; shown < depth && jfr_next_item(p->chunk, &frames, &frame); taken++) {
        whet_jfr_value method = jfr_get(p->chunk, frame, "method");
        if (jfr_get_integer(p->chunk, method, "hidden", false))
            continue;
        write_indent(p);
        write_frame(p, &frame, &method);
        output_text(p->out, "\n");
        shown++;
    }
    p->has_cut_stack |= frames.kind == WHET_JFR_ARRAY && frames.integer > 0;
    if (taken == depth || jfr_get_integer(p->chunk, *trace, "truncated", true))
        write_indented(p, "...\n");
    close_block(p, "]\n");
}

static void write_leaked(struct jfr_printer *p, const whet_jfr_value *object, int64_t length)
{
    whet_bytes name = name_of_type(p, object);
    whet_bytes description = jfr_get_string(p->chunk, *object, "description");
    if (name.data)
        write_type(p, java_class_type(name), length);
    if (name.data && description.data) {
        output_text(p->out, " ");
        write_name(p, description);
    }
    output_text(p->out, "\n");
}

/* Writes a leaked object, and then the chain of objects that refer to it, up to a GC root. */
static void write_old_object(struct jfr_printer *p, whet_jfr_value object)
{
    struct jfr_chunk *chunk = p->chunk;
    open_block(p, " [\n");
    write_indent(p);
    write_leaked(p, &object, jfr_get_integer(chunk, p->event, "arrayElements", 0));
    for (int i = 0; i < JFR_MAX_PRINTED_DEPTH; i++) {
        whet_jfr_value reference = jfr_get(chunk, object, "referrer");
        if (reference.kind != WHET_JFR_OBJECT)
            break;
        if (jfr_get_integer(chunk, reference, "skip", 0) > 0)
            write_indented(p, "...\n");
        whet_jfr_value array = jfr_get(chunk, reference, "array");
        whet_jfr_value field = jfr_get(chunk, reference, "field");
        write_indent(p);
        if (field.kind == WHET_JFR_OBJECT)
            write_name(p, jfr_get_string(chunk, field, "name"));
        else if (array.kind == WHET_JFR_OBJECT)
            output_format(p->out, "[%" PRId64 "]", jfr_get_integer(chunk, array, "index", 0));
        output_text(p->out, " : ");
        object = jfr_get(chunk, reference, "object");
        write_leaked(p, &object, jfr_get_integer(chunk, array, "size", 0));
    }
    close_block(p, "]");
}

static void write_time(struct jfr_printer *p, int64_t value, const struct jfr_field *field)
{
    jfr_nanoseconds time = jfr_convert_time(&p->chunk->clock, field->unit, value);
    bool is_formatted = field->traits & JFR_HAS_CONTENT_TYPE, exact = p->options->exact;
    if (jfr_unit_is_point(field->unit)) {
        enum java_time_style style = exact ? JAVA_NANOSECONDS : JAVA_MILLISECONDS;
        java_write_time(p->out, time, p->chunk->types.zone_offset, is_formatted ? style : JAVA_ISO);
    } else if (!is_formatted) {
        java_write_iso_duration(p->out, time);
    } else if (time == JFR_NO_TIME || time == JFR_FOREVER) {
        output_text(p->out, time < 0 ? "N/A" : "Forever");
    } else if (!exact) {
        java_write_duration(p->out, time);
    } else {
        java_write_fixed(p->out, (double)time / 1e9, 9);
        output_text(p->out, " s");
    }
}

static bool is_missing(const whet_jfr_value *number, const struct jfr_field *field)
{
    if (number->kind == WHET_JFR_REAL)
        return isnan(number->real) || number->real == -INFINITY;
    return !(field->traits & JFR_UNSIGNED) &&
           number->integer == (number->type->storage == JFR_INT ? INT32_MIN : INT64_MIN);
}

static void write_number(struct jfr_printer *p, const whet_jfr_value *number,
                         const struct jfr_field *field)
{
    struct output *out = p->out;
    unsigned traits = field->traits & JFR_HAS_CONTENT_TYPE ? field->traits : 0;
    bool is_real = number->kind == WHET_JFR_REAL, exact = p->options->exact;
    int64_t whole = is_real ? jfr_truncate(number->real) : number->integer;
    if (is_missing(number, field)) {
        output_text(out, "N/A");
    } else if (traits & JFR_PERCENTAGE) {
        java_write_fixed(out, 100 * (is_real ? number->real : (double)whole), exact ? 9 : 2);
        output_text(out, "%");
    } else if (traits & (JFR_BYTES | JFR_BITS)) {
        java_write_amount(out, whole, traits & JFR_BITS, traits & JFR_FREQUENCY, exact);
    } else if (traits & JFR_ADDRESS) {
        output_format(out, "0x%08" PRIX64, (uint64_t)whole);
    } else {
        if (is_real)
            java_write_real(out, number->real, number->type->storage == JFR_FLOAT);
        else
            java_write_integer(out, whole, field->traits & JFR_UNSIGNED);
        output_text(out, traits & JFR_FREQUENCY ? " Hz" : "");
    }
}

static void write_field(struct jfr_printer *p, const struct jfr_field *field, whet_jfr_value value);

static void write_fields(struct jfr_printer *p, const whet_jfr_value *object)
{
    whet_jfr_value rest = *object;
    open_block(p, "{\n");
    for (size_t i = 0; i < object->type->field_count; i++) {
        const struct jfr_field *field = &object->type->fields[i];
        write_indent(p);
        write_field(p, field, jfr_next_field(p->chunk, &rest, field));
    }
    close_block(p, "}");
}

static void write_object(struct jfr_printer *p, const whet_jfr_value *object)
{
    static jfr_render *const writers[] = {
        [JFR_PLAIN_OBJECT] = write_fields, [JFR_THREAD] = write_thread,
        [JFR_CLASS] = write_class,         [JFR_CLASS_LOADER] = write_class_loader,
        [JFR_METHOD] = write_method,       [JFR_STACK_TRACE] = write_fields,
    };
    enum jfr_known_type known = jfr_known_type_of(p, object);
    whet_jfr_value method = known == JFR_FRAME ? jfr_get(p->chunk, *object, "method") : jfr_null;
    if (known == JFR_FRAME)
        write_frame(p, object, &method);
    else if (known == JFR_OLD_OBJECT)
        write_old_object(p, *object);
    else if (!jfr_print_object(p, object, writers[known]))
        output_text(p->out, "N/A");
}

static void write_value(struct jfr_printer *p, whet_jfr_value value, const struct jfr_field *field)
{
    uint8_t room[4];
    if (value.kind == WHET_JFR_ARRAY) {
        open_block(p, "[\n");
        for (whet_jfr_value item; jfr_next_item(p->chunk, &value, &item);) {
            write_indent(p);
            write_value(p, item.kind == WHET_JFR_ARRAY ? jfr_null : item, field);
            output_text(p->out, value.integer ? ", \n" : "\n");
        }
        close_block(p, "]");
    } else if (value.kind == WHET_JFR_OBJECT) {
        write_object(p, &value);
    } else if (value.kind == WHET_JFR_STRING) {
        output_text(p->out, "\"");
        write_name(p, value.string);
        output_text(p->out, "\"");
    } else if (value.kind == WHET_JFR_BOOLEAN || value.kind == WHET_JFR_NULL) {
        output_text(p->out, !value.kind ? "N/A" : value.integer ? "true" : "false");
    } else if (value.kind == WHET_JFR_INTEGER && field->unit) {
        write_time(p, value.integer, field);
    } else if (value.type->storage == JFR_CHAR) {
        write_name(p, utf8_encode(room, (uint32_t)value.integer));
    } else {
        write_number(p, &value, field);
    }
}

static void write_field(struct jfr_printer *p, const struct jfr_field *field, whet_jfr_value value)
{
    write_name(p, field->name);
    output_text(p->out, " = ");
    write_value(p, value, field);
    output_text(p->out, "\n");
}

static void write_context(struct jfr_printer *p, whet_jfr_value rest)
{
    for (size_t i = 0; i < rest.type->field_count; i++) {
        const struct jfr_field *field = &rest.type->fields[i];
        whet_jfr_value value = jfr_next_field(p->chunk, &rest, field);
        if (!(field->traits & JFR_CONTEXTUAL))
            continue;
        write_indented(p, "Context: ");
        write_name(p, jfr_simple_name(rest.type->name));
        output_text(p->out, ".");
        write_field(p, field, value);
    }
}

void jfr_print_text(struct jfr_printer *p, uint32_t thread_id)
{
    whet_jfr_value rest = p->event, thread = jfr_null, trace = jfr_null;
    write_name(p, rest.type->name);
    open_block(p, " {\n");
    for (size_t i = 0; thread_id && i < p->contexts.count; i++)
        if (p->contexts.data[i].thread == thread_id)
            write_context(p, p->contexts.data[i].event);
    for (size_t i = 0; i < rest.type->field_count; i++) {
        const struct jfr_field *field = &rest.type->fields[i];
        whet_jfr_value value = jfr_next_field(p->chunk, &rest, field);
        if (bytes_is(field->name, "eventThread")) {
            thread = value;
        } else if (bytes_is(field->name, "stackTrace")) {
            trace = value;
        } else if (!bytes_is(field->name, "duration") || value.kind != WHET_JFR_INTEGER ||
                   value.integer) {
            write_indent(p);
            write_field(p, field, value);
        }
    }
    if (jfr_known_type_of(p, &thread) == JFR_THREAD) {
        write_indented(p, "eventThread = ");
        write_object(p, &thread);
        output_text(p->out, "\n");
    }
    if (jfr_known_type_of(p, &trace) == JFR_STACK_TRACE) {
        write_indented(p, "stackTrace = ");
        write_stack_trace(p, &trace);
    }
    close_block(p, "}\n\n");
}
