/* SPDX-License-Identifier: MIT
 * The tables of attributes' keys and of frame types (opentelemetry.io/docs/specs/semconv). */
#include "formats/otlp/conventions.h"

#include "profile/cgroups.h"

static const struct {
    const char *label, *attribute;
    bool is_text;
} keys[] = {
    {.label = "process", .attribute = "process.executable.name", .is_text = true},
    {.label = "pid", .attribute = "process.pid"},
    {.label = "thread", .attribute = "thread.name", .is_text = true},
    {.label = "tid", .attribute = "thread.id"},
    {.label = PROFILE_CGROUP_KEY, .attribute = "process.linux.cgroup", .is_text = true},
    {.label = PROFILE_CONTAINER_KEY, .attribute = "container.id", .is_text = true},
};

static const struct {
    const char *type, *module;
    enum profile_mapping_kind kind;
} frame_types[] = {
    {.type = "kernel", .module = "[kernel.kallsyms]", .kind = PROFILE_KERNEL},
    {.type = "cpython", .module = "[python]", .kind = PROFILE_INTERPRETED},
    {.type = "jvm", .module = PROFILE_JAVA_PATH, .kind = PROFILE_JIT},
    {.type = "v8js", .module = "[javascript]", .kind = PROFILE_JIT},
    {.type = "beam", .module = "[beam]", .kind = PROFILE_JIT},
    {.type = "dotnet", .module = "[dotnet]", .kind = PROFILE_JIT},
    {.type = "luajit", .module = "[luajit]", .kind = PROFILE_JIT},
    {.type = "perl", .module = "[perl]", .kind = PROFILE_INTERPRETED},
    {.type = "php", .module = "[php]", .kind = PROFILE_INTERPRETED},
    {.type = "ruby", .module = "[ruby]", .kind = PROFILE_INTERPRETED},
};

whet_bytes otlp_attribute_key(whet_bytes label_key, bool is_text)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].is_text == is_text && bytes_is(label_key, keys[i].label))
            return bytes_of(keys[i].attribute);
    return label_key;
}

whet_bytes otlp_label_key(whet_bytes attribute_key, bool is_text)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].is_text == is_text && bytes_is(attribute_key, keys[i].attribute))
            return bytes_of(keys[i].label);
    return attribute_key;
}

bool otlp_is_of_resource(whet_bytes attribute_key)
{
    static const char *const starts[] = {
        "cloud.",         "container.",  "deployment.",         "host.",   "k8s.", "os.",
        "process.linux.", "process.pid", "process.executable.", "service."};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (bytes_starts_with(attribute_key, starts[i]))
            return true;
    return false;
}

const char *otlp_frame_type(const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL)
        return "kernel";
    for (size_t i = 0; i < COUNT_OF(frame_types); i++)
        if (bytes_is(frame->module, frame_types[i].module))
            return frame_types[i].type;
    if (frame->language == LANGUAGE_GO)
        return "go";
    return frame->kind == FRAME_USER && frame->module.size ? "native" : NULL;
}

const char *otlp_frame_module(whet_bytes type, enum profile_mapping_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(frame_types); i++) {
        if (bytes_is(type, frame_types[i].type)) {
            *kind = frame_types[i].kind;
            return frame_types[i].module;
        }
    }
    return NULL;
}
