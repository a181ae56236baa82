/* SPDX-License-Identifier: MIT
 * Replays a process's entries over the addresses that have samples, its ancestors' entries first.
 *
 * An entry that replaces another ends it at the earliest time that it may have appeared, and holds
 * from the latest. Samples in between get no name. The first entry for an address holds from the
 * start unless it has an exact time, since a compiler may write its map late, or only as it exits.
 */
#include "base/sort.h"
#include "runtimes/generated/process.h"

/* The entry that holds at one sampled address. */
struct tenant {
    const struct jit_entry *entry;
    uint64_t since;
    bool is_from_dump; /* A jitdump knows more than a perf map, which then has no say here. */
    bool has_row;
};

struct replay {
    struct jit_process *process;
    const struct runtime_type *namer;
    struct code_names *out;
    struct tenant *tenants; /* For each of the process's `sampled`, which are sorted. */
};

static bool is_in_file(const struct jit_entry *entry, const struct jit_line *line, whet_bytes file)
{
    size_t torn = entry->has_torn_files ? MIN(JIT_TORN_BYTES, file.size) : 0;
    return (torn ? line->file.size == file.size : line->file.size >= file.size) &&
           bytes_equal(bytes_from(line->file, line->file.size - file.size + torn),
                       bytes_from(file, torn));
}

static bool describe(const struct replay *r, const struct jit_entry *entry, struct code_name *row,
                     whet_error *err)
{
    struct stream_function f = {
        .name = entry->name, .language = LANGUAGE_GENERATED, .is_compiled = true};
    uint64_t shift = 0;
    bool has_lines = !r->namer || r->namer->read_name(&f, &shift);
    size_t count = sort_count_up_to(entry->lines, has_lines ? entry->line_count : 0,
                                    sizeof *entry->lines, row->address - entry->start + shift);
    const struct jit_line *line = count ? &entry->lines[count - 1] : NULL;
    if (line && !f.file.size && !entry->has_torn_files)
        f.file = line->file;
    /* A line in another file is of a function that was inlined. */
    row->line = f.start_line;
    if (line && f.file.size && is_in_file(entry, line, f.file))
        row->line = line->line;
    return stream_functions_intern(&r->out->functions, f, &row->function, err);
}

static bool end_tenant(const struct replay *r, size_t index, uint64_t until, whet_error *err)
{
    struct tenant *tenant = &r->tenants[index];
    const struct jit_sampled *sampled = &r->process->sampled.data[index];
    struct code_name row = {.address = sampled->address,
                            .since = MAX(tenant->since, sampled->first),
                            .until = MIN(until, sampled->last + 1),
                            .pid = r->process->pid};
    if (!tenant->entry || row.since >= row.until)
        return true;
    tenant->has_row = true;
    return describe(r, tenant->entry, &row, err) && vec_push(&r->out->list, err, row);
}

static bool are_alike(const struct jit_entry *a, const struct jit_entry *b)
{
    return (a->start == b->start || !a->lines) && a->lines == b->lines &&
           bytes_equal(a->name, b->name);
}

/* `until` is when the file's process forked the next in line, or else UINT64_MAX. */
static bool replay_file(const struct replay *r, const struct jit_file *file, uint64_t until,
                        whet_error *err)
{
    static const struct jit_entry unknown;
    const struct jit_sampled *sampled = r->process->sampled.data;
    size_t count = r->process->sampled.count;
    for (size_t e = 0; e < file->entries.count; e++) {
        const struct jit_entry *entry = &file->entries.data[e];
        for (size_t i = sort_count_below(sampled, count, sizeof *sampled, entry->start);
             entry->earliest < until && i < count && sampled[i].address < entry->end; i++) {
            struct tenant *tenant = &r->tenants[i];
            if ((tenant->is_from_dump && !file->is_dump) ||
                (tenant->entry && are_alike(tenant->entry, entry)))
                continue;
            bool is_first = !tenant->entry && entry->earliest != entry->latest;
            if (!end_tenant(r, i, entry->earliest, err))
                return false;
            tenant->entry = is_first || entry->latest <= until ? entry : &unknown;
            tenant->since = is_first ? 0 : entry->latest;
            tenant->is_from_dump = file->is_dump;
        }
    }
    return true;
}

static bool replay_line(const struct replay *r, bool of_dumps, whet_error *err)
{
    for (const struct jit_process *done = NULL; done != r->process;) {
        const struct jit_process *next = r->process, *child = NULL;
        for (; next->parent != done; next = next->parent)
            child = next;
        if (!replay_file(r, of_dumps ? &next->dump : &next->map, child ? child->start : UINT64_MAX,
                         err))
            return false;
        done = next;
    }
    return true;
}

bool jit_process_name_samples(struct jit_process *process, const struct runtime_type *namer,
                              struct code_names *out, whet_error *err)
{
    size_t count = jit_process_has_files(process) ? process->sampled.count : 0;
    AUTO_FREE struct tenant *tenants = heap_new(struct tenant, count, err);
    const struct replay r = {.process = process, .namer = namer, .out = out, .tenants = tenants};
    bool ok = tenants &&
              sort_by_key(process->sampled.data, count, sizeof(struct jit_sampled), err) &&
              (!count || (replay_line(&r, true, err) && replay_line(&r, false, err)));
    bool has_row = false;
    for (size_t i = 0; ok && i < count; i++) {
        ok = end_tenant(&r, i, UINT64_MAX, err);
        has_row |= tenants[i].has_row;
    }
    process->sampled.count = 0;
    table_clear(&process->by_address);
    /* This row tells a reader not to look for a perf map, which would be another process's. */
    return ok && (!count || has_row ||
                  vec_push(&out->list, err, (struct code_name){.pid = process->pid}));
}
