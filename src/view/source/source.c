/* SPDX-License-Identifier: MIT
 * A checksum in the line table (DWARF 5, 6.2.4.1) settles whether a file is the compiled one. GCC
 * writes none, and then the file's lines and its age have to tell. */
#include "view/source/source.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/md5.h"
#include "base/scan.h"

const char *const source_fit_names[] = {[SOURCE_MISSING] = "missing",
                                        [SOURCE_DIFFERENT] = "different",
                                        [SOURCE_NEWER] = "newer",
                                        [SOURCE_UNCHECKED] = "unchecked",
                                        [SOURCE_SAME] = "same"};

struct finder {
    const struct source_wanted *wanted;
    const uint8_t *md5; /* NULL if the binary has none. */
    time_t built;       /* 0 if that is unknown. */
    struct source *best;
    struct arena arena;
};

whet_bytes source_line(const struct source *source, uint32_t line)
{
    if (!line || line > source->starts.count)
        return (whet_bytes){0};
    whet_bytes text = text_until(bytes_from(source->text, source->starts.data[line - 1]), "\n");
    text_cut_suffix(&text, "\r");
    if (line == 1 && bytes_starts_with(text, "\xef\xbb\xbf"))
        scan_advance(&text, 3);
    return text;
}

/* A checkout may have changed the ends of lines, which moves no code. */
static bool has_checksum(const struct source *source, const uint8_t *md5, bool *out,
                         whet_error *err)
{
    static const char *const endings[] = {"\n", "\r\n"};
    AUTO_FREE byte_buffer text = {0};
    *out = memcmp(md5_of(source->text).bytes, md5, MD5_SIZE) == 0;
    for (size_t i = 0; !*out && i < COUNT_OF(endings); i++) {
        text.count = 0;
        for (uint32_t n = 1; n <= source_line_count(source); n++) {
            whet_bytes line = source_line(source, n);
            bool is_ended = n < source_line_count(source) || bytes_ends_with(source->text, "\n");
            if (!buffer_append(&text, line.data, line.size, err) ||
                !buffer_append(&text, endings[i], is_ended ? strlen(endings[i]) : 0, err))
                return false;
        }
        *out = memcmp(md5_of((whet_bytes){text.data, text.count}).bytes, md5, MD5_SIZE) == 0;
    }
    return true;
}

/* The word that a name such as "a::b.c" ends in; empty for "operator()" or "f<int>". */
static whet_bytes last_word(whet_bytes name)
{
    size_t start = name.size;
    while (start && (isalnum(name.data[start - 1]) || name.data[start - 1] == '_'))
        start--;
    return bytes_from(name, start);
}

/* As in "int word(" or "func (t *T) word(", but not in a declaration or a call. */
static bool seems_to_define(whet_bytes line, whet_bytes word)
{
    if (bytes_starts_with(line, "func ("))
        scan_past(&line, ")");
    whet_bytes head = text_trim(text_until(line, "("));
    return head.size < text_trim(line).size && bytes_equal(last_word(head), word) &&
           !memchr(line.data, ';', line.size) && !memchr(head.data, '=', head.size) &&
           !bytes_starts_with(head, "return");
}

/* A function that a macro makes is defined nowhere, which shows nothing. */
static bool has_moved_function(const struct source *source, const struct source_wanted *wanted)
{
    whet_bytes word = last_word(wanted->function), first = source_line(source, wanted->start_line);
    if (!word.size || !wanted->start_line ||
        (first.size && memmem(first.data, first.size, word.data, word.size)))
        return false;
    for (uint32_t n = 1; n <= source_line_count(source); n++)
        if (seems_to_define(source_line(source, n), word))
            return true;
    return false;
}

static bool judge(const struct finder *f, struct source *source, time_t changed, whet_error *err)
{
    bool is_same = false;
    if (f->md5 && !has_checksum(source, f->md5, &is_same, err))
        return false;
    source->fit = is_same ? SOURCE_SAME : SOURCE_DIFFERENT;
    if (f->md5) {
        source->doubt = is_same ? NULL : "is not the file that was compiled: its checksum differs";
    } else if (f->wanted->last_line > source_line_count(source)) {
        source->doubt = "is not the file that was compiled: it ends before a line that has samples";
    } else if (has_moved_function(source, f->wanted)) {
        source->doubt = "is not the file that was compiled: the function starts on another line";
    } else if (f->built && changed > f->built) {
        source->fit = SOURCE_NEWER;
        source->doubt = "is newer than the binary, and may not be the file that was compiled";
    } else {
        source->fit = SOURCE_UNCHECKED;
    }
    return true;
}

