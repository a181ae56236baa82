/* SPDX-License-Identifier: MIT
 * Makes profiles of recordings: the compiler's sample profile, reconstructed counts, or BOLT's. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "feedback/reconstruct/reconstruct.h"
#include "formats/pprof/pprof.h"
#include "pgo/training/training.h"

#define NOTABLY_MATCHED 0.6 /* An unchanged source gives from 0.85 to 0.97. */

/* A step that makes a profile. */
struct conversion {
    const struct loop *loop;
    struct path_list recordings, binaries;
    const struct place_counts *places; /* To reconstruct from, in place of the recordings. */
    const char *graphs;
    bool is_for_bolt;
    const char *output;
    int kept_warnings; /* A file that gets each warning for the user, with a NUL after it. */
};

static struct profgen_options options_for(const struct loop *loop, struct path_list recordings)
{
    /* The tree may have moved on since production was recorded, but an archive has what ran. */
    bool prefers_archived = recordings.paths == loop->options->recordings.paths &&
                            !loop->options->recorded_binaries.count;
    return (struct profgen_options){
        PROFGEN_DEFAULTS, .recordings = recordings.paths, .recording_count = recordings.count,
        .prefers_archived = prefers_archived, .search = loop->options->hooks->search(NULL)};
}

static bool write_feedback(const struct conversion *c, const whet_warnings *warnings,
                           struct output *out, whet_error *err)
{
    const struct pgo_options *o = c->loop->options;
    struct profgen_options options = options_for(c->loop, c->recordings);
    options.warnings = warnings;
    options.on_loaded = o->hooks->on_loaded;
    if (c->is_for_bolt)
        options.format = PROFGEN_BOLT;
    else if (c->loop->toolchain.compiler == COMPILER_GCC)
        options.format = PROFGEN_GCC;
    else if (c->loop->toolchain.counting == PGO_CONTEXTS)
        options.contexts = CONTEXTS_WANTED;
    struct profgen_result result;
    if (!profgen_run_several(&options, c->binaries.paths, c->binaries.count, out, &result, err))
        return false;
    o->hooks->on_converted(&result);
    /* recording_make() has told the user whether its own recordings were enough. */
    profgen_warn_of_density(&result, o->recordings.count ? warnings : o->warnings);
    return true;
}

static bool write_pprof(const struct conversion *c, const whet_warnings *warnings,
                        struct output *out, whet_error *err)
{
    const struct pgo_hooks *hooks = c->loop->options->hooks;
    struct load_options options = {
        .search = hooks->search(NULL), .inline_frames = true, .stitch = true, .warnings = warnings};
    struct profile *profile = profile_open(err);
    struct patterns none = {0};
    struct filter filter = {.focus = &none, .ignore = &none, .all_pprof_types = true};
    struct selection selection = {0};
    bool ok = profile &&
              profile_load(profile, c->recordings.paths, c->recordings.count, &options, err) &&
              selection_make(&selection, profile, &filter, err);
    if (ok)
        hooks->on_selected(&selection, out, c->recordings.paths, c->recordings.count);
    ok = ok && pprof_format.write(&(struct write_request){.selection = &selection}, out, err);
    selection_free(&selection);
    profile_close(profile);
    return ok;
}

/* `out` is NULL for GCC, whose counts are many files. */
static bool write_reconstructed(const struct conversion *c, const whet_warnings *warnings,
                                struct output *out, whet_error *err)
{
    struct reconstruction result;
    if (!(out ? reconstruct_for_llvm(c->places, c->graphs, out, &result, err)
              : reconstruct_for_gcc(c->places, c->graphs, &result, err)))
        return false;
    if (result.matched < NOTABLY_MATCHED)
        warning(warnings,
                "the build has a place for only %.0f%% of the sampled code; its source or flags "
                "may differ from those of the recorded binary",
                100 * result.matched);
    return true;
}

static void log_and_keep_warning(void *context, const char *message)
{
    const struct conversion *c = context;
    warning(c->loop->options->warnings, "%s", message);
    /* Of whet's own many short recordings, some may well be empty. Only their sum matters. */
    if (strstr(message, c->loop->steps.folder) == message && strstr(message, "no sample"))
        return;
    dprintf(c->kept_warnings, "%s%c", message, '\0');
}

