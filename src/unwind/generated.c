/* SPDX-License-Identifier: MIT
 * Infers rules from the code around a pc, and keeps them for a time. */
#include "unwind/generated.h"

#include "base/table.h"

enum {
    BYTES_BEFORE = 256, /* For loops. */
    BYTES_AFTER = 1024,
    FRESH_NANOSECONDS = 500000000,
};

const struct rule *generated_rule(struct generated_code *code, const struct arch *arch, uint64_t pc,
                                  bool exact, uint64_t start, uint64_t end)
{
    static const struct rule unread = {.kind = RULE_UNREAD, .exact = true, .returnable = true};
    static const struct rule framed = {.kind = RULE_FRAME_POINTER, .returnable = true};
    const struct rule *otherwise = exact && arch->infer_generated_rule ? &unread : &framed;
    if (!code || !arch->infer_generated_rule)
        return otherwise;
    uint64_t key = 2 * pc + exact;
    struct generated_rule *kept = &code->rules[hash_pair(key, code->pid) % COUNT_OF(code->rules)];
    bool is_kept = kept->rule.kind != RULE_NONE && kept->rule.key == key && kept->pid == code->pid;
    if (is_kept && code->time < kept->time + FRESH_NANOSECONDS)
        return &kept->rule;
    uint8_t bytes[BYTES_BEFORE + BYTES_AFTER];
    uint64_t first = pc - MIN(pc - start, (uint64_t)BYTES_BEFORE);
    size_t size = code->read(code->context, first, bytes, MIN(end - first, sizeof bytes));
    if (size <= pc - first) /* The process has ended, so what was read earlier is the best. */
        return is_kept ? &kept->rule : otherwise;
    *kept = (struct generated_rule){
        .rule = {.kind = RULE_FRAME_POINTER, .exact = exact, .returnable = true},
        .time = code->time,
        .pid = code->pid};
    arch->infer_generated_rule((whet_bytes){bytes, size}, first, pc, &kept->rule);
    kept->rule.key = key;
    return &kept->rule;
}
