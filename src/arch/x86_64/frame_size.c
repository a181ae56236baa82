/* SPDX-License-Identifier: MIT
 * What x86-64 code tells of a frame pointer whose value is not known: how far it is from the stack
 * pointer, and whether its function can be called through a pointer.
 *
 * The distance is found by following every path from the function's entry. */
#include "arch/x86_64/x86.h"
#include "base/memory.h"

enum {
    R11 = 11,
    UNBOUNDED = INT32_MAX,
    MOST_CHANGES = 8, /* At one instruction. More mean that a loop moves the stack pointer. */
};

/* RBP minus RSP, once the function has set RBP. */
struct depth {
    int32_t least, most;
    bool has_frame;
};

struct path {
    size_t offset;
    struct depth depth;
    /* A large frame is made by a loop that touches each page until RSP equals R11. */
    int64_t depth_of_r11;
    bool leaves_loop;
};

struct visit {
    struct depth depth;
    uint8_t changes; /* 0 if no path has come here. */
};

struct search {
    whet_bytes code;
    struct visit *visits; /* For each byte. */
    VEC(struct path) pending;
    struct depth at_switch; /* At an indirect jump, whose targets are not known. */
};

static struct depth exactly(int64_t distance)
{
    if (distance < 0 || distance >= UNBOUNDED)
        return (struct depth){.most = UNBOUNDED, .has_frame = true};
    return (struct depth){.least = (int32_t)distance, .most = (int32_t)distance, .has_frame = true};
}

static void deepen(struct depth *depth, int64_t least, int64_t most)
{
    least = MAX(depth->least + least, 0);
    most = depth->most == UNBOUNDED ? UNBOUNDED : MAX(depth->most + most, 0);
    depth->least = (int32_t)MIN(least, (int64_t)UNBOUNDED);
    depth->most = (int32_t)MIN(most, (int64_t)UNBOUNDED);
}

static void apply_immediate(struct path *path, const struct x86_instruction *in)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5
    };
    unsigned operation = in->reg & 7;
    int64_t growth = operation == SUB ? in->immediate : -in->immediate;
    if (in->base == R11 && (operation == ADD || operation == SUB) && path->depth_of_r11)
        path->depth_of_r11 += growth;
    else if (in->base == X86_RSP && (operation == ADD || operation == SUB))
        deepen(&path->depth, growth, growth);
    else if (in->base == X86_RSP && operation == AND)
        deepen(&path->depth, 0, growth);
}

/* For `to = from + displacement`. `from` is X86_OTHER for a value from memory. */
static void apply_move(struct path *path, uint8_t to, uint8_t from, int64_t displacement)
{
    struct depth *depth = &path->depth;
    if (to == X86_RBP && from == X86_RSP) {
        *depth = exactly(displacement);
    } else if (to == R11) {
        bool is_known = from == X86_RSP && depth->least == depth->most;
        /* One more than the depth, so that 0 can mean unknown. */
        path->depth_of_r11 = is_known ? depth->least - displacement + 1 : 0;
    } else if (to == X86_RSP && from == X86_RSP) {
        deepen(depth, -displacement, -displacement);
    } else if (to == X86_RSP && depth->has_frame) {
        *depth = exactly(from == X86_RBP ? -displacement : -1);
    }
}

static void apply(struct path *path, const struct x86_instruction *in)
{
    uint8_t operand = in->in_memory ? X86_OTHER : in->base;
    switch (in->opcode) {
    case 0xff:
        if ((in->reg & 7) == 6) /* push r/m */
            deepen(&path->depth, 8, 8);
        break;
    case 0x50 ... 0x57: /* push */
    case 0x68:
    case 0x6a:
    case 0x9c:
        deepen(&path->depth, 8, 8);
        break;
    case 0x58 ... 0x5f: /* pop */
    case 0x8f:
    case 0x9d:
        deepen(&path->depth, -8, -8);
        path->depth.has_frame &= in->opcode > 0x5f || in->reg != X86_RBP;
        break;
    case 0xc9: /* leave */
        path->depth.has_frame = false;
        break;
    case 0x81:
    case 0x83:
        if (!in->in_memory)
            apply_immediate(path, in);
        break;
    case 0x8d: /* lea */
        apply_move(path, in->reg, in->base, in->displacement);
        break;
    case 0x89: /* mov to r/m */
        apply_move(path, operand, in->reg, 0);
        break;
    case 0x8b: /* mov from r/m */
        apply_move(path, in->reg, operand, 0);
        break;
    case 0x29: /* sub, to and from r/m */
    case 0x2b:
        if ((in->opcode == 0x29 ? operand : in->reg) == X86_RSP)
            deepen(&path->depth, 0, UNBOUNDED);
        break;
    case 0x01: /* add, and and xchg */
    case 0x21:
    case 0x87:
        apply_move(path, operand, X86_OTHER, 0);
        break;
    case 0xb4: /* gcc aligns to 256 bytes and to 64 KiB by clearing SPL and SP. */
    case 0xbc:
        if (in->reg == X86_RSP && in->size > 2)
            deepen(&path->depth, 0, in->opcode == 0xb4 ? UINT8_MAX : UINT16_MAX);
        break;
    case 0x30: /* xor */
    case 0x31:
        if (operand == X86_RSP && in->size > 2)
            deepen(&path->depth, 0, in->opcode == 0x30 ? UINT8_MAX : UINT16_MAX);
        break;
    case 0x39: /* cmp */
        path->leaves_loop = operand == X86_RSP && in->reg == R11 && path->depth_of_r11;
        if (path->leaves_loop)
            path->depth = exactly(path->depth_of_r11 - 1);
        break;
    default:
        break;
    }
}

