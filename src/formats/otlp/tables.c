/* SPDX-License-Identifier: MIT
 * Writes labels as attributes, and gives mappings their build ids and locations their types. */
#include "formats/otlp/tables.h"

#include "formats/otlp/conventions.h"
#include "formats/otlp/otlp.h"

/* Unlike other fields, a value of 0 must be written, since its field says that it is an integer. */
static void put_any(struct otlp_tables *t, struct protobuf *to, const struct profile_label *label)
{
    if (label->text) {
        whet_bytes text = profile_string(t->common.profile, label->text);
        protobuf_put_bytes(to, OTLP_ANY_TEXT, pprof_valid_text(&t->common, text));
    } else {
        protobuf_put_varint(to, OTLP_ANY_INTEGER << 3 | PROTOBUF_VARINT);
        protobuf_put_varint(to, label->number);
    }
}

/* Adds the attribute that has `value` to the table if it is new, and its index to `indexes`. */
static void add_attribute(struct otlp_tables *t, whet_bytes key, whet_bytes unit)
{
    struct pprof_tables *common = &t->common;
    pprof_put_string(common, &t->attribute, OTLP_ATTRIBUTE_KEY, key);
    protobuf_put_message(&t->attribute, OTLP_ATTRIBUTE_VALUE, &t->value);
    pprof_put_string(common, &t->attribute, OTLP_ATTRIBUTE_UNIT, unit);
    size_t known = strings_count(&t->attributes);
    uint32_t index = 0;
    whet_bytes encoded = {t->attribute.bytes.data, t->attribute.bytes.count};
    common->whole.failed |= t->attribute.failed;
    common->ok = common->ok && strings_intern(&t->attributes, encoded, &index, common->err);
    if (index >= known)
        protobuf_put_bytes(&common->whole, OTLP_ATTRIBUTES, encoded);
    t->attribute.bytes.count = 0;
    protobuf_put_varint(&t->indexes, index);
}

static void add_text(struct otlp_tables *t, const char *key, whet_bytes text)
{
    protobuf_put_bytes(&t->value, OTLP_ANY_TEXT, pprof_valid_text(&t->common, text));
    add_attribute(t, bytes_of(key), bytes_of(""));
}

static void put_indexes(struct otlp_tables *t, struct protobuf *to, unsigned field)
{
    if (t->indexes.bytes.count || t->indexes.failed)
        protobuf_put_message(to, field, &t->indexes);
}

static void finish_mapping(struct pprof_tables *common, const struct profile_mapping *mapping,
                           struct protobuf *to)
{
    struct otlp_tables *t = (struct otlp_tables *)common;
    struct build_id_text room;
    whet_bytes id = pprof_build_id(common->profile, mapping, &room);
    if (id.size)
        add_text(t, mapping->other_id ? OTLP_KEY_GO_BUILD_ID : OTLP_KEY_GNU_BUILD_ID, id);
    protobuf_put_number(&t->value, OTLP_ANY_BOOL, true);
    add_attribute(t, bytes_of(OTLP_KEY_HAS_FUNCTIONS), bytes_of(""));
    put_indexes(t, to, OTLP_MAPPING_ATTRIBUTES);
}

static void finish_location(struct pprof_tables *common, const struct profile_location *location,
                            struct protobuf *to)
{
    struct otlp_tables *t = (struct otlp_tables *)common;
    if (!location->frame_count)
        return;
    struct frame outermost = frame_at(common->profile, location, location->frame_count - 1);
    const char *type = otlp_frame_type(&outermost);
    if (type)
        add_text(t, OTLP_KEY_FRAME_TYPE, bytes_of(type));
    put_indexes(t, to, OTLP_LOCATION_ATTRIBUTES);
}

static const struct pprof_dialect dialect = {
    .title = "OTLP",
    .string_field = OTLP_STRINGS,
    .mapping_field = OTLP_MAPPINGS,
    .location_field = OTLP_LOCATIONS,
    .function_field = OTLP_FUNCTIONS,
    .is_otlp = true,
    .finish_mapping = finish_mapping,
    .finish_location = finish_location,
};

bool otlp_tables_open(struct otlp_tables *t, const struct selection *selection, whet_error *err)
{
    if (!pprof_tables_open(&t->common, &dialect, selection, err) ||
        !(t->stack_indexes = heap_new(uint32_t, selection->profile->stacks.count, err)))
        return false;
    /* Each table starts with a zero entry. Some readers insist on the sizes of a link's ids. */
    static const uint8_t zeros[16];
    protobuf_put_bytes(&t->item, OTLP_LINK_TRACE, (whet_bytes){zeros, 16});
    protobuf_put_bytes(&t->item, OTLP_LINK_SPAN, (whet_bytes){zeros, 8});
    protobuf_put_message(&t->common.whole, OTLP_LINKS, &t->item);
    for (unsigned table = OTLP_MAPPINGS; table <= OTLP_STACKS; table++)
        if (table != OTLP_LINKS && table != OTLP_STRINGS)
            protobuf_put_bytes(&t->common.whole, table, bytes_of(""));
    return true;
}

