/* SPDX-License-Identifier: MIT
 * Reads perf.data's header, attributes and features (perf.data-file-format.txt). */
#include "perf/data/metadata.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/scan.h"
#include "perf/data/names.h"

enum {
    MAX_SECTION_SIZE = 256 << 20,
    HEADER_WITHOUT_FEATURES = offsetof(struct perf_file_header, features),
    EVENT_TYPE_NAME_SIZE = 64,
    EVENT_UPDATE_NAME = 2,
};

static bool malformed(whet_error *err, const char *what)
{
    return error_set(err, WHET_MALFORMED, "%s is malformed", what);
}

static bool add_ids(struct perf_events *events, struct cursor *c, whet_error *err)
{
    while (cursor_left(c) >= 8)
        if (!perf_events_add_id(events, (uint32_t)events->list.count - 1, cursor_u64(c), err))
            return false;
    return true;
}

static bool read_build_id(struct perf_metadata *metadata, struct cursor *table, whet_error *err)
{
    cursor_u32(table);
    uint16_t misc = cursor_u16(table);
    uint64_t size = cursor_u16(table);
    struct cursor c = cursor_open(cursor_take(table, size - 8), table->swap);
    cursor_u32(&c);
    whet_bytes id = cursor_take(&c, BUILD_ID_MAX);
    size_t id_size = cursor_u8(&c);
    cursor_take(&c, 3);
    whet_bytes path = bytes_until_nul(cursor_take(&c, cursor_left(&c)));
    if (c.failed || path.size == 0)
        return malformed(err, "a build id");
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    if (misc & PERF_MISC_BUILD_ID_SIZE)
        id.size = MIN(id.size, id_size);
    /* perf lists the kernel under the path of its vmlinux file, if it found that file. */
    if (mode == PERF_RECORD_MISC_KERNEL && bytes_starts_with(bytes_basename(path), "vmlinu"))
        path = bytes_of(STREAM_KERNEL_PATH);
    uint32_t index;
    return strings_intern(&metadata->paths, path, &index, err) &&
           (index <= metadata->build_ids.count ||
            vec_push(&metadata->build_ids, err, build_id_from(id)));
}

static bool read_event_descriptions(struct perf_events *events, struct cursor *c, whet_error *err)
{
    uint32_t count = cursor_u32(c), attr_size = cursor_u32(c);
    for (uint32_t i = 0; i < count && !c->failed; i++) {
        cursor_take(c, attr_size);
        uint32_t id_count = cursor_u32(c), event = i;
        whet_bytes name = perf_read_string(c);
        struct cursor ids = cursor_open(cursor_take_array(c, id_count, 8), c->swap);
        perf_events_find(events, cursor_u64(&ids), &event);
        if (!c->failed && event < events->list.count &&
            !perf_events_rename(events, event, name, err))
            return false;
    }
    return !c->failed || malformed(err, "the list of event names");
}

bool perf_metadata_keep(struct perf_metadata *metadata, whet_bytes text, whet_bytes *out,
                        whet_error *err)
{
    const char *copy = arena_string(&metadata->paths.arena, text, err);
    *out = bytes_of(copy ? copy : "");
    return copy != NULL;
}

static bool read_command(struct perf_metadata *metadata, struct cursor *c, whet_error *err)
{
    AUTO_FREE byte_buffer line = {0};
    for (uint32_t left = cursor_u32(c); left && !c->failed; left--) {
        whet_bytes word = perf_read_string(c);
        if (!buffer_append(&line, word.data, word.size, err) ||
            !buffer_append(&line, " ", left > 1, err))
            return false;
    }
    whet_bytes text = {.data = line.data, .size = line.count};
    return perf_metadata_keep(metadata, text, &metadata->command, err);
}

/* These features only describe the recording, so their loss is not worth a warning. */
static bool feature_describes(uint64_t feature)
{
    return feature == PERF_FEATURE_CMDLINE || feature == PERF_FEATURE_CLOCK_DATA ||
           feature == PERF_FEATURE_TRACING_DATA;
}

/* The tracing data has the text of each tracepoint's format, with lines such as
 * "field:pid_t prev_pid;\toffset:24;\tsize:4;". Returns the offset, or 0. */
static uint16_t find_field(whet_bytes formats, const char *heading, const char *name,
                           uint16_t *size)
{
    uint64_t offset, bytes;
    whet_bytes rest =
        scan_past(&formats, heading) ? text_until(formats, "\nprint fmt:") : (whet_bytes){0};
    if (!scan_past(&rest, name) || !scan_text(&rest, "\toffset:") ||
        !scan_decimal(&rest, &offset) || !scan_text(&rest, ";\tsize:") ||
        !scan_decimal(&rest, &bytes) || offset > UINT16_MAX || (bytes != 4 && bytes != 8))
        return 0;
    *size = (uint16_t)bytes;
    return (uint16_t)offset;
}