/* Joins the path's depth to those that have come to its instruction. False if it adds nothing. */
static bool join(struct visit *visit, struct depth *depth)
{
    const struct depth *seen = &visit->depth;
    if (visit->changes && !depth->has_frame)
        return false;
    if (visit->changes && seen->has_frame) {
        if (depth->least >= seen->least && depth->most <= seen->most)
            return false;
        bool gives_up = visit->changes >= MOST_CHANGES;
        depth->least = depth->least >= seen->least ? seen->least : gives_up ? 0 : depth->least;
        depth->most = depth->most <= seen->most ? seen->most : gives_up ? UNBOUNDED : depth->most;
    }
    visit->depth = *depth;
    visit->changes++;
    return true;
}

static bool follow(struct search *search, struct path path, whet_error *err)
{
    struct x86_instruction in;
    while (path.offset < search->code.size && join(&search->visits[path.offset], &path.depth) &&
           x86_decode(bytes_from(search->code, path.offset), &in)) {
        path.offset += in.size;
        struct path taken = {.offset = path.offset + (size_t)in.immediate, .depth = path.depth};
        enum branch_kind kind = x86_branch_kind(&in);
        if (kind == BRANCH_NONE)
            apply(&path, &in);
        else if (kind == BRANCH_INDIRECT_JUMP && path.depth.has_frame)
            search->at_switch = path.depth;
        else if (branch_is_direct_jump(kind) && !path.leaves_loop &&
                 !vec_push(&search->pending, err, taken))
            return false;
        path.leaves_loop &= kind == BRANCH_NONE;
        if (kind != BRANCH_NONE && kind != BRANCH_CONDITIONAL && !branch_is_call(kind))
            break;
    }
    return true;
}

static bool follow_all(struct search *search, struct path first, whet_error *err)
{
    bool ok = follow(search, first, err);
    while (ok && search->pending.count)
        ok = follow(search, search->pending.data[--search->pending.count], err);
    return ok;
}

static bool is_padding(const struct x86_instruction *in)
{
    return in->opcode == 0x90 || in->opcode == 0xcc || in->opcode == (X86_ESCAPED | 0x1f);
}

bool x86_measure_frame(whet_bytes function, size_t offset, struct frame_depth *out, whet_error *err)
{
    AUTO_FREE struct visit *visits = heap_new(struct visit, function.size + 1, err);
    struct search search = {.code = function, .visits = visits};
    bool ok = visits && follow_all(&search, (struct path){0}, err);
    /* Code that no branch leads to is taken for the cases of a switch. */
    struct x86_instruction in;
    for (size_t at = 0;
         ok && search.at_switch.has_frame && x86_decode(bytes_from(function, at), &in);
         at += in.size)
        if (!visits[at].changes && !is_padding(&in))
            ok = follow_all(&search, (struct path){.offset = at, .depth = search.at_switch}, err);
    vec_free(&search.pending);
    *out = (struct frame_depth){.most = UINT64_MAX};
    if (ok && offset < function.size && visits[offset].depth.has_frame) {
        struct depth depth = visits[offset].depth;
        out->least = (uint64_t)depth.least;
        out->most = depth.most == UNBOUNDED ? UINT64_MAX : (uint64_t)depth.most;
    }
    return ok;
}

bool x86_takes_address(whet_bytes code, uint64_t start, uint64_t address, bool is_fixed)
{
    for (size_t at = 2; at + 4 <= code.size; at++) {
        struct cursor c = cursor_open_at(code, at, order_flip(false));
        uint32_t field = cursor_u32(&c);
        bool is_relative_lea = code.data[at - 2] == 0x8d && (code.data[at - 1] & 0xc7) == 0x05;
        if (is_relative_lea ? start + at + 4 + (uint64_t)(int32_t)field == address
                            : is_fixed && field == address)
            return true;
    }
    return false;
}