void otlp_tables_free(struct otlp_tables *t)
{
    struct protobuf *all[] = {&t->stack, &t->indexes, &t->attribute,
                              &t->value, &t->array,   &t->item};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        vec_free(&all[i]->bytes);
    strings_free(&t->attributes);
    free(t->stack_indexes);
    pprof_tables_free(&t->common);
}

uint32_t otlp_stack_index(struct otlp_tables *t, uint32_t stack)
{
    if (stack && !t->stack_indexes[stack]) {
        pprof_put_stack(&t->common, &t->stack, OTLP_STACK_LOCATIONS, stack);
        protobuf_put_message(&t->common.whole, OTLP_STACKS, &t->stack);
        t->stack_indexes[stack] = ++t->stack_count;
    }
    return t->stack_indexes[stack];
}

static bool are_one_attribute(const struct profile_label *a, const struct profile_label *b)
{
    return a->key == b->key && a->unit == b->unit;
}

/* Keys must be unique, so the labels that share one become an array. Writes `value` for the label
 * at `at`, unless an earlier label's array has it, in which case it returns false. */
static bool put_value(struct otlp_tables *t, const struct profile_label *labels, size_t count,
                      size_t at)
{
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < at && are_one_attribute(&labels[i], &labels[at]))
            return false;
        alike += are_one_attribute(&labels[i], &labels[at]);
    }
    if (alike == 1) {
        put_any(t, &t->value, &labels[at]);
        return true;
    }
    for (size_t i = at; i < count; i++) {
        if (are_one_attribute(&labels[i], &labels[at])) {
            put_any(t, &t->item, &labels[i]);
            protobuf_put_message(&t->array, OTLP_ARRAY_VALUES, &t->item);
        }
    }
    protobuf_put_message(&t->value, OTLP_ANY_ARRAY, &t->array);
    return true;
}

static void put_pair(struct otlp_tables *t, struct protobuf *to, whet_bytes key)
{
    protobuf_put_bytes(&t->attribute, OTLP_PAIR_KEY, pprof_valid_text(&t->common, key));
    protobuf_put_message(&t->attribute, OTLP_PAIR_VALUE, &t->value);
    protobuf_put_message(to, OTLP_RESOURCE_ATTRIBUTES, &t->attribute);
}

/* With a `resource`, writes that resource's labels to it. Otherwise adds the rest to `indexes`. */
static void put_labels(struct otlp_tables *t, uint32_t label_set, struct protobuf *resource)
{
    const struct profile *profile = t->common.profile;
    struct profile_label_set set = profile->label_sets.data[label_set];
    if (set.count > OTLP_MAX_LABELS && t->common.ok)
        t->common.ok = error_set(t->common.err, WHET_OVER_LIMIT,
                                 "a sample has over %d labels, too many for OTLP", OTLP_MAX_LABELS);
    for (size_t i = 0; t->common.ok && i < set.count; i++) {
        const struct profile_label *labels = &profile->all_labels.data[set.first];
        whet_bytes key = otlp_attribute_key(profile_string(profile, labels[i].key), labels[i].text);
        /* A resource's attributes cannot have units. */
        bool is_of_resource = !labels[i].unit && otlp_is_of_resource(key);
        if (is_of_resource != (resource != NULL) || !key.size || pprof_is_lost_id(&labels[i]) ||
            !put_value(t, labels, set.count, i))
            continue;
        if (resource)
            put_pair(t, resource, key);
        else
            add_attribute(t, key, profile_string(profile, labels[i].unit));
    }
}

void otlp_put_resource(struct otlp_tables *t, struct protobuf *to, uint32_t label_set,
                       uint32_t host)
{
    const struct profile *profile = t->common.profile;
    whet_bytes key = bytes_of(OTLP_KEY_HOST);
    put_labels(t, label_set, to);
    if (host && !profile_find_label(profile, label_set, strings_find(&profile->strings, key))) {
        put_any(t, &t->value, &(struct profile_label){.text = host});
        put_pair(t, to, key);
    }
}

void otlp_put_sample_attributes(struct otlp_tables *t, struct protobuf *to, uint32_t label_set)
{
    put_labels(t, label_set, NULL);
    put_indexes(t, to, OTLP_SAMPLE_ATTRIBUTES);
}
