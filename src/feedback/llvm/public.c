/* SPDX-License-Identifier: MIT
 * The public API. A whet_body is a struct feedback_body. */
#include "whet/feedback.h"

#include "base/options.h"
#include "feedback/llvm/file.h"
#include "feedback/llvm/text.h"

struct whet_feedback {
    struct feedback_file *file;
    whet_warnings warnings;
    feedback_list found, sorted; /* The second is empty until it is wanted. */
    byte_buffer context;
};

whet_feedback *whet_feedback_open(const char *path, const whet_feedback_options *options,
                                  whet_error *err)
{
    whet_feedback_options known = {0};
    if (!options_read(options, &known, sizeof known, "whet_feedback_options", err))
        return NULL;
    whet_feedback *f = heap_new(whet_feedback, 1, err);
    if (!f || !(f->file = feedback_open(path, err))) {
        free(f);
        return NULL;
    }
    f->warnings = known.warnings;
    if (known.symbol_cutoff)
        f->file->symbol_cutoff = known.symbol_cutoff;
    return f;
}

void whet_feedback_close(whet_feedback *f)
{
    if (!f)
        return;
    feedback_close(f->file);
    vec_free(&f->found);
    vec_free(&f->sorted);
    vec_free(&f->context);
    free(f);
}

const whet_body *whet_feedback_find(whet_feedback *f, const char *name, whet_error *err)
{
    if (!feedback_find(f->file, bytes_of(name), false, &f->found, err))
        return NULL;
    if (f->found.count)
        return (const whet_body *)&f->found.data[0]->body;
    error_format(err, WHET_NOT_FOUND, "%s: has no top-level function '%s'", f->file->name, name);
    return NULL;
}

const whet_body *whet_feedback_function(whet_feedback *f, size_t index, whet_bytes *context,
                                        whet_error *err)
{
    const struct feedback *profile = &f->file->profile;
    if (!f->sorted.count && !(feedback_load(f->file, err) &&
                              feedback_sorted(profile, FEEDBACK_BY_TOTAL, &f->sorted, err)))
        return NULL;
    if (index >= f->sorted.count) {
        error_format(err, WHET_NOT_FOUND, "%s: has only %zu functions", f->file->name,
                     f->sorted.count);
        return NULL;
    }
    if (!text_of_function(profile, f->sorted.data[index], &f->context, err))
        return NULL;
    *context = (whet_bytes){f->context.data, f->context.count};
    return (const whet_body *)&f->sorted.data[index]->body;
}

bool whet_feedback_symbols(whet_feedback *f, const whet_bytes **symbols, size_t *count,
                           whet_error *err)
{
    if (!feedback_load_symbols(f->file, err))
        return false;
    *symbols = f->file->profile.symbols.data;
    *count = f->file->profile.symbols.count;
    return true;
}

static bool load_everything(whet_feedback *f, whet_error *err)
{
    return feedback_load(f->file, err) && feedback_load_symbols(f->file, err);
}

bool whet_feedback_add(whet_feedback *f, const char *path, uint64_t weight, whet_error *err)
{
    bool unreadable;
    f->sorted.count = 0;
    return load_everything(f, err) &&
           feedback_add_file(&f->file, path, weight, f->file->symbol_cutoff, &f->warnings,
                             &unreadable, err);
}

bool whet_feedback_write(whet_feedback *f, const char *path, uint32_t flags, whet_error *err)
{
    if (flags != WHET_FEEDBACK_TEXT && flags != WHET_FEEDBACK_PLAIN_BINARY &&
        (flags & ~(uint32_t)(WHET_FEEDBACK_MD5 | WHET_FEEDBACK_COMPRESS)))
        return error_set(err, WHET_UNSUPPORTED, "%s: no format has the flags %#x", path, flags);
    struct feedback_write_options options = {
        .format = flags == WHET_FEEDBACK_TEXT           ? FEEDBACK_TEXT
                  : flags == WHET_FEEDBACK_PLAIN_BINARY ? FEEDBACK_BINARY
                                                        : FEEDBACK_EXTENSIBLE,
        .md5 = flags & WHET_FEEDBACK_MD5,
        .compress = flags & WHET_FEEDBACK_COMPRESS,
    };
    AUTO_FREE struct output *out = heap_new(struct output, 1, err);
    if (!out || !load_everything(f, err) || !output_open(out, path, err))
        return false;
    if (feedback_write(&f->file->profile, &options, out, err))
        return output_finish(out, err);
    output_discard(out);
    return false;
}

whet_body_totals whet_body_describe(const whet_feedback *f, const whet_body *body)
{
    const struct feedback_body *b = (const struct feedback_body *)body;
    return (whet_body_totals){feedback_name(&f->file->profile, b->name), b->total, b->head,
                              b->checksum};
}

static whet_site site_at(uint64_t site, uint64_t count)
{
    return (whet_site){.line_offset = place_line(site),
                       .discriminator = place_discriminator(site),
                       .count = count};
}

bool whet_body_site(const whet_feedback *f, const whet_body *body, whet_site_kind kind,
                    size_t index, whet_site *site)
{
    const struct feedback_body *b = (const struct feedback_body *)body;
    if (kind == WHET_SITE_LINES && index < b->lines.count) {
        *site = site_at(b->lines.data[index].site, b->lines.data[index].count);
    } else if (kind == WHET_SITE_CALLS && index < b->targets.count) {
        *site = site_at(b->targets.data[index].site, b->targets.data[index].count);
        site->callee = feedback_name(&f->file->profile, b->targets.data[index].name);
    } else if (kind == WHET_SITE_INLINED && index < b->callees.count) {
        struct feedback_callee callee = b->callees.data[index];
        *site = site_at(callee.site, callee.body->total);
        site->callee = feedback_name(&f->file->profile, callee.body->name);
        site->body = (const whet_body *)callee.body;
    } else {
        return false;
    }
    return true;
}
