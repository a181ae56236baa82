/* SPDX-License-Identifier: MIT
 * Spells scopes and types from their entries (DWARF 5, chapter 5). DW_AT_name has a template's
 * arguments too, but in GCC's own spelling, in which two lambdas of one signature look alike. */
#include "dwarf/lookup/outline.h"

#include "base/output.h"
#include "base/scan.h"

/* NOLINTBEGIN(misc-no-recursion): types nest, and MAX_DEPTH bounds them. */

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 50000,
    MAX_SIZE = 64 << 10,
    MAX_REMEMBERED_SIZE = 16 << 20, /* For each unit. */
    /* Older releases count all of a function's lambdas together, not by signature. */
    GCC_NUMBERS_BY_SIGNATURE = 13,
};

struct speller {
    struct dwarf_outlines *all;
    byte_buffer *out;
    unsigned depth, steps;
    bool failed;
};

static void put_type(struct speller *s, const struct dwarf_node *type);
static void put_scoped_name(struct speller *s, const struct dwarf_node *node);

static bool step(struct speller *s)
{
    s->failed |= ++s->steps > MAX_STEPS || s->depth > MAX_DEPTH || s->out->count > MAX_SIZE;
    return !s->failed;
}

static void put(struct speller *s, whet_bytes text)
{
    whet_error err;
    s->failed |=
        !dwarf_outlines_note(s->all, buffer_append(s->out, text.data, text.size, &err), &err);
}

static void put_text(struct speller *s, const char *text)
{
    put(s, bytes_of(text));
}

static void put_number(struct speller *s, uint64_t number)
{
    struct decimal room;
    put(s, decimal_digits(&room, number));
}

static whet_bytes written_since(const struct speller *s, size_t start)
{
    return bytes_from((whet_bytes){s->out->data, s->out->count}, start);
}

static struct dwarf_node type_of(struct speller *s, const struct dwarf_node *node)
{
    return dwarf_node_follow(s->all, node, node->type);
}

static whet_bytes name_of(const struct dwarf_node *node)
{
    return dwarf_node_text(node, node->name);
}

/* A type without the typedefs and qualifiers on top of it. */
struct plain_type {
    struct dwarf_node node;
    struct dwarf_node last_typedef; /* Names a class that has no name of its own. */
    bool is_const, is_volatile;
};

static struct plain_type strip(struct speller *s, const struct dwarf_node *type)
{
    struct plain_type plain = {.node = *type};
    for (; step(s); plain.node = type_of(s, &plain.node)) {
        unsigned tag = plain.node.tag;
        plain.is_const |= tag == DW_TAG_const_type;
        plain.is_volatile |= tag == DW_TAG_volatile_type;
        if (tag == DW_TAG_typedef)
            plain.last_typedef = plain.node;
        else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
                 tag != DW_TAG_restrict_type)
            break;
    }
    return plain;
}

static void put_qualifiers(struct speller *s, const struct plain_type *plain)
{
    put_text(s, plain->is_const ? " const" : "");
    put_text(s, plain->is_volatile ? " volatile" : "");
}

/* Writes a type that GCC has spelled, with the demangler's words for the built-in types. */
static void put_respelled(struct speller *s, whet_bytes text)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
        {"{anonymous}", "(anonymous namespace)"},
    };
    while (text.size) {
        size_t i = 0, size = 1;
        while (i < COUNT_OF(spellings) && !scan_text(&text, spellings[i][0]))
            i++;
        if (i < COUNT_OF(spellings)) {
            put_text(s, spellings[i][1]);
            continue;
        }
        while (size < text.size && !strchr("< (", text.data[size - 1]))
            size++;
        put(s, (whet_bytes){text.data, size});
        scan_advance(&text, size);
    }
}

static void put_plain_type(struct speller *s, struct plain_type *plain, bool with_qualifiers);

/* `*object` becomes the type of a method's `this`. */
static void put_parameter_list(struct speller *s, const struct dwarf_node *parent, size_t start,
                               struct dwarf_node *object)
{
    s->depth++;
    for (struct dwarf_node child = dwarf_node_first_child(parent); child.outline && step(s);
         child = dwarf_node_next_sibling(&child)) {
        if (child.tag == DW_TAG_GNU_formal_parameter_pack)
            put_parameter_list(s, &child, start, object);
        if (child.tag != DW_TAG_formal_parameter && child.tag != DW_TAG_unspecified_parameters)
            continue;
        struct dwarf_node type = type_of(s, &child);
        if (child.is_artificial) {
            *object = object->outline ? *object : type;
            continue;
        }
        put_text(s, s->out->count > start ? ", " : "");
        struct plain_type plain = strip(s, &type);
        if (child.tag == DW_TAG_formal_parameter)
            put_plain_type(s, &plain, false);
        else
            put_text(s, "...");
    }
    s->depth--;
}

