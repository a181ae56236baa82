/* SPDX-License-Identifier: MIT
 * OpenTelemetry's semantic conventions: its names for whet's labels and kinds of frame. */
#pragma once

#include "profile/frame.h"

#define OTLP_KEY_HOST "host.name"
#define OTLP_KEY_FRAME_TYPE "profile.frame.type"
#define OTLP_KEY_GNU_BUILD_ID "process.executable.build_id.gnu"
#define OTLP_KEY_GO_BUILD_ID "process.executable.build_id.go"
#define OTLP_KEY_HAS_FUNCTIONS "pprof.mapping.has_functions"

/* OpenTelemetry's own profiler ends a stack that it could not finish with a frame of this type. */
#define OTLP_FRAME_OF_CUT_STACK "abort-marker"

/* The attribute's key for a label's, and the reverse. Other keys stay as they are, and so does one
 * whose value is not of the usual type. */
whet_bytes otlp_attribute_key(whet_bytes label_key, bool is_text);
whet_bytes otlp_label_key(whet_bytes attribute_key, bool is_text);

/* Whether the attribute describes a resource, such as a process or host, and not one sample. */
bool otlp_is_of_resource(whet_bytes attribute_key);

/* NULL if the conventions have no word for the frame, or its kind is unknown. */
const char *otlp_frame_type(const struct frame *frame);

/* The path of the mapping for frames of this type. NULL for native code and unknown types. */
const char *otlp_frame_module(whet_bytes type, enum profile_mapping_kind *kind);
