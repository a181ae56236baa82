/* SPDX-License-Identifier: MIT
 * Judges what check.c found, and writes the verdicts. A binary also holds the C library's start-up
 * code, and perhaps libraries that were built with other flags, so a share may pass below 100%. */
#include "base/escape.h"
#include "base/json.h"
#include "base/listing.h"
#include "base/quantity.h"
#include "base/setting.h"
#include "inspect/check.h"

enum item {
    BUILD_ID,
    SYMBOLS,
    DEBUG_INFO,
    LINES,
    CFI,
    FRAME_POINTERS,
    DISCRIMINATORS,
    PROBES,
    RELOCATIONS,
    ITEMS,
};

enum {
    START_UP_FUNCTIONS = 3, /* How many of glibc's start-up functions have sizes. */
    START_UP_BYTES = 320,
    MOST_PADDING = 16,
    MOST_PERCENT_IN_ASSEMBLY = 2,
};

/* Remedies are by compiler: clang, GCC, rustc, Go, unknown. NULL means clang's; "" means none. */
static const struct {
    const char *key, *label, *use, *remedies[COMPILER_UNKNOWN + 1];
} items[ITEMS] = {
    [BUILD_ID] = {"build_id",
                  "Build id",
                  "to match recordings and debug files",
                  {"link with -Wl,--build-id", NULL, "add -C link-arg=-Wl,--build-id",
                   "add -ldflags=-B=gobuildid"}},
    [SYMBOLS] = {"symbols",
                 "Symbols",
                 "for names",
                 {"do not strip it or link with -s, or keep a debug file", NULL,
                  "set strip = false in Cargo's profile", "leave -s out of -ldflags"}},
    [DEBUG_INFO] = {"debug_info",
                    "Debug info",
                    "for lines, inline frames and PGO",
                    {SETTING("compile with -g, or install its debug package"), NULL,
                     "add -C debuginfo=1, or debug = 1 in Cargo's profile",
                     "leave -s and -w out of -ldflags"}},
    [LINES] = {"line_tables",
               "Line tables",
               "for lines and PGO",
               {"compile every file with -g", NULL, "add -C debuginfo=1",
                "leave -s and -w out of -ldflags"}},
    [CFI] = {"cfi",
             "CFI",
             "to unwind without frame pointers",
             {"compile with -fasynchronous-unwind-tables", NULL, "add -C force-unwind-tables=yes",
              ""}},
    [FRAME_POINTERS] = {"frame_pointers",
                        "Frame pointers",
                        SETTING("only for unwinding by frame pointers"),
                        {"compile with -fno-omit-frame-pointer", NULL,
                         "add -C force-frame-pointers=yes", ""}},
    [DISCRIMINATORS] = {"discriminators",
                        "Discriminators",
                        "for sample PGO by lines",
                        {"compile with -g -fdebug-info-for-profiling", "compile with -g -O2",
                         "add -Z debug-info-for-profiling, with nightly or RUSTC_BOOTSTRAP=1", "",
                         "compile with -g, and for clang -fdebug-info-for-profiling"}},
    [PROBES] = {"probes",
                "Pseudo probes",
                "for clang's best sample PGO",
                {"compile with -fpseudo-probe-for-profiling", "", "", ""}},
    [RELOCATIONS] = {"relocations",
                     "Relocations",
                     "for BOLT to move functions",
                     {"link with -Wl,--emit-relocs", NULL, "add -C link-arg=-Wl,--emit-relocs",
                      ""}},
};

struct finding {
    bool is_met, has_main;
    struct listing text;
    uint64_t count, of; /* For a share; `of` is otherwise 0. */
};

static struct finding fact(bool is_met, const char *yes, const char *no)
{
    struct finding f = {.is_met = is_met};
    listing_add(&f.text, "%s", is_met ? yes : no);
    return f;
}

static struct finding share(const struct check *c, uint64_t count, uint64_t of, bool has_main)
{
    uint64_t lacking = of - count;
    bool is_most =
        lacking * 10 <= of || (lacking <= START_UP_FUNCTIONS && (has_main || lacking < count));
    struct finding f = {.is_met = is_most && has_main == c->main.is_found,
                        .has_main = has_main,
                        .count = count,
                        .of = of};
    listing_add(&f.text, "%s of %s functions", quantity_share(count, of).text,
                quantity_count(of).text);
    if (c->main.is_found && has_main != is_most)
        listing_add(&f.text, has_main ? "including main" : "but not main");
    return of ? f : fact(false, "", "not known: no functions were found");
}

/* One function without a frame pointer ends the chain, so nearly all must have one. */
static struct finding frame_pointers(const struct check *c)
{
    uint64_t count = c->with_frame_pointers, of = c->callers;
    if (of == 0)
        return fact(c->functions != 0, "not needed: nothing calls",
                    "not known: no functions were found");
    bool is_nearly_all = (of - count) * 100 <= of * MOST_PERCENT_IN_ASSEMBLY;
    struct finding f = {.is_met = is_nearly_all && c->main.frame_pointer != CHECK_NO,
                        .has_main = c->main.frame_pointer == CHECK_YES,
                        .count = count,
                        .of = of};
    listing_add(&f.text, "%s of %s functions that call others", quantity_share(count, of).text,
                quantity_count(of).text);
    if (f.has_main && !f.is_met)
        listing_add(&f.text, "including the program's own");
    if (c->main.frame_pointer == CHECK_NO && count > of / 2)
        listing_add(&f.text, "but not the program's own");
    return f;
}