static struct perf_sched_fields read_sched_fields(whet_bytes formats)
{
    const char *heading = "name: sched_switch\n";
    struct perf_sched_fields f = {0};
    uint16_t size;
    f.prev_state = find_field(formats, heading, " prev_state;", &f.state_size);
    f.next_pid = find_field(formats, heading, " next_pid;", &size);
    f.prev_pid = f.prev_state && f.next_pid ? find_field(formats, heading, " prev_pid;", &size) : 0;
    f.woken_pid = find_field(formats, "name: sched_waking\n", " pid;", &size)
                      ?: find_field(formats, "name: sched_wakeup\n", " pid;", &size);
    return f;
}

static bool feature_matters(uint64_t feature)
{
    return feature == PERF_FEATURE_BUILD_ID || feature == PERF_FEATURE_ARCH ||
           feature == PERF_FEATURE_EVENT_DESC || feature == PERF_FEATURE_HOSTNAME ||
           feature == PERF_FEATURE_OSRELEASE || perf_pmus_wants_feature(feature);
}

static bool read_feature(struct perf_metadata *metadata, uint64_t feature, struct cursor *c,
                         whet_error *err)
{
    if (feature == PERF_FEATURE_EVENT_DESC)
        return read_event_descriptions(&metadata->events, c, err);
    if (perf_pmus_wants_feature(feature))
        return perf_pmus_read_feature(&metadata->pmus, feature, c, err);
    if (feature == PERF_FEATURE_ARCH) {
        whet_bytes name = perf_read_string(c);
        metadata->events.header.arch = name.size ? arch_named(name) : &arch_x86_64;
        return !c->failed || malformed(err, "the architecture's name");
    }
    if (feature == PERF_FEATURE_CMDLINE)
        return read_command(metadata, c, err);
    if (feature == PERF_FEATURE_TRACING_DATA)
        metadata->sched = read_sched_fields(cursor_take(c, cursor_left(c)));
    if (feature == PERF_FEATURE_CLOCK_DATA) {
        cursor_u64(c); /* The version and the clock's id. */
        uint64_t wall_time = cursor_u64(c), clock_time = cursor_u64(c);
        metadata->clock_epoch = c->failed ? 0 : wall_time - clock_time;
    }
    struct utsname system;
    if (feature == PERF_FEATURE_HOSTNAME) {
        whet_bytes host = perf_read_string(c);
        metadata->same_host = uname(&system) == 0 && bytes_is(host, system.nodename);
        return perf_metadata_keep(metadata, host, &metadata->host, err);
    }
    if (feature == PERF_FEATURE_OSRELEASE && uname(&system) == 0)
        metadata->same_release = bytes_is(perf_read_string(c), system.release);
    while (feature == PERF_FEATURE_BUILD_ID && cursor_left(c))
        if (!read_build_id(metadata, c, err))
            return false;
    return true;
}

/* Before there were feature sections, EVENT_TYPE named the tracepoint that has a given config. */
static bool read_event_type(struct perf_events *events, struct cursor *c, whet_error *err)
{
    uint64_t config = cursor_u64(c);
    whet_bytes name =
        bytes_until_nul(cursor_take(c, MIN(cursor_left(c), (size_t)EVENT_TYPE_NAME_SIZE)));
    for (uint32_t i = 0; i < events->list.count; i++) {
        const struct perf_event_attr *attr = &events->list.data[i].attr;
        if (attr->type == PERF_TYPE_TRACEPOINT && attr->config == config)
            return perf_events_rename(events, i, name, err);
    }
    return true;
}

static bool read_attr_record(struct perf_events *events, struct cursor *c, whet_error *err)
{
    struct cursor peek = *c;
    cursor_u32(&peek);
    uint32_t size = cursor_u32(&peek);
    struct perf_event_attr attr = perf_attr_read(c, MAX(size, (uint32_t)PERF_ATTR_SIZE_VER0));
    if (c->failed)
        return malformed(err, "an event's attributes");
    return perf_events_add(events, &attr, err) && add_ids(events, c, err);
}