static bool find_lines(struct source *source, whet_error *err)
{
    for (whet_bytes rest = source->text; rest.size; scan_line(&rest))
        if (!vec_push(&source->starts, err, (uint32_t)(source->text.size - rest.size)))
            return false;
    return true;
}

/* `path` is NULL after a failure. What a server has for the build id is the compiled file. */
static bool consider(struct finder *f, const char *path, bool is_served, whet_error *err)
{
    struct stat about;
    CLEANUP(source_free) struct source source = {0};
    if (!path)
        return false;
    if (f->best->fit >= SOURCE_UNCHECKED || stat(path, &about) != 0 || !S_ISREG(about.st_mode) ||
        about.st_size > SOURCE_MAX_SIZE)
        return true;
    if (!file_map_if_present(path, &source.text, err) || !find_lines(&source, err) ||
        !judge(f, &source, is_served ? 0 : about.st_mtime, err))
        return false;
    if (!source.text.size || source.fit <= f->best->fit)
        return true;
    if (!(source.path = heap_new(char, strlen(path) + 1, err)))
        return false;
    memcpy(source.path, path, strlen(path));
    source.fit = is_served && !source.doubt ? SOURCE_SAME : source.fit;
    struct source worse = *f->best;
    *f->best = source;
    source = worse;
    return true;
}

/* The longest end of the path that the folder has is the likeliest to be meant. */
static bool look_in_folder(struct finder *f, const char *folder, whet_error *err)
{
    whet_bytes rest = f->wanted->path;
    do {
        char *path = arena_format(&f->arena, err, "%s/%.*s", folder, BYTES(rest));
        if (!consider(f, path, false, err))
            return false;
    } while ((f->md5 || f->best->fit < SOURCE_NEWER) && scan_past(&rest, "/"));
    return true;
}

/* A copy in the cache is younger than its build, so the file at the recorded path counts too. */
static time_t time_of_build(const struct profile_binary *binary, const char *recorded_path)
{
    struct stat found, recorded;
    if (!binary->elf || stat(binary->elf->path, &found) != 0)
        return 0;
    return stat(recorded_path, &recorded) == 0 ? MIN(found.st_mtime, recorded.st_mtime)
                                               : found.st_mtime;
}

static bool look_everywhere(struct finder *f, const struct source_search *search,
                            whet_bytes build_id, whet_error *err)
{
    const struct elf_search *elf_search = search->binaries;
    const char *path = arena_string(&f->arena, f->wanted->path, err), *root = elf_search->symfs;
    for (size_t i = 0; path && i < search->folder_count; i++)
        if (!look_in_folder(f, search->folders[i], err))
            return false;
    if (!path ||
        (root && !consider(f, arena_format(&f->arena, err, "%s/%s", root, path), false, err)) ||
        !consider(f, path, false, err))
        return false;
    if (f->best->fit >= SOURCE_UNCHECKED || !elf_search->download || !build_id.size)
        return true;
    AUTO_FREE char *served = debuginfod_download_source(build_id, path);
    return !served || consider(f, served, true, err);
}

bool source_find(const struct source_search *search, const struct source_wanted *wanted,
                 struct source *out, whet_error *err)
{
    const struct profile *profile = search->profile;
    const struct profile_mapping *mapping = &profile->mappings.data[wanted->location->mapping];
    const struct profile_binary *binary = &profile->binaries.data[wanted->location->mapping];
    const char *recorded_path = (const char *)profile_string(profile, mapping->path).data;
    struct finder f = {
        .wanted = wanted, .built = time_of_build(binary, recorded_path), .best = out};
    uint64_t address;
    bool ok = !binary->elf ||
              !elf_offset_to_address(binary->elf, wanted->location->address, &address) ||
              symbolizer_find_checksum(binary->symbolizer, address, wanted->path, &f.md5, err);
    whet_bytes id = binary->elf ? binary->elf->build_id : build_id_bytes(&mapping->build_id);
    ok = ok && look_everywhere(&f, search, id, err);
    arena_free(&f.arena);
    return ok;
}

void source_free(struct source *source)
{
    free(source->path);
    file_unmap(source->text);
    vec_free(&source->starts);
}
