/* SPDX-License-Identifier: MIT
 * Converts class names from the JVM's form to that of Java source. Section 4.3 of the Java Virtual
 * Machine Specification defines descriptors. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

struct java_type {
    whet_bytes name; /* "int" or "java/lang/String" */
    size_t dimensions;
};

/* Takes a type such as "[[I" or "Ljava/lang/String;" off the front, or is false at the end. */
bool java_take_descriptor(whet_bytes *text, struct java_type *out);

/* Parses the name of a class, which is a descriptor only for an array class. */
struct java_type java_class_type(whet_bytes name);

/* Removes the address and serial number that the JVM adds to the name of a lambda or other hidden
 * class, because they differ from run to run. */
whet_bytes java_stable_name(whet_bytes name);

/* Appends the name with dots in place of slashes, and "[]" for each dimension. */
bool java_append_type(byte_buffer *out, struct java_type type, whet_error *err);

/* Appends a name such as "java.lang.String.length". */
bool java_append_method(byte_buffer *out, whet_bytes class, whet_bytes method, whet_error *err);

/* Appends a method's parameters without their packages, as in "(int, String)", or nothing if the
 * descriptor is not a method's. `*hash` tells apart the overloads that then look alike. */
bool java_append_parameters(byte_buffer *out, whet_bytes descriptor, uint32_t *hash,
                            whet_error *err);