static void put_parameters(struct speller *s, const struct dwarf_node *function,
                           bool with_qualifiers)
{
    struct dwarf_node object = {0};
    put_text(s, "(");
    put_parameter_list(s, function, s->out->count, &object);
    put_text(s, ")");
    if (!with_qualifiers || !object.outline)
        return;
    struct plain_type pointer = strip(s, &object);
    object = type_of(s, &pointer.node);
    struct plain_type pointee = strip(s, &object);
    put_qualifiers(s, &pointee);
    put_text(s, function->reference_qualifier ? function->reference_qualifier : "");
}

static void put_dimensions(struct speller *s, const struct dwarf_node *array)
{
    put_text(s, " ");
    for (struct dwarf_node range = dwarf_node_first_child(array); range.outline && step(s);
         range = dwarf_node_next_sibling(&range)) {
        put_text(s, "[");
        if (range.upper_bound.kind == WHET_DWARF_CONSTANT)
            put_number(s, range.upper_bound.number + 1);
        put_text(s, "]");
    }
}

static bool is_reference(unsigned tag)
{
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

/* The sign that makes a pointer or a reference of a type. */
static const char *sign_of(unsigned tag)
{
    if (tag == DW_TAG_rvalue_reference_type)
        return "&&";
    return tag == DW_TAG_reference_type ? "&" : "*";
}

static bool wraps_declarator(unsigned tag)
{
    return tag == DW_TAG_subroutine_type || tag == DW_TAG_array_type;
}

/* Writes the parameters or dimensions, which follow the name in a declaration. */
static void put_type_end(struct speller *s, const struct dwarf_node *type)
{
    if (type->tag == DW_TAG_subroutine_type)
        put_parameters(s, type, true);
    else if (type->tag == DW_TAG_array_type)
        put_dimensions(s, type);
}

static void put_pointer(struct speller *s, const struct dwarf_node *pointer)
{
    struct dwarf_node target = type_of(s, pointer);
    struct plain_type plain = strip(s, &target);
    bool wraps = wraps_declarator(plain.node.tag);
    if (wraps)
        target = type_of(s, &plain.node);
    put_type(s, &target);
    put_text(s, wraps ? " (" : pointer->tag == DW_TAG_ptr_to_member_type ? " " : "");
    if (pointer->tag == DW_TAG_ptr_to_member_type) {
        struct dwarf_node owner = dwarf_node_follow(s->all, pointer, pointer->containing_type);
        put_type(s, &owner);
        put_text(s, "::");
    }
    put_text(s, sign_of(pointer->tag));
    put_text(s, wraps ? ")" : "");
    put_type_end(s, &plain.node);
}

static void put_plain_type(struct speller *s, struct plain_type *plain, bool with_qualifiers)
{
    const struct dwarf_node *node = &plain->node;
    unsigned tag = node->tag;
    s->depth++;
    if (!step(s) || !node->outline) {
        put_text(s, "void");
    } else if (tag == DW_TAG_pointer_type || is_reference(tag) ||
               tag == DW_TAG_ptr_to_member_type) {
        put_pointer(s, node);
    } else if (wraps_declarator(tag)) {
        struct dwarf_node inner = type_of(s, node);
        put_type(s, &inner);
        put_text(s, tag == DW_TAG_subroutine_type ? " " : "");
        put_type_end(s, node);
    } else if (!dwarf_node_item(s->all, node)) {
        put_respelled(s, name_of(node));
    } else if (node->linkage_name.kind != DWARF_ABSENT && !name_of(node).size) {
        put(s, name_of(&plain->last_typedef));
    } else {
        put_scoped_name(s, node);
    }
    if (with_qualifiers)
        put_qualifiers(s, plain);
    s->depth--;
}

static void put_type(struct speller *s, const struct dwarf_node *type)
{
    struct plain_type plain = strip(s, type);
    put_plain_type(s, &plain, true);
}

/* Takes one of a template's arguments off the front, with the ", " or ">" after it. */
static whet_bytes take_argument(whet_bytes *list)
{
    whet_bytes argument = {list->data, 0};
    for (size_t depth = 0; argument.size < list->size; argument.size++) {
        uint8_t byte = list->data[argument.size];
        if (depth == 0 && (byte == ',' || byte == '>'))
            break;
        depth += byte == '<' || byte == '(';
        depth -= depth && (byte == '>' || byte == ')');
    }
    *list = bytes_from(*list, argument.size + 1);
    return text_trim(argument);
}

/* Writes a template's value argument. The demangler suffixes a number by its type, as in 1ul. */
static void put_value(struct speller *s, whet_bytes value, const struct dwarf_node *type)
{
    static const char *const suffixes[][2] = {
        {"unsigned int", "u"},
        {"long int", "l"},
        {"long unsigned int", "ul"},
        {"long long int", "ll"},
        {"long long unsigned int", "ull"},
    };
    struct plain_type plain = strip(s, type);
    whet_bytes suffix = value;
    uint64_t number;
    scan_text(&suffix, "-");
    if (scan_decimal(&suffix, &number)) { /* clang writes its own suffix, in capitals. */
        put(s, (whet_bytes){value.data, value.size - suffix.size});
        while (scan_text(&suffix, "U") || scan_text(&suffix, "L"))
            put_text(s, suffix.data[-1] == 'U' ? "u" : "l");
        value = suffix;
    }
    put(s, value);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (bytes_is(name_of(&plain.node), suffixes[i][0]))
            put_text(s, suffixes[i][1]);
}

/* Writes template arguments: types from the children of `parent`, and values from the text `list`.
 * False if there are more children than arguments in `list`. */
static bool put_argument_list(struct speller *s, const struct dwarf_node *parent, size_t start,
                              whet_bytes *list)
{
    bool fits = true;
    s->depth++;
    for (struct dwarf_node child = dwarf_node_first_child(parent); child.outline && fits && step(s);
         child = dwarf_node_next_sibling(&child)) {
        if (list->size == 0 && parent->is_artificial) /* GCC repeats a generic lambda's. */
            break;
        if (child.tag == DW_TAG_GNU_template_parameter_pack)
            fits = put_argument_list(s, &child, start, list);
        if (child.tag != DW_TAG_template_type_parameter &&
            child.tag != DW_TAG_template_value_parameter &&
            child.tag != DW_TAG_GNU_template_template_param)
            continue;
        whet_bytes argument = take_argument(list);
        struct dwarf_node type = type_of(s, &child);
        fits = argument.size > 0;
        put_text(s, s->out->count > start ? ", " : "");
        if (child.tag == DW_TAG_template_type_parameter)
            put_type(s, &type);
        else
            put_value(s, argument, &type);
    }
    s->depth--;
    return fits;
}

/* Where a template's arguments start in its name, or the name's size. */
static size_t arguments_start(whet_bytes name)
{
    size_t depth = 0;
    for (size_t i = name.size; bytes_ends_with(name, ">") && i-- > 1;) {
        depth += name.data[i] == '>';
        if (name.data[i] == '<' && --depth == 0)
            return bytes_is(name, "operator<=>") ? name.size : i;
    }
    return name.size;
}

/* GCC omits the entries of unnamed template parameters. Then the arguments keep GCC's spelling. */
static void put_name_and_arguments(struct speller *s, const struct dwarf_node *node)
{
    whet_bytes name = name_of(node);
    size_t stem = arguments_start(name);
    put(s, (whet_bytes){name.data, stem});
    if (stem == name.size)
        return;
    size_t start = s->out->count;
    whet_bytes list = bytes_from(name, stem + 1);
    put_text(s, "<");
    if (put_argument_list(s, node, start + 1, &list) && list.size == 0) {
        put_text(s, bytes_ends_with(written_since(s, start), ">") ? " >" : ">");
        return;
    }
    s->out->count = start;
    put_respelled(s, bytes_from(name, stem));
}

/* The operator() of a lambda's class; zeroed for any other class. */
static struct dwarf_node call_operator(struct speller *s, const struct dwarf_node *type)
{
    struct dwarf_node child = dwarf_node_first_child(type);
    for (; child.outline && step(s); child = dwarf_node_next_sibling(&child))
        if (child.is_artificial && bytes_starts_with(name_of(&child), "operator()"))
            break;
    return child;
}

static bool is_same_entry(const struct dwarf_node *a, const struct dwarf_node *b)
{
    return a->outline == b->outline && a->offset == b->offset;
}

/* Writes a parameter such as "auto:1 const&". False unless `type` is what such a parameter becomes
 * when auto is deduced as `argument`. */
static bool put_auto(struct speller *s, const struct dwarf_node *type,
                     const struct dwarf_node *argument, uint64_t number)
{
    struct plain_type own = strip(s, type), deduced = strip(s, argument);
    const char *declarator = "";
    if (is_reference(deduced.node.tag) && is_reference(own.node.tag)) {
        /* Only auto&& is deduced as a reference. */
        struct dwarf_node targets[] = {type_of(s, &own.node), type_of(s, &deduced.node)};
        own = strip(s, &targets[0]);
        deduced = strip(s, &targets[1]);
        declarator = "&&";
    } else if (!is_same_entry(&own.node, &deduced.node) &&
               (is_reference(own.node.tag) || own.node.tag == DW_TAG_pointer_type)) {
        declarator = sign_of(own.node.tag);
        struct dwarf_node target = type_of(s, &own.node);
        own = strip(s, &target);
    }
    if (!is_same_entry(&own.node, &deduced.node))
        return false;
    put_text(s, "auto:");
    put_number(s, number);
    put_text(s, *declarator && own.is_const && !deduced.is_const ? " const" : "");
    put_text(s, declarator);
    return true;
}

static struct dwarf_node next_type_parameter(struct speller *s, struct dwarf_node node)
{
    while (node.outline && step(s) && node.tag != DW_TAG_template_type_parameter &&
           node.tag != DW_TAG_GNU_template_parameter_pack)
        node = dwarf_node_next_sibling(&node);
    return node;
}

/* Writes a pack of auto parameters, judging by its first parameter and first argument. */
static void put_auto_pack(struct speller *s, const struct dwarf_node *parameters,
                          const struct dwarf_node *arguments, uint64_t number)
{
    struct dwarf_node parameter = dwarf_node_first_child(parameters),
                      argument = dwarf_node_first_child(arguments);
    bool has_members = parameter.outline && argument.outline;
    if (has_members) {
        parameter = type_of(s, &parameter);
        argument = type_of(s, &argument);
    }
    put_text(s, "(");
    if (!has_members || !put_auto(s, &parameter, &argument, number)) {
        put_text(s, "auto:");
        put_number(s, number);
    }
    put_text(s, ")...");
}

/* In DWARF, a generic lambda's parameter has the type of one instance, where the demangler has
 * "auto:1". Each template argument is matched with the first parameter whose type it fits. */
static void put_lambda_parameters(struct speller *s, const struct dwarf_node *call)
{
    if (bytes_is(name_of(call), "operator()")) {
        put_parameters(s, call, false);
        return;
    }
    whet_bytes list = bytes_from(name_of(call), strlen("operator()<"));
    struct dwarf_node child = dwarf_node_first_child(call), next = next_type_parameter(s, child);
    uint64_t number = 1;
    put_text(s, "(");
    size_t start = s->out->count;
    for (; child.outline && step(s); child = dwarf_node_next_sibling(&child)) {
        bool is_pack = child.tag == DW_TAG_GNU_formal_parameter_pack;
        if (!is_pack && (child.tag != DW_TAG_formal_parameter || child.is_artificial))
            continue;
        put_text(s, s->out->count > start ? ", " : "");
        if (is_pack) {
            put_auto_pack(s, &child, &next, number);
            break;
        }
        struct dwarf_node type = type_of(s, &child), argument = type_of(s, &next);
        if (list.size && next.tag == DW_TAG_template_type_parameter &&
            put_auto(s, &type, &argument, number)) {
            number++;
            take_argument(&list);
            next = next_type_parameter(s, dwarf_node_next_sibling(&next));
        } else {
            struct plain_type plain = strip(s, &type);
            put_plain_type(s, &plain, false);
        }
    }
    put_text(s, ")");
}

/* The producer reads "GNU C++17 12.2.0 -O2". */
static bool numbers_by_signature(const struct dwarf_node *node)
{
    whet_bytes producer = dwarf_node_text(node, node->outline->unit.producer);
    uint64_t release = 0;
    return !(scan_text(&producer, "GNU C++") && scan_past(&producer, " ") &&
             scan_decimal(&producer, &release) && release < GCC_NUMBERS_BY_SIGNATURE);
}

static bool comes_before(const struct dwarf_node *a, const struct dwarf_node *b)
{
    if (a->line != b->line)
        return a->line < b->line;
    return a->column != b->column ? a->column < b->column : a->offset < b->offset;
}

/* Counts the lambdas, or else the other unnamed classes, that come before `type` in its scope's
 * source. For a lambda, the output holds its parameters from offset `signature` on. */
static uint64_t count_earlier(struct speller *s, const struct dwarf_node *type, bool is_lambda,
                              size_t signature)
{
    const struct dwarf_outline_item *own = dwarf_node_item(s->all, type);
    struct dwarf_outline *outline = type->outline;
    bool by_signature = is_lambda && numbers_by_signature(type);
    uint64_t count = 0;
    size_t end = s->out->count;
    for (size_t i = own ? own->parent : SIZE_MAX; i < outline->items.count; i++) {
        struct dwarf_outline_item item = outline->items.data[i];
        if (item.parent < own->parent)
            break;
        if (item.parent != own->parent || item.tag != type->tag || !step(s))
            continue;
        struct dwarf_node other = dwarf_node_at(outline, item.offset);
        if (other.name.kind != DWARF_ABSENT || !comes_before(&other, type))
            continue;
        struct dwarf_node call = call_operator(s, &other);
        if (is_lambda != (call.outline != NULL))
            continue;
        if (by_signature)
            put_lambda_parameters(s, &call);
        whet_bytes theirs = written_since(s, end);
        s->out->count = end;
        count += !by_signature || bytes_equal(theirs, written_since(s, signature));
    }
    return count;
}

static void put_unnamed_class(struct speller *s, const struct dwarf_node *type)
{
    struct dwarf_node call = call_operator(s, type);
    put_text(s, call.outline ? "{lambda" : "{unnamed type");
    size_t signature = s->out->count;
    if (call.outline)
        put_lambda_parameters(s, &call);
    uint64_t number = count_earlier(s, type, call.outline != NULL, signature) + 1;
    put_text(s, "#");
    put_number(s, number);
    put_text(s, "}");
}

static void put_scope(struct speller *s, const struct dwarf_node *node)
{
    struct dwarf_node parent = dwarf_node_parent(s->all, node);
    if (!parent.outline)
        return;
    parent = dwarf_node_declaration(s->all, parent);
    put_scoped_name(s, &parent);
    /* The symbol of main() or of an extern "C" function has no parameters. */
    bool is_plain = parent.is_external && parent.linkage_name.kind == DWARF_ABSENT;
    if (parent.tag == DW_TAG_subprogram && !is_plain)
        put_parameters(s, &parent, true);
    put_text(s, "::");
}

static void remember(struct speller *s, struct dwarf_outline_item *item, byte_buffer *names,
                     whet_bytes name)
{
    whet_error err;
    size_t start = names->count;
    if (s->failed || start > MAX_REMEMBERED_SIZE ||
        !dwarf_outlines_note(s->all, buffer_append(names, name.data, name.size, &err), &err))
        return;
    item->name_start = (uint32_t)start;
    item->name_size = (uint32_t)name.size;
}

static void put_scoped_name(struct speller *s, const struct dwarf_node *node)
{
    struct dwarf_node declaration = dwarf_node_declaration(s->all, *node);
    struct dwarf_outline_item *item = dwarf_node_item(s->all, &declaration);
    if (!step(s) || !item)
        return;
    byte_buffer *names = &declaration.outline->names;
    if (item->name_size) {
        put(s, (whet_bytes){names->data + item->name_start, item->name_size});
        return;
    }
    size_t start = s->out->count;
    s->depth++;
    put_scope(s, &declaration);
    if (name_of(&declaration).size)
        put_name_and_arguments(s, &declaration);
    else if (declaration.tag == DW_TAG_namespace)
        put_text(s, "(anonymous namespace)");
    else
        put_unnamed_class(s, &declaration);
    s->depth--;
    remember(s, item, names, written_since(s, start));
}

/* NOLINTEND(misc-no-recursion) */

bool dwarf_spell_function(struct dwarf_outlines *all, const struct dwarf_node *function,
                          byte_buffer *out, size_t *name_end)
{
    struct speller s = {.all = all, .out = out};
    struct dwarf_node declaration = dwarf_node_declaration(all, *function);
    put_scoped_name(&s, &declaration);
    *name_end = out->count;
    put_parameters(&s, &declaration, true);
    return !s.failed;
}
