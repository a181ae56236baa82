/* SPDX-License-Identifier: MIT
 * Names of classes, from the JVM's spelling to Java's. Descriptors are those of the Java Virtual
 * Machine Specification, 4.3. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

struct java_type {
    whet_bytes name; /* "int" or "java/lang/String" */
    size_t dimensions;
};

/* Takes a type such as "[[I" or "Ljava/lang/String;" off the front, or is false at the end. */
bool java_take_descriptor(whet_bytes *text, struct java_type *out);

/* A class is named by its descriptor only if it is an array. */
struct java_type java_class_type(whet_bytes name);

/* Without the address and the serial number that the JVM gives a lambda or other hidden class,
 * which differ from run to run. */
whet_bytes java_stable_name(whet_bytes name);

/* Appends it with dots for its slashes, and "[]" for each dimension. */
bool java_append_type(byte_buffer *out, struct java_type type, whet_error *err);