/* Judges CFI by bytes when there are no symbols. The bytes that CFI leaves out may be padding. */
static struct finding cfi_by_size(const struct check *c)
{
    uint64_t covered = MIN(c->function_bytes, c->text_size), lacking = c->text_size - covered;
    struct finding f = {.is_met = c->functions &&
                                  lacking <= START_UP_BYTES + MOST_PADDING * c->functions};
    listing_add(&f.text, "%s of the code", quantity_share(covered, c->text_size).text);
    return f;
}

static struct finding find(const struct check *c, enum item item)
{
    static const char *const symbols[] = {"", "in the binary", "in the debug file",
                                          "in its MiniDebugInfo", "in Go's own tables"};
    bool has_sizes = c->symbols != CHECK_NO_SYMBOLS && c->symbols != CHECK_MINI_DEBUG_SYMBOLS;
    struct finding f = {0};
    switch (item) {
    case BUILD_ID:
        return fact(*c->build_id.digits, c->build_id.digits, "none");
    case SYMBOLS:
        return fact(c->symbols, symbols[c->symbols], "only exported ones");
    case DEBUG_INFO:
        if (c->with_lines && !c->has_own_dwarf && !c->debug_file)
            return fact(true, "not needed with Go's own tables", "");
        if (c->has_own_dwarf || c->debug_file || !c->debug_link)
            return fact(c->has_own_dwarf || c->debug_file,
                        c->debug_file ? c->debug_file : "in the binary", "none");
        listing_add(&f.text, "%s was not found", c->debug_link);
        return f;
    case LINES:
        return share(c, c->with_lines, c->functions, c->main.has_lines);
    case CFI:
        return has_sizes ? share(c, c->with_cfi, c->functions, c->main.has_cfi) : cfi_by_size(c);
    case FRAME_POINTERS:
        if (!has_sizes && !cfi_by_size(c).is_met)
            return fact(false, "", "not known without symbols or CFI");
        return frame_pointers(c);
    case DISCRIMINATORS:
        return fact(c->has_discriminators || c->has_probes,
                    c->has_probes ? "not needed with probes" : "yes", "none");
    case PROBES:
        return fact(c->has_probes, "yes", "none");
    default:
        return fact(c->has_relocations, "yes", "none");
    }
}

static const char *remedy_of(const struct check *c, enum item item, const struct finding *f)
{
    const char *own = items[item].remedies[c->compiler];
    return f->is_met ? "" : setting(own ? own : items[item].remedies[COMPILER_CLANG]);
}

void check_write_json(const struct check *c, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '{');
    json_string(&j, "machine", bytes_of(c->arch->name));
    json_string(&j, "compiler", bytes_of(compiler_name(c->compiler)));
    for (enum item item = 0; item < ITEMS; item++) {
        struct finding f = find(c, item);
        json_open(&j, items[item].key, '{');
        json_boolean(&j, "ok", f.is_met);
        json_string(&j, "found", bytes_of(f.text.text));
        if (f.of) {
            json_number(&j, "count", f.count);
            json_number(&j, "of", f.of);
        }
        if (*remedy_of(c, item, &f))
            json_string(&j, "remedy", bytes_of(remedy_of(c, item, &f)));
        json_close(&j, '}');
    }
    json_close(&j, '}');
}

static void write_verdicts(const struct check *c, struct output *out)
{
    bool met[ITEMS];
    for (enum item item = 0; item < ITEMS; item++) {
        struct finding f = find(c, item);
        met[item] = f.is_met || f.has_main;
    }
    bool is_go = c->compiler == COMPILER_GO;
    output_format(out, "\nProfiling:  %s stacks, %s\n",
                  met[CFI] || met[FRAME_POINTERS] || is_go ? "whole" : "perhaps truncated",
                  met[LINES]     ? "with names and lines"
                  : met[SYMBOLS] ? "with names but not all lines"
                                 : "without names");
    output_format(out, "Sample PGO: %s\n",
                  !met[SYMBOLS] || !(met[LINES] || met[PROBES]) ? "not ready"
                  : met[DISCRIMINATORS] || is_go                ? "ready"
                                                                : "possible, but less exact");
    output_format(out, "BOLT:       %s\n",
                  is_go || c->symbols != CHECK_OWN_SYMBOLS ? "not possible"
                  : met[RELOCATIONS]                       ? "ready"
                                                           : "only within functions");
}

void check_write_text(const struct check *c, struct output *out)
{
    escape_terminal(out, bytes_of(c->path));
    output_format(out, ": %s, built by %s", c->arch->title, compiler_name(c->compiler));
    if (c->compiler_version)
        output_format(out, " %u", c->compiler_version);
    output_text(out, "\n\n");
    for (enum item item = 0; item < ITEMS; item++) {
        struct finding f = find(c, item);
        const char *remedy = remedy_of(c, item, &f);
        output_format(out, "%-4s %-15s ",
                      f.is_met     ? "ok"
                      : f.has_main ? "part"
                      : *remedy    ? "gap"
                                   : "-",
                      items[item].label);
        escape_terminal(out, bytes_of(f.text.text));
        if (*remedy)
            output_format(out, "\n%21sNeeded %s: %s%s.", "", setting(items[item].use), remedy,
                          f.has_main ? ", also for the libraries that are linked in" : "");
        output_text(out, "\n");
    }
    write_verdicts(c, out);
}
