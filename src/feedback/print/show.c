/* SPDX-License-Identifier: MIT
 * Loads the parts of a profile that are to be printed. */
#include "feedback/print/printer.h"

static bool choose_functions(struct printer *p, struct feedback_file *file)
{
    const char *name = p->options->function;
    if ((!name || p->options->hot) && !feedback_load(file, p->err))
        return false;
    if (!name)
        return feedback_sorted(p->f, FEEDBACK_BY_TOTAL, &p->functions, p->err);
    return feedback_find(file, bytes_of(name), true, &p->functions, p->err) &&
           (p->functions.count ||
            error_set(p->err, WHET_NOT_FOUND,
                      "%s: has no top-level function '%s'; give its whole name, mangled",
                      file->name, name));
}

static bool find_hot(struct printer *p)
{
    struct hot_functions *hot = &p->hot;
    hot->threshold = summary_threshold(&p->summary, SUMMARY_HOT);
    if (!feedback_sorted(p->f, FEEDBACK_BY_TOTAL, &hot->list, p->err))
        return false;
    hot->all_count = hot->list.count;
    hot->list.count = 0;
    for (size_t i = 0; i < hot->all_count; i++) {
        struct feedback_function *function = hot->list.data[i];
        hot->all_total = saturating_add(hot->all_total, function->body.total);
        if (feedback_line_totals(&function->body, 0).max >= hot->threshold) {
            hot->total = saturating_add(hot->total, function->body.total);
            hot->list.data[hot->list.count++] = function;
        }
    }
    hot->shown = MIN(hot->list.count, p->options->hot_limit ? p->options->hot_limit : SIZE_MAX);
    return true;
}

bool feedback_show(struct feedback_file *file, const struct show_options *o, struct output *out,
                   whet_error *err)
{
    if (o->sections) {
        if (file->format != FEEDBACK_EXTENSIBLE)
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: has no sections; only the extensible binary format does",
                             file->name);
        show_sections(&file->decoder, o->json, out);
        return true;
    }
    struct printer p = {.f = &file->profile, .options = o, .out = out, .json.out = out, .err = err};
    bool ok = choose_functions(&p, file) && (!o->symbols || feedback_load_symbols(file, err)) &&
              (!(o->summary || o->hot) || feedback_file_summary(file, &p.summary, err)) &&
              (!o->hot || find_hot(&p)) && (o->json ? show_json : show_text)(&p);
    vec_free(&p.functions);
    vec_free(&p.hot.list);
    vec_free(&p.targets.ranked);
    vec_free(&p.name);
    return ok;
}