bool perf_metadata_add_record(struct perf_metadata *metadata, uint32_t type, whet_bytes record,
                              whet_error *err)
{
    struct perf_events *events = &metadata->events;
    struct cursor c = cursor_open(record, events->swap);
    if (type == PERF_FILE_BUILD_ID)
        return read_build_id(metadata, &c, err);
    cursor_take(&c, sizeof(struct perf_event_header));
    if (type == PERF_FILE_ATTR)
        return read_attr_record(events, &c, err);
    if (type == PERF_FILE_EVENT_TYPE)
        return read_event_type(events, &c, err);
    if (type == PERF_FILE_FEATURE) {
        uint64_t feature = cursor_u64(&c);
        return read_feature(metadata, feature, &c, err);
    }
    uint32_t event;
    if (type == PERF_FILE_EVENT_UPDATE && cursor_u64(&c) == EVENT_UPDATE_NAME &&
        perf_events_find(events, cursor_u64(&c), &event))
        return perf_events_rename(events, event, bytes_until_nul(cursor_take(&c, cursor_left(&c))),
                                  err);
    return true;
}

struct file {
    int fd;
    const char *name;
    uint64_t size;
    bool swap;
};

static struct perf_extent read_extent(struct cursor *c)
{
    uint64_t offset = cursor_u64(c);
    return (struct perf_extent){.offset = offset, .size = cursor_u64(c)};
}

static bool load(struct file *file, struct perf_extent extent, const char *what,
                 byte_buffer *buffer, struct cursor *out, whet_error *err)
{
    if (extent.size && (extent.offset > file->size || extent.size > file->size - extent.offset))
        return error_set(err, WHET_MALFORMED, "%s: offset %#" PRIx64 ": the file ends inside %s",
                         file->name, extent.offset, what);
    if (extent.size > MAX_SECTION_SIZE)
        return error_set(err, WHET_OVER_LIMIT, "%s: offset %#" PRIx64 ": %s is over %d MiB",
                         file->name, extent.offset, what, MAX_SECTION_SIZE >> 20);
    size_t got;
    if (!vec_reserve(buffer, extent.size, err) ||
        !file_read_at(file->fd, file->name, buffer->data, extent.size, extent.offset, &got, err))
        return false;
    *out = cursor_open((whet_bytes){buffer->data, got}, file->swap);
    return true;
}

static bool read_header(struct file *file, struct perf_file_header *header, whet_error *err)
{
    AUTO_FREE byte_buffer item = {0};
    struct cursor c;
    if (!load(file, (struct perf_extent){0, sizeof *header}, "its header", &item, &c, err))
        return false;
    header->magic = cursor_u64(&c);
    header->size = cursor_u64(&c);
    header->attr_size = cursor_u64(&c);
    header->attrs = read_extent(&c);
    header->data = read_extent(&c);
    header->event_types = read_extent(&c);
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        header->features[i] = header->size >= sizeof *header ? cursor_u64(&c) : 0;
    if (header->size < HEADER_WITHOUT_FEATURES || header->data.offset < header->size ||
        header->data.offset > file->size || header->data.size > INT64_MAX ||
        header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_extent) ||
        header->attrs.size == 0 || header->attrs.size % header->attr_size)
        return error_set(err, WHET_MALFORMED,
                         "%s: offset 0x8: the header's sizes and offsets do not fit the file",
                         file->name);
    if (header->features[0] >> PERF_FEATURE_DIR_FORMAT & 1)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: its samples are in other files (perf record --threads); join them "
                         "with `perf inject -i FOLDER -o FILE`",
                         file->name);
    return true;
}

static bool read_attrs(struct file *file, const struct perf_file_header *header,
                       struct perf_events *events, whet_error *err)
{
    AUTO_FREE byte_buffer list = {0}, item = {0};
    struct cursor table, ids;
    if (!load(file, header->attrs, "the list of events", &list, &table, err))
        return false;
    for (uint64_t id_bytes = 0; cursor_left(&table);) {
        struct perf_event_attr attr =
            perf_attr_read(&table, header->attr_size - sizeof(struct perf_extent));
        struct perf_extent extent = read_extent(&table);
        id_bytes = saturating_add(id_bytes, extent.size);
        if (id_bytes > file->size)
            return error_set(err, WHET_MALFORMED,
                             "%s: offset %#" PRIx64 ": the events have more ids than fit the file",
                             file->name, header->attrs.offset);
        if (!load(file, extent, "an event's ids", &item, &ids, err) ||
            !perf_events_add(events, &attr, err) || !add_ids(events, &ids, err))
            return false;
    }
    return true;
}

static bool read_names(struct file *file, uint64_t offset, struct code_names *out,
                       const whet_warnings *warnings, whet_error *err)
{
    AUTO_FREE byte_buffer item = {0};
    struct perf_extent extent = {offset, PERF_NAMES_HEADER_SIZE};
    struct cursor c;
    if (file->size - offset < extent.size)
        return true;
    if (!load(file, extent, "its names", &item, &c, err))
        return false;
    if (!bytes_is(cursor_take(&c, strlen(PERF_NAMES_MAGIC)), PERF_NAMES_MAGIC))
        return true;
    extent.offset += extent.size;
    extent.size = cursor_u64(&c);
    extent.size = MIN(extent.size, file->size - extent.offset);
    if (load(file, extent, "its names", &item, &c, err) && perf_names_decode(&c, out, err))
        return true;
    if (err->status != WHET_MALFORMED && err->status != WHET_OVER_LIMIT)
        return false;
    warning(warnings, "%s: offset %#" PRIx64 ": the names of generated code are lost: %s",
            file->name, offset, err->message);
    return true;
}

