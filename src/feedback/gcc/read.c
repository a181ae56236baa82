/* SPDX-License-Identifier: MIT
 * Reads GCC's sample profile, in either byte order. */
#include <limits.h>

#include "base/cursor.h"
#include "base/strings.h"
#include "feedback/body.h"
#include "feedback/gcc/format.h"

enum {
    NEWEST_VERSION = 3,
    /* "407*", create_gcov's default for Google's branch of GCC 4.7. It is laid out as version 1. */
    BRANCH_VERSION = 0x3430372a,
    CUTOFF_SIZE = 20,
};

struct listed_name {
    whet_bytes text;
    uint32_t file;
    uint32_t text_id; /* In `texts`. */
    uint32_t id;      /* In the profile. */
};

struct reader {
    const char *name;
    const uint8_t *start;
    struct cursor c;
    uint32_t version;
    VEC(whet_bytes) files;
    VEC(struct listed_name) names;
    struct strings texts;
    struct feedback *f;
    whet_error *err;
};

static struct cursor open_after_magic(whet_bytes bytes)
{
    struct cursor c = cursor_open(bytes, false);
    uint32_t magic = cursor_u32(&c);
    c.swap = magic == __builtin_bswap32(AFDO_MAGIC);
    if (magic != AFDO_MAGIC && !c.swap)
        cursor_fail(&c);
    return c;
}

/* Instrumented counts have four characters for a version. */
bool gcc_is_profile(whet_bytes start)
{
    struct cursor c = open_after_magic(start);
    uint32_t version = cursor_u32(&c);
    if (version != BRANCH_VERSION)
        return !c.failed && version <= UINT8_MAX;
    cursor_u32(&c);
    return cursor_u32(&c) == AFDO_TAG_NAMES;
}

static bool check(const struct reader *r, bool holds, const char *cause)
{
    return (holds && !r->c.failed) ||
           error_set(r->err, WHET_MALFORMED, "%s: offset %#zx: %s", r->name,
                     (size_t)(r->c.pos - r->start), r->c.failed ? "the file is cut short" : cause);
}

static bool check_whole(const struct reader *r)
{
    return check(r, true, "");
}

static uint64_t read_counter(struct reader *r)
{
    uint64_t low = cursor_u32(&r->c);
    return (uint64_t)cursor_u32(&r->c) << 32 | low;
}

static whet_bytes read_string(struct reader *r)
{
    uint32_t length = cursor_u32(&r->c);
    return bytes_until_nul(cursor_take_array(&r->c, length, r->version == 1 ? 4 : 1));
}

/* Writers do not agree on a section's length, and no reader uses it. */
static bool start_section(struct reader *r, uint32_t tag, const char *cause)
{
    uint32_t found = cursor_u32(&r->c);
    cursor_u32(&r->c);
    return check(r, found == tag, cause);
}

/* It follows from the counts. */
static bool skip_summary(struct reader *r)
{
    if (!check(r, cursor_u32(&r->c) == AFDO_TAG_SUMMARY, "expected the summary"))
        return false;
    cursor_take_array(&r->c, 5, sizeof(uint64_t));
    cursor_take_array(&r->c, read_counter(r), CUTOFF_SIZE);
    return check_whole(r);
}

static bool intern_names(struct reader *r)
{
    struct use {
        uint32_t file;
        bool is_seen, has_namesakes;
    };
    AUTO_FREE struct use *uses = heap_new(struct use, strings_count(&r->texts), r->err);
    if (!uses)
        return false;
    for (size_t i = 0; i < r->names.count; i++) {
        struct use *use = &uses[r->names.data[i].text_id];
        use->has_namesakes |= use->is_seen && use->file != r->names.data[i].file;
        use->file = r->names.data[i].file;
        use->is_seen = true;
    }
    for (size_t i = 0; i < r->names.count; i++) {
        struct listed_name *name = &r->names.data[i];
        if (uses[name->text_id].has_namesakes && name->file != AFDO_NO_FILE) {
            const char *text = arena_format(&r->f->arena, r->err, "%.*s;%.*s",
                                            BYTES(r->files.data[name->file]), BYTES(name->text));
            if (!text)
                return false;
            name->text = bytes_of(text);
        }
        if (!feedback_intern_borrowed(r->f, name->text, &name->id, r->err))
            return false;
    }
    return true;
}