/* A step_function. */
static int write_profile(const void *context)
{
    const struct conversion *c = context;
    const struct pgo_options *o = c->loop->options;
    enum compiler compiler = c->loop->toolchain.compiler;
    whet_warnings kept = {.report = log_and_keep_warning, .context = (void *)c};
    const whet_warnings *warnings = c->is_for_bolt ? o->warnings : &kept;
    whet_error err;
    if (c->places && compiler == COMPILER_GCC)
        return write_reconstructed(c, warnings, NULL, &err)
                   ? EXIT_SUCCESS
                   : o->hooks->close_output(NULL, false, &err);
    struct output *out = o->hooks->open_output(c->output, &err);
    bool ok = out && (c->places                 ? write_reconstructed
                      : compiler == COMPILER_GO ? write_pprof
                                                : write_feedback)(c, warnings, out, &err);
    return o->hooks->close_output(out, ok, &err);
}

/* The warnings are passed on after a success. After a failure, the user sees them in the log. */
static bool convert(struct loop *loop, struct conversion conversion, whet_error *err)
{
    AUTO_CLOSE int kept = conversion.kept_warnings = memfd_create("warnings", MFD_CLOEXEC);
    if (kept < 0)
        return error_system(err, "cannot start making the profile");
    conversion.loop = loop;
    if (!steps_call(&loop->steps, conversion.is_for_bolt ? "bolt" : "profile", "making the profile",
                    write_profile, &conversion, err))
        return false;
    char text[4096] = "";
    for (off_t at = 0; pread(kept, text, sizeof text - 1, at) > 0; at += (off_t)strlen(text) + 1)
        warning(loop->options->warnings, "%s", text);
    return true;
}

bool sampling_write_for_bolt(struct loop *loop, const struct recordings *recordings,
                             const char *binary, const char *profile, whet_error *err)
{
    return convert(
        loop,
        (struct conversion){.recordings = {.paths = recordings->paths, .count = recordings->count},
                            .binaries = {.paths = (char *const *)&binary, .count = 1},
                            .is_for_bolt = true,
                            .output = profile},
        err);
}

/* A binary without debug info, such as a library of another compiler's, is passed over. */
static bool count_places(struct loop *loop, struct path_list recordings, struct path_list binaries,
                         struct place_counts *out, whet_error *err)
{
    struct profgen_options options = options_for(loop, recordings);
    options.format = PROFGEN_PLACES;
    options.places = out;
    struct profgen_result result;
    return profgen_run_several(&options, binaries.paths, binaries.count, NULL, &result, err);
}

static bool reconstruct(struct loop *loop, struct recipe recipe, const struct place_counts *places,
                        const char *profile, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const struct toolchain *t = &loop->toolchain;
    loop_say(loop, "building to see where %s would count", compiler_name(t->compiler));
    return building_make(loop, "training", flags_for_graphs(t, steps, recipe), err) &&
           convert(loop,
                   (struct conversion){.places = places,
                                       .graphs = steps_path(steps, TOOLCHAIN_GRAPHS),
                                       .output = profile},
                   err) &&
           (t->compiler != COMPILER_GCC || gcda_collect(steps, profile, err));
}

bool sampling_train(struct loop *loop, struct recipe recipe, double seconds, const char *profile,
                    whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    bool is_go = t->compiler == COMPILER_GO,
         is_reconstructed = recipe.source == SOURCE_RECONSTRUCTED;
    if (!is_reconstructed && t->compiler == COMPILER_RUSTC && !t->rustc_profile_flag)
        return error_set(err, WHET_UNSUPPORTED,
                         "this rustc has no flag for sample profiles; use %s",
                         setting("instrumentation"));
    if (loop->options->recordings.count && is_reconstructed)
        return reconstruct(loop, recipe, loop->from_production, profile, err);
    if (loop->options->recordings.count)
        return link(loop->production_profile, profile) == 0 ||
               error_system(err, "cannot write %s", profile);
    if (!is_go) {
        loop_say(loop, "building with %s for training", compiler_name(t->compiler));
        if (!building_make(loop, "training", flags_for_training(t, &loop->steps, recipe, NULL),
                           err))
            return false;
    }
    struct recordings made;
    const char *paths[RECORDING_MOST_BINARIES];
    loop_say(loop, "recording until there are enough samples");
    if (!recording_make(loop, is_go || (!is_reconstructed && t->counting == PGO_CONTEXTS), seconds,
                        &made, err)) {
        loop->is_hopeless |= loop->options->mode == PGO_SAMPLE;
        return false;
    }
    for (size_t i = 0; i < made.sampled_count; i++)
        paths[i] = made.sampled[i]->path;
    struct conversion conversion = {
        .recordings = {.paths = made.paths, .count = made.count},
        .binaries = {.paths = (char *const *)paths, .count = made.sampled_count},
        .output = profile};
    if (!is_reconstructed)
        return convert(loop, conversion, err);
    CLEANUP(place_counts_free) struct place_counts places = {0};
    return count_places(loop, conversion.recordings, conversion.binaries, &places, err) &&
           reconstruct(loop, recipe, &places, profile, err);
}

