/* SPDX-License-Identifier: MIT
 * Asks bpf(2) for each program's functions, and finds their names in the program's BTF (Linux,
 * Documentation/bpf/btf.rst). */
#include "record/kernel_bpf.h"

#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"

enum {
    MAX_FUNCTIONS = 256, /* The kernel's limit for one program. */
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

/* Fills `info` about the program or the BTF that `open_by_id` finds. */
static bool ask(enum bpf_cmd open_by_id, uint32_t id, void *info, size_t size)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr); /* The kernel refuses stray bytes anywhere in the union. */
    attr.start_id = id;
    AUTO_CLOSE int fd = call_bpf(open_by_id, &attr);
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = (uint32_t)size;
    attr.info.info = (uintptr_t)info;
    return fd >= 0 && call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

/* Leaves `out` empty if the BTF has gone. */
static bool read_btf(uint32_t id, byte_buffer *out, whet_error *err)
{
    struct bpf_btf_info info = {0};
    out->count = 0;
    if (!ask(BPF_BTF_GET_FD_BY_ID, id, &info, sizeof info))
        return true;
    uint32_t size = info.btf_size;
    if (!vec_extend(out, size, err))
        return false;
    info = (struct bpf_btf_info){.btf = (uintptr_t)out->data, .btf_size = size};
    if (!ask(BPF_BTF_GET_FD_BY_ID, id, &info, sizeof info))
        out->count = 0;
    return true;
}

/* The bytes that follow a type of each kind from 1 on: a fixed number, and some for each member. */
static const struct {
    uint8_t fixed, each;
} AFTER_TYPE[] = {
    {.fixed = 4},  /* INT */
    {0},           /* PTR */
    {.fixed = 12}, /* ARRAY */
    {.each = 12},  /* STRUCT */
    {.each = 12},  /* UNION */
    {.each = 8},   /* ENUM */
    {0},           /* FWD */
    {0},           /* TYPEDEF */
    {0},           /* VOLATILE */
    {0},           /* CONST */
    {0},           /* RESTRICT */
    {0},           /* FUNC */
    {.each = 8},   /* FUNC_PROTO */
    {.fixed = 4},  /* VAR */
    {.each = 12},  /* DATASEC */
    {0},           /* FLOAT */
    {.fixed = 4},  /* DECL_TAG */
    {0},           /* TYPE_TAG */
    {.each = 12},  /* ENUM64 */
};

/* Empty if the type cannot be reached. */
static whet_bytes name_of_type(whet_bytes btf, uint32_t id)
{
    struct btf_header header = {0};
    struct cursor c = cursor_open(btf, false);
    cursor_copy(&c, &header, sizeof header);
    whet_bytes body = bytes_from(btf, header.hdr_len);
    c = cursor_open_at(body, header.type_off, false);
    for (uint32_t at = 1; !c.failed; at++) {
        struct btf_type type = {0};
        cursor_copy(&c, &type, sizeof type);
        size_t kind = BTF_INFO_KIND(type.info);
        if (kind == 0 || kind > COUNT_OF(AFTER_TYPE))
            break;
        if (at == id)
            return bytes_until_nul(bytes_from(body, (uint64_t)header.str_off + type.name_off));
        cursor_take(&c, AFTER_TYPE[kind - 1].fixed +
                            AFTER_TYPE[kind - 1].each * BTF_INFO_VLEN(type.info));
    }
    return (whet_bytes){0};
}

/* The BTF that was read last. The programs of one object file share theirs. */
struct last_btf {
    byte_buffer bytes;
    uint32_t id;
};

static bool add_program(uint32_t id, struct last_btf *btf, struct loaded_code *out, whet_error *err)
{
    uint64_t starts[MAX_FUNCTIONS] = {0};
    uint32_t sizes[MAX_FUNCTIONS] = {0};
    uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = {0};
    struct bpf_func_info types[MAX_FUNCTIONS] = {0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MAX_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .nr_jited_func_lens = MAX_FUNCTIONS,
                                 .jited_func_lens = (uintptr_t)sizes,
                                 .nr_prog_tags = MAX_FUNCTIONS,
                                 .prog_tags = (uintptr_t)tags,
                                 .nr_func_info = MAX_FUNCTIONS,
                                 .func_info_rec_size = sizeof *types,
                                 .func_info = (uintptr_t)types};
    if (!ask(BPF_PROG_GET_FD_BY_ID, id, &info, sizeof info))
        return true;
    if (info.nr_func_info && info.btf_id != btf->id &&
        !read_btf(btf->id = info.btf_id, &btf->bytes, err))
        return false;
    for (size_t i = 0; i < MAX_FUNCTIONS && starts[i]; i++) {
        whet_bytes own = i ? bytes_of("F")
                           : bytes_until_nul((whet_bytes){(uint8_t *)info.name, sizeof info.name});
        if (i < info.nr_func_info)
            own = name_of_type((whet_bytes){btf->bytes.data, btf->bytes.count}, types[i].type_id);
        char name[512];
        snprintf(name, sizeof name, "bpf_prog_%s%s%.*s",
                 build_id_format((whet_bytes){i ? tags[i] : info.tag, BPF_TAG_SIZE}).digits,
                 own.size ? "_" : "", (int)own.size, own.size ? (const char *)own.data : "");
        struct stream_code function = {.start = starts[i],
                                       .end = saturating_add(starts[i], sizes[i]),
                                       .kind = STREAM_CODE_BPF,
                                       .name = bytes_of(name)};
        if (!loaded_code_add(out, function, err))
            return false;
    }
    return true;
}

bool kernel_bpf_list(struct loaded_code *out, whet_error *err)
{
    struct last_btf btf = {0};
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    bool ok = true;
    for (; ok && call_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
        ok = add_program(attr.next_id, &btf, out, err);
    vec_free(&btf.bytes);
    return ok;
}