static bool read_names(struct reader *r)
{
    if (!start_section(r, AFDO_TAG_NAMES, "expected the table of names"))
        return false;
    for (uint32_t left = r->version >= 3 ? cursor_u32(&r->c) : 0; left; left--) {
        whet_bytes file = read_string(r);
        if (!check(r, file.size <= PATH_MAX, "a file's name is too long") ||
            !vec_push(&r->files, r->err, file))
            return false;
    }
    for (uint32_t left = cursor_u32(&r->c); left; left--) {
        struct listed_name name = {.text = read_string(r)};
        name.file = r->version >= 3 ? cursor_u32(&r->c) : AFDO_NO_FILE;
        if (!check(r, name.file == AFDO_NO_FILE || name.file < r->files.count,
                   "a file's number is out of range") ||
            !strings_intern(&r->texts, name.text, &name.text_id, r->err) ||
            !vec_push(&r->names, r->err, name))
            return false;
    }
    return intern_names(r);
}

static bool find_name(const struct reader *r, uint64_t number, uint32_t *id)
{
    if (!check(r, number < r->names.count, "a name's number is out of range"))
        return false;
    *id = r->names.data[number].id;
    return true;
}

static uint64_t read_site(struct reader *r)
{
    uint32_t word = cursor_u32(&r->c);
    return place_join(word >> 16, word & 0xffff);
}

static bool read_line(struct reader *r, struct feedback_body *body)
{
    uint64_t site = read_site(r);
    uint32_t targets = cursor_u32(&r->c);
    struct feedback_line line = {site, read_counter(r)};
    if (!check_whole(r) || !body_push(r->f, &body->lines, r->err, line))
        return false;
    feedback_add_total(body, line.count);
    for (; targets; targets--) {
        cursor_u32(&r->c); /* The kind of value, which GCC ignores too. */
        uint64_t number = read_counter(r);
        struct feedback_target target = {.site = site, .count = read_counter(r)};
        if (!find_name(r, number, &target.name) || !body_push(r->f, &body->targets, r->err, target))
            return false;
    }
    return true;
}

/* As in GCC, a body's total is the sum of its lines, inlined ones included. */
static bool read_body(struct reader *r, struct feedback_body *body)
{
    uint32_t lines = cursor_u32(&r->c);
    uint32_t callees = cursor_u32(&r->c);
    for (; lines; lines--)
        if (!read_line(r, body))
            return false;
    for (; callees; callees--) {
        struct feedback_callee callee = {.site = read_site(r)};
        uint32_t name;
        if (!find_name(r, cursor_u32(&r->c), &name) ||
            !check(r, body->nesting < FEEDBACK_MAX_NESTING, "inlined bodies are nested too deep"))
            return false;
        callee.body = body_new(r->f, body, name, r->err);
        if (!callee.body || !body_push(r->f, &body->callees, r->err, callee) ||
            !read_body(r, callee.body))
            return false;
        feedback_add_total(body, callee.body->total);
    }
    return check_whole(r);
}

static bool read_functions(struct reader *r)
{
    if (!start_section(r, AFDO_TAG_FUNCTIONS, "expected the functions"))
        return false;
    for (uint32_t left = cursor_u32(&r->c); left; left--) {
        uint64_t head = read_counter(r);
        if (r->version >= 3)
            read_counter(r); /* The time of its first run. */
        uint32_t name;
        if (!find_name(r, cursor_u32(&r->c), &name))
            return false;
        struct feedback_function *function = feedback_function(r->f, name, r->err);
        if (!function || !read_body(r, &function->body))
            return false;
        feedback_add_head(&function->body, head);
    }
    return start_section(r, AFDO_TAG_MODULES, "expected the functions to end") &&
           body_sort_all(r->f, r->err);
}

bool gcc_read(whet_bytes bytes, const char *name, struct feedback *f, whet_error *err)
{
    struct reader r = {
        .name = name, .start = bytes.data, .c = open_after_magic(bytes), .f = f, .err = err};
    r.version = cursor_u32(&r.c);
    cursor_u32(&r.c);
    if (!check_whole(&r))
        return false;
    if (r.version == BRANCH_VERSION)
        r.version = 1;
    if (r.version < 1 || r.version > NEWEST_VERSION)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: is a GCC profile of version %u; only 1 to %d are read", name,
                         r.version, NEWEST_VERSION);
    bool ok = (r.version < 3 || skip_summary(&r)) && read_names(&r) && read_functions(&r);
    vec_free(&r.files);
    vec_free(&r.names);
    strings_free(&r.texts);
    return ok;
}
