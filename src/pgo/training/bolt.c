/* SPDX-License-Identifier: MIT
 * Lays out the programs and libraries of a build with llvm-bolt. */
#include <unistd.h>

#include "base/setting.h"
#include "pgo/training/training.h"

#define BOLT_FLAGS                                                                                 \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"

/* Shell that sets $bolt and $strip. Debian installs LLVM's tools only with a version in their
 * names. GNU strip damages what BOLT writes. */
#define FIND_BOLT                                                                                  \
    "bolt=$(command -v llvm-bolt || ls -v /usr/bin/llvm-bolt-[0-9]* | tail -n 1) && [ \"$bolt\" ]"
#define FIND_STRIP                                                                                 \
    "strip=$(dirname \"$(readlink -f \"$bolt\")\")/llvm-strip && "                                 \
    "{ [ -x \"$strip\" ] || strip=$(command -v llvm-strip); }"

bool bolt_find(struct loop *loop, whet_error *err)
{
    return steps_succeeds(&loop->steps, FIND_BOLT) ||
           error_set(err, WHET_NOT_FOUND, "%s needs llvm-bolt, which is not installed",
                     setting("the BOLT step"));
}

static bool has_section(const char *path, const char *name)
{
    whet_error ignored;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(path, &ignored);
    return elf && elf_find_section(elf, name);
}

/* Debug info in a file of its own would describe the code where it was, so it stays inside. */
enum bolt_stripping bolt_stripping_of(struct loop *loop, const struct product *product)
{
    struct product_copy baseline = products_copy_path(loop->products, product, loop->baseline.tag);
    if (has_section(baseline.path, ".debug_info") || has_section(baseline.path, ".gnu_debuglink"))
        return BOLT_KEEP_ALL;
    return has_section(baseline.path, ".symtab") ? BOLT_STRIP_DEBUG_INFO : BOLT_STRIP;
}

const char *bolt_obstacle(struct loop *loop)
{
    const struct products *products = loop->products;
    bool strips = false;
    if (!steps_succeeds(&loop->steps, FIND_BOLT))
        return "llvm-bolt is not installed";
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        if (product->is_saved && product->kind == TREE_DEBUG_INFO)
            return "the build's separate debug info would not fit";
        strips |= product->is_swapped && bolt_stripping_of(loop, product) == BOLT_STRIP;
    }
    return strips && !steps_succeeds(&loop->steps, FIND_BOLT " && " FIND_STRIP)
               ? "llvm-strip is not installed"
               : NULL;
}

static bool strip(struct loop *loop, const char *path, enum bolt_stripping stripping,
                  whet_error *err)
{
    struct steps *steps = &loop->steps;
    bool is_all = stripping == BOLT_STRIP;
    if (stripping == BOLT_KEEP_ALL || !has_section(path, is_all ? ".symtab" : ".debug_info"))
        return true;
    if (!steps_succeeds(steps, FIND_BOLT " && " FIND_STRIP)) {
        warning(loop->options->warnings, "llvm-strip is not installed, so nothing is stripped");
        return true;
    }
    return steps_call(steps, "bolt", "stripping", steps_shell,
                      steps_text(steps, FIND_BOLT " && " FIND_STRIP " && \"$strip\" %s %s",
                                 is_all ? "--strip-all-gnu" : "--strip-debug", path),
                      err);
}

/* Aligning code for huge pages adds 6 MB to the file. */
static bool is_small(const char *path)
{
    whet_error ignored;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(path, &ignored);
    return elf && !toolchain_is_large(elf);
}

/* BOLT writes its command line into its output, so its files have the same names in each job. */
bool bolt_apply(struct loop *loop, const char *input, const char *profile,
                enum bolt_stripping stripping, const char *output, const struct stat *as,
                whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *folder = loop_new_path(loop, "bolt"),
               *made = steps_text(steps, "%s/output", folder);
    bool updates = stripping == BOLT_KEEP_ALL && has_section(input, ".debug_info");
    const char *line = steps_text(
        steps,
        FIND_BOLT " && mkdir %s && cp %s %s/input && cp %s %s/profile && cd %s && "
                  "\"$bolt\" input -data=profile " BOLT_FLAGS "%s%s -o output",
        folder, steps_quote(steps, input), folder, steps_quote(steps, profile), folder, folder,
        updates ? " -update-debug-sections" : "", is_small(input) ? " -no-huge-pages" : "");
    bool ok = steps_call(steps, "bolt", "BOLT", steps_shell, line, err) &&
              strip(loop, made, stripping, err) && tree_copy(made, output, as, err);
    tree_remove(folder);
    return ok;
}

struct product_copy bolt_profile_path(const struct loop *loop, const struct product *product)
{
    return products_copy_path(loop->products, product, "fdata");
}

bool bolt_train(struct loop *loop, double seconds, struct candidate *out, whet_error *err)
{
    const struct products *products = loop->products;
    struct recordings made;
    loop_say(loop, "recording for BOLT");
    if (!recording_make(loop, false, seconds, &made, err) || !comparison_keep(loop, out, err))
        return false;
    for (size_t i = 0; i < made.sampled_count; i++) {
        const struct product *product = made.sampled[i];
        struct product_copy profile = bolt_profile_path(loop, product);
        if (product->is_swapped &&
            !(sampling_write_for_bolt(loop, &made, product->path, profile.path, err) &&
              bolt_apply(loop, product->path, profile.path, bolt_stripping_of(loop, product),
                         products_copy_path(products, product, out->tag).path, &product->about,
                         err)))
            return false;
    }
    /* The build kept symbols for BOLT, in all that it linked. */
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        const char *tags[] = {out->input->tag, out->tag};
        for (size_t k = 0; product->is_swapped && k < COUNT_OF(tags); k++) {
            struct product_copy copy = products_copy_path(products, product, tags[k]);
            if (!strip(loop, copy.path, bolt_stripping_of(loop, product), err))
                return false;
        }
    }
    return comparison_hash(loop, out, err);
}