typedef VEC(const char *) path_vector;

/* Adds the files of the tree that have the name of one that the recordings show to have run. */
static bool add_recorded_products(struct loop *loop, path_vector *binaries, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    const struct products *products = loop->products;
    size_t others = 0;
    for (size_t i = 0; i < products->count; i++)
        others +=
            products->items[i].kind >= TREE_LIBRARY && &products->items[i] != products->binary;
    if (!others || loop->toolchain.compiler == COMPILER_GO)
        return true;
    struct load_options options = {.search = o->hooks->search(NULL)};
    struct profile *profile = profile_open(err);
    /* A recording that is not a profile, such as counts, is of one binary. */
    bool is_read =
        profile && profile_load(profile, o->recordings.paths, o->recordings.count, &options, err);
    bool ok = is_read || error_is_survivable(err);
    for (size_t i = 0; is_read && ok && i < products->count; i++) {
        const struct product *product = &products->items[i];
        bool is_mapped = false;
        for (size_t m = 0; product->kind >= TREE_LIBRARY && m < profile->mappings.count; m++)
            is_mapped |=
                bytes_is(bytes_basename(profile_string(profile, profile->mappings.data[m].path)),
                         basename(product->path));
        if (is_mapped && strcmp(basename(product->path), basename(binaries->data[0])) != 0)
            ok = vec_push(binaries, err, product->path);
    }
    profile_close(profile);
    return ok;
}

static bool ask_for_binary(whet_error *err)
{
    return error_set(err, WHET_NOT_FOUND, "name the binary that was recorded, with %s",
                     setting("the option for that binary"));
}

/* The optimized build must count as the recorded binary did, by probes or by lines. */
static bool identify_recorded(struct loop *loop, const char *path, bool *has_probes,
                              whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    CLEANUP(code_close) struct code code = {0};
    struct profgen_options options = options_for(loop, loop->options->recordings);
    options.binary = path;
    if (!profgen_open_binary(&options, &code, err))
        return !code.binary && err->status == WHET_NOT_FOUND ? ask_for_binary(err) : false;
    if (!toolchain_identify(t, code.binary, err))
        return false;
    if (t->compiler == COMPILER_UNKNOWN)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: it does not say that clang, GCC, rustc or Go built it; keep its "
                         ".comment section",
                         path);
    if (t->compiler == COMPILER_CLANG)
        t->counting = code.has_probes ? MAX(t->counting, PGO_PROBES) : PGO_LINES;
    t->is_flow_sensitive = code.is_flow_sensitive;
    *has_probes = code.has_probes;
    for (size_t i = 1; t->compiler == COMPILER_RUSTC && i < code.symbols.count; i++)
        t->has_legacy_names |=
            bytes_starts_with(code_symbol_name(&code, i), "_ZN3std2rt10lang_start") ||
            bytes_starts_with(code_symbol_name(&code, i), "_ZN4core3ptr13drop_in_place");
    return search_check(loop, err);
}

static void mark_as_run(struct products *products, const path_vector *binaries)
{
    for (size_t i = 0; i < products->count; i++)
        for (size_t k = 0; k < binaries->count; k++)
            products->items[i].was_run |=
                strcmp(basename(products->items[i].path), basename(binaries->data[k])) == 0;
}

bool sampling_read_production(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    AUTO_FREE path_vector binaries = {0};
    for (size_t i = 0; i < o->recorded_binaries.count; i++)
        if (!vec_push(&binaries, err, o->recorded_binaries.paths[i]))
            return false;
    if (!binaries.count && loop->binary && !vec_push(&binaries, err, loop->binary))
        return false;
    if (!binaries.count)
        return ask_for_binary(err);
    bool has_probes;
    loop_say(loop, "making the profile from the recordings");
    if (!identify_recorded(loop, binaries.data[0], &has_probes, err) ||
        (!o->recorded_binaries.count && !add_recorded_products(loop, &binaries, err)))
        return false;
    mark_as_run(loop->products, &binaries);
    struct conversion conversion = {
        .recordings = o->recordings,
        .binaries = {.paths = (char *const *)binaries.data, .count = binaries.count},
        .output = loop->production_profile = loop_new_path(loop, "production")};
    if (!convert(loop, conversion, err))
        return false;
    /* Probes are as good as counters, and leave no discriminators to tell a macro's blocks apart.
     */
    if (loop->toolchain.compiler == COMPILER_GO || o->counting != PGO_BEST || has_probes)
        return true;
    return (loop->from_production = arena_new(&loop->steps.arena, struct place_counts, 1, err)) &&
           count_places(loop, o->recordings, conversion.binaries, loop->from_production, err);
}