static bool read_trailer(struct file *file, uint64_t offset, struct perf_metadata *metadata,
                         const whet_warnings *warnings, whet_error *err)
{
    if (offset >= file->size)
        return true;
    AUTO_FREE byte_buffer item = {0};
    struct perf_extent extent = {offset, MIN(file->size - offset, (uint64_t)PERF_TRAILER_MAX_SIZE)};
    struct cursor c;
    if (!load(file, extent, "its trailer", &item, &c, err))
        return false;
    if (!bytes_starts_with((whet_bytes){c.pos, cursor_left(&c)}, PERF_TRAILER_MAGIC))
        return true;
    struct perf_trailer trailer;
    if (!perf_trailer_decode(&c, &trailer)) {
        warning(warnings,
                "%s: offset %#" PRIx64
                ": the trailer is damaged, so the recorder's warnings are lost",
                file->name, offset);
        return true;
    }
    const char *copy = arena_string(&metadata->paths.arena, trailer.warnings, err);
    if (!copy)
        return false;
    trailer.warnings.data = (const uint8_t *)copy;
    metadata->trailer = trailer;
    metadata->has_trailer = true;
    metadata->clock_epoch = trailer.epoch;
    metadata->events.charges_kernel = trailer.charges_kernel;
    return read_names(file, offset + (size_t)(c.pos - item.data), &metadata->code_names, warnings,
                      err);
}

static bool read_features(struct file *file, const struct perf_file_header *header,
                          struct perf_metadata *metadata, const whet_warnings *warnings,
                          whet_error *err)
{
    /* Every feature that whet reads has its bit in the first word. */
    uint64_t present = header->features[0];
    struct perf_extent whole = {header->data.offset + header->data.size,
                                sizeof whole * (uint64_t)__builtin_popcountll(present)};
    AUTO_FREE byte_buffer list = {0}, item = {0};
    struct cursor table, c;
    if (!load(file, whole, "the list of features", &list, &table, err))
        return false;
    uint64_t end = UINT64_MAX;
    for (; present; present &= present - 1) {
        uint64_t feature = (uint64_t)__builtin_ctzll(present);
        struct perf_extent extent = read_extent(&table);
        end = saturating_add(extent.offset, extent.size);
        bool fits = extent.size <= MAX_SECTION_SIZE && end <= file->size;
        if (!feature_matters(feature) && !(feature_describes(feature) && fits))
            continue;
        if (!load(file, extent, "a feature", &item, &c, err))
            return false;
        if (!read_feature(metadata, feature, &c, err))
            return error_set(err, err->status, "%s: offset %#" PRIx64 ": %s", file->name,
                             extent.offset, err->message);
    }
    return read_trailer(file, end, metadata, warnings, err);
}

bool perf_metadata_read_file(struct perf_metadata *metadata, int fd, const char *name,
                             struct perf_extent *data, const whet_warnings *warnings,
                             whet_error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(err, "%s", name);
    struct file file = {
        .fd = fd, .name = name, .size = (uint64_t)status.st_size, .swap = metadata->events.swap};
    struct perf_file_header header;
    if (!read_header(&file, &header, err) || !read_attrs(&file, &header, &metadata->events, err))
        return false;
    *data = header.data;
    if (data->size == 0 || read_features(&file, &header, metadata, warnings, err))
        return true;
    if (err->status != WHET_MALFORMED && err->status != WHET_OVER_LIMIT)
        return false;
    warning(warnings, "%s; event names and build ids that were there are lost", err->message);
    return true;
}

struct build_id perf_metadata_build_id(const struct perf_metadata *metadata, whet_bytes path)
{
    uint32_t id = strings_find(&metadata->paths, path);
    if (id && id <= metadata->build_ids.count)
        return metadata->build_ids.data[id - 1];
    bool our_kernel =
        metadata->same_host && metadata->same_release && bytes_is(path, STREAM_KERNEL_PATH);
    return our_kernel ? build_id_of_running_kernel() : (struct build_id){0};
}

void perf_metadata_free(struct perf_metadata *metadata)
{
    perf_events_free(&metadata->events);
    perf_pmus_free(&metadata->pmus);
    strings_free(&metadata->paths);
    vec_free(&metadata->build_ids);
    code_names_free(&metadata->code_names);
}
