/* SPDX-License-Identifier: MIT
 * The list is sorted by process, address and time. */
#include "stream/code_names.h"

static int compare(const void *left, const void *right)
{
    const struct code_name *a = left, *b = right;
    return COMPARE(a->pid, b->pid) ?: COMPARE(a->address, b->address) ?: COMPARE(a->since, b->since);
}

void code_names_sort(struct code_names *names)
{
    vec_sort(&names->list, compare);
}

static size_t count_up_to(struct code_name_range range, struct code_name key)
{
    size_t low = 0;
    for (size_t high = range.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(&range.first[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct code_name_range code_names_of_process(const struct code_names *names, uint32_t pid)
{
    struct code_name_range all = {.first = names->list.data, .count = names->list.count};
    struct code_name last = {.pid = pid, .address = UINT64_MAX, .since = UINT64_MAX};
    size_t end = count_up_to(all, last);
    last.pid--;
    size_t start = pid ? count_up_to(all, last) : 0;
    return (struct code_name_range){.first = end ? all.first + start : NULL, .count = end - start};
}

const struct code_name *code_names_find(struct code_name_range range, uint64_t address,
                                        uint64_t time)
{
    if (!range.count || address < range.first->address ||
        address > range.first[range.count - 1].address)
        return NULL;
    size_t count = count_up_to(
        range, (struct code_name){.pid = range.first->pid, .address = address, .since = time});
    const struct code_name *name = count ? &range.first[count - 1] : NULL;
    return name && name->address == address && time < name->until ? name : NULL;
}

void code_names_free(struct code_names *names)
{
    vec_free(&names->list);
    stream_functions_free(&names->functions);
}
