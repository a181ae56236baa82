/* SPDX-License-Identifier: MIT
 * The lines of perf script text that stand for records other than samples:
 *
 *     PERF_RECORD_MMAP PID/TID: [START(SIZE) @ OFFSET]: x PATH
 *     PERF_RECORD_MMAP2 PID/TID: [START(SIZE) @ OFFSET DEVICE INODE GENERATION]: r-xp PATH
 *     PERF_RECORD_MMAP2 PID/TID: [START(SIZE) @ OFFSET <BUILD ID>]: r-xp PATH
 *     PERF_RECORD_COMM exec: NAME:PID/TID
 *     PERF_RECORD_FORK(PID:TID):(PARENT'S PID:TID), and the same for EXIT
 *     PERF_RECORD_LOST lost COUNT
 *
 * Each line starts as a sample's header does, with the fields that -F asked for. */
#include "perf/script/line.h"

#define RECORD_MARK "PERF_RECORD_"

static bool scan_ids(whet_bytes *text, const char *between, uint32_t *pid, uint32_t *tid)
{
    return script_scan_id(text, pid) && scan_text(text, between) && script_scan_id(text, tid);
}

/* perf prints 0 without the "0x". */
static bool scan_number(whet_bytes *text, uint64_t *value)
{
    scan_text(text, "0x");
    return scan_hex(text, value);
}

static struct build_id scan_build_id(whet_bytes *text)
{
    struct build_id id = {0};
    uint64_t byte;
    while (id.size < BUILD_ID_MAX && text->size >= 2 &&
           text_is_hex((whet_bytes){text->data, 2}, &byte)) {
        id.bytes[id.size++] = (uint8_t)byte;
        scan_advance(text, 2);
    }
    return id;
}

static bool parse_mmap(whet_bytes text, struct stream_record *out)
{
    struct stream_mapping *map = &out->mapping;
    if (!scan_ids(&text, "/", &out->pid, &out->tid) || !scan_text(&text, ": [") ||
        !scan_number(&text, &map->start) || !scan_text(&text, "(") ||
        !scan_number(&text, &map->size) || !scan_text(&text, ") @ ") ||
        !scan_number(&text, &map->offset))
        return false;
    if (scan_text(&text, " <"))
        map->build_id = scan_build_id(&text);
    struct elf_fingerprint *f = &map->fingerprint;
    if (scan_text(&text, "> whet.fp1 ") &&
        !(scan_hex(&text, &f->layout) && scan_text(&text, " ") && scan_hex(&text, &f->code) &&
          scan_text(&text, " ") && scan_hex(&text, &f->variant)))
        return false;
    whet_bytes protection;
    if (!scan_past(&text, "]: ") || !scan_word(&text, &protection))
        return false;
    map->executable = memchr(protection.data, 'x', protection.size) != NULL;
    map->path = text_trim(text);
    out->kind = STREAM_MAPPING;
    out->mode =
        out->pid == STREAM_NOBODY && map->start >> 63 ? STREAM_MODE_KERNEL : STREAM_MODE_USER;
    return true;
}

static bool parse_comm(whet_bytes text, struct stream_record *out)
{
    out->kind = STREAM_NAME;
    out->name.is_exec = scan_text(&text, " exec");
    const uint8_t *colon = scan_text(&text, ": ") ? memrchr(text.data, ':', text.size) : NULL;
    if (!colon)
        return false;
    out->name.text = (whet_bytes){.data = text.data, .size = (size_t)(colon - text.data)};
    scan_advance(&text, out->name.text.size + 1);
    return scan_ids(&text, "/", &out->pid, &out->tid);
}

static bool parse_task(whet_bytes text, enum stream_kind kind, struct stream_record *out)
{
    out->kind = kind;
    return scan_ids(&text, ":", &out->pid, &out->tid) && scan_text(&text, "):(") &&
           scan_ids(&text, ":", &out->parent.pid, &out->parent.tid) && scan_text(&text, ")");
}

static bool parse_lost(whet_bytes text, struct stream_record *out)
{
    out->kind = STREAM_LOST;
    return scan_past(&text, "lost ") && scan_decimal(&text, &out->lost.count);
}

enum script_record_kind script_parse_record(whet_bytes line, struct stream_record *out)
{
    whet_bytes text = line;
    if (!line.size || !memchr(line.data, 'P', line.size) || !scan_past(&text, RECORD_MARK))
        return SCRIPT_NO_RECORD;
    line.size -= text.size + strlen(RECORD_MARK);
    struct script_header header = script_parse_header(line);
    if (header.event.size || (line.size && !text_is_blank(line.data[line.size - 1])))
        return SCRIPT_NO_RECORD; /* The words are in a symbol or a tracepoint's text. */
    *out = (struct stream_record){
        .pid = header.pid, .tid = header.tid, .cpu = header.cpu, .time = header.time};
    bool ok;
    if (scan_text(&text, "MMAP2") || scan_text(&text, "MMAP"))
        ok = parse_mmap(text_trim_start(text), out);
    else if (scan_text(&text, "COMM"))
        ok = parse_comm(text, out);
    else if (scan_text(&text, "FORK("))
        ok = parse_task(text, STREAM_FORK, out);
    else if (scan_text(&text, "EXIT("))
        ok = parse_task(text, STREAM_EXIT, out);
    else if (scan_text(&text, "LOST "))
        ok = parse_lost(text, out);
    else
        return SCRIPT_OTHER_RECORD;
    return ok ? SCRIPT_RECORD : SCRIPT_DAMAGED_RECORD;
}
