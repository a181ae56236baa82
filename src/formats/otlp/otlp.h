/* SPDX-License-Identifier: MIT
 * What the reader and the writer of OpenTelemetry's profiles share. The schema is
 * opentelemetry/proto/profiles/v1development/profiles.proto, as of OTLP 1.10 and 1.11. */
#pragma once

#include "formats/formats.h"

extern const struct format otlp_format;

/* The output is one ProfilesData message, which is also the body of an export request. */
bool otlp_write(const struct write_request *request, struct output *out, whet_error *err);

enum {
    OTLP_MAX_LABELS = 256, /* Of a sample, with those of its resource and link. */
};

/* The numbers of the fields, by message. pprof/pprof.h has those that the formats share. */
enum {
    OTLP_DATA_RESOURCES = 1,
    OTLP_DATA_DICTIONARY,

    OTLP_MAPPINGS = 1,
    OTLP_LOCATIONS,
    OTLP_FUNCTIONS,
    OTLP_LINKS,
    OTLP_STRINGS,
    OTLP_ATTRIBUTES,
    OTLP_STACKS,

    /* ResourceProfiles and ScopeProfiles: a Resource and its scopes, or a scope and its profiles.
     */
    OTLP_GROUP_SOURCE = 1,
    OTLP_GROUP_MEMBERS,
    OTLP_GROUP_SCHEMA,

    OTLP_RESOURCE_ATTRIBUTES = 1,

    OTLP_SCOPE_NAME = 1,
    OTLP_SCOPE_VERSION,

    OTLP_PROFILE_TYPE = 1,
    OTLP_PROFILE_SAMPLES,
    OTLP_PROFILE_TIME,
    OTLP_PROFILE_DURATION,
    OTLP_PROFILE_PERIOD_TYPE,
    OTLP_PROFILE_PERIOD,

    OTLP_SAMPLE_STACK = 1,
    OTLP_SAMPLE_ATTRIBUTES,
    OTLP_SAMPLE_LINK,
    OTLP_SAMPLE_VALUES,
    OTLP_SAMPLE_TIMES,

    OTLP_STACK_LOCATIONS = 1,
    OTLP_MAPPING_ATTRIBUTES = 5,
    OTLP_LOCATION_ATTRIBUTES = 4,

    OTLP_LINK_TRACE = 1,
    OTLP_LINK_SPAN,

    /* KeyValueAndUnit, in the dictionary. Its key and unit are indexes of strings. */
    OTLP_ATTRIBUTE_KEY = 1,
    OTLP_ATTRIBUTE_VALUE,
    OTLP_ATTRIBUTE_UNIT,

    /* KeyValue, in a Resource. Its key is text, or else an index. */
    OTLP_PAIR_KEY = 1,
    OTLP_PAIR_VALUE,
    OTLP_PAIR_KEY_INDEX,

    OTLP_ANY_TEXT = 1,
    OTLP_ANY_BOOL,
    OTLP_ANY_INTEGER,
    OTLP_ANY_DOUBLE,
    OTLP_ANY_ARRAY,
    OTLP_ANY_MAP,
    OTLP_ANY_BYTES,
    OTLP_ANY_TEXT_INDEX,

    OTLP_ARRAY_VALUES = 1,
};
