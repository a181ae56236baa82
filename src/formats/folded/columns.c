/* SPDX-License-Identifier: MIT
 * difffolded.pl writes "STACK BEFORE AFTER". But a name may end in a number too, as "worker 1"
 * does. So lines are first read with one weight, and the set of stacks shows which was meant. */
#include "formats/folded/sums.h"

#include "base/scan.h"

/* A name, split from the number that ends it. */
struct split {
    whet_bytes name;
    struct exact_number number;
};

static bool split_name(const struct profile *profile, uint32_t stack, struct split *out)
{
    whet_bytes name = folded_innermost_name(profile, stack), number = folded_final_number(name);
    out->name = text_trim_end((whet_bytes){name.data, name.size - number.size});
    return number.size && weight_parse(number, &out->number) == NUMBER_READ;
}

static bool intern_without_number(struct profile *profile, whet_bytes name, uint32_t *stack,
                                  whet_error *err)
{
    uint32_t location;
    return profile_intern_name(profile, name, &location, err) &&
           profile_intern_stack(profile, profile->stacks.data[*stack].caller, location, stack, err);
}

struct evidence {
    uint64_t numbered, unnumbered; /* Stacks, by whether their innermost frame ends in a number. */
    uint64_t with_callers, with_numbered_callers;
    bool has_caller_without_number; /* Without its number, a stack is the start of another. */
};

static bool gather(struct profile *profile, const struct folded_sums *lines,
                   struct folded_sums *before, struct folded_sums *after, struct evidence *evidence,
                   whet_error *err)
{
    size_t old_stacks = profile->stacks.count;
    AUTO_FREE bool *is_caller = folded_sums_find_callers(lines, profile, err);
    if (!is_caller)
        return false;
    for (size_t i = 0; i < lines->items.count; i++) {
        struct folded_sum sum = lines->items.data[i];
        struct split split, outer;
        if (!sum.stack || !split_name(profile, sum.stack, &split))
            continue;
        uint32_t caller = profile->stacks.data[sum.stack].caller;
        evidence->with_callers += caller != 0;
        evidence->with_numbered_callers += caller && split_name(profile, caller, &outer);
        struct exact_number second = {.digits = sum.digits, .decimals = lines->decimals};
        if (!intern_without_number(profile, split.name, &sum.stack, err) ||
            !folded_sums_add(before, sum.stack, split.number, sum.lines, err) ||
            !folded_sums_add(after, sum.stack, second, 1, err))
            return false;
        evidence->has_caller_without_number |= sum.stack < old_stacks && is_caller[sum.stack];
    }
    after->overflowed |= lines->overflowed;
    return true;
}

bool folded_split_columns(struct profile *profile, const struct folded_sums *lines,
                          struct folded_sums *before, struct folded_sums *after,
                          uint64_t *short_lines, bool *has_columns, whet_error *err)
{
    struct evidence e = {0};
    *has_columns = false;
    *short_lines = 0;
    /* For each location: 1 if its name ends in no number, and 2 if it does. */
    AUTO_FREE uint8_t *known = heap_new(uint8_t, profile->locations.count, err);
    if (!known)
        return false;
    for (size_t i = 0; i < lines->items.count && 3 * e.unnumbered <= lines->items.count; i++) {
        const struct folded_sum *sum = &lines->items.data[i];
        struct split split;
        uint8_t *form = &known[profile->stacks.data[sum->stack].location];
        if (sum->stack && !*form)
            *form = split_name(profile, sum->stack, &split) ? 2 : 1;
        bool is_numbered = sum->stack && *form == 2;
        e.numbered += is_numbered;
        e.unnumbered += sum->stack && !is_numbered;
        *short_lines += sum->stack && !is_numbered ? sum->lines : 0;
    }
    if (e.numbered <= 2 * e.unnumbered)
        return true;
    if (!gather(profile, lines, before, after, &e, err))
        return false;
    /* A difference has each stack once, which "worker 1" and "worker 2" would not be. */
    bool repeats = before->items.count < e.numbered;
    bool numbers_every_frame = e.with_callers && e.with_numbered_callers == e.with_callers;
    *has_columns = e.has_caller_without_number ||
                   (!repeats && !numbers_every_frame && 20 * e.unnumbered < e.numbered);
    return true;
}
