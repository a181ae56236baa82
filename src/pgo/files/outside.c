/* SPDX-License-Identifier: MIT
 * Finds the places outside the current folder where the build may write. No build tool says where
 * it will write, so its text is searched for paths: "../lib", a link such as "obj" that leads out,
 * "TOP = ..". A wrong guess only costs time: a file is a product only if the build writes it. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "pgo/files/tree.h"
#include "pgo/step.h"

struct named_path {
    char text[PATH_MAX];
    bool is_assigned; /* The path follows an equals sign. */
};

static bool is_path_byte(char byte)
{
    return (uint8_t)byte >= 0x80 || (byte && strchr(STEPS_PLAIN, byte));
}

/* Reads "-L../lib" and "$(CURDIR)/../lib" as "../lib". */
static bool next_path(const char **rest, struct named_path *out)
{
    const char *at = *rest;
    for (out->is_assigned = false; *at && !is_path_byte(*at); at++)
        out->is_assigned = *at == '=' || (out->is_assigned && strchr(" \t\"'", *at));
    for (*rest = at; is_path_byte(**rest);)
        ++*rest;
    whet_bytes word = {.data = (const uint8_t *)at, .size = (size_t)(*rest - at)};
    if (bytes_starts_with(word, "-") || bytes_starts_with(word, "/.."))
        word = bytes_from(word, MIN(strcspn(at, "."), word.size));
    while (scan_text(&word, "./"))
        continue;
    snprintf(out->text, sizeof out->text, "%.*s", BYTES(word));
    return *at != '\0';
}

/* realpath(), but the last part of the path need not exist. */
static bool resolve(char *path, char real[PATH_MAX])
{
    char folder[PATH_MAX], *slash = strrchr(path, '/');
    if (realpath(path, real))
        return true;
    if (!slash || slash == path)
        return false;
    *slash = '\0';
    return realpath(path, folder) &&
           snprintf(real, PATH_MAX, "%s/%s", folder, slash + 1) < PATH_MAX;
}

/* Whether the folder holds the system's files, or every user's. */
static bool is_shared(const char *real)
{
    static const char *const systems[] = {"/bin",  "/dev", "/etc",  "/lib", "/lib64", "/nix",
                                          "/proc", "/run", "/sbin", "/sys", "/usr"};
    static const char *const commons[] = {"/", "/home", "/mnt", "/opt", "/tmp", "/var", "/var/tmp"};
    if (tree_is_under(real, "/usr/src") || tree_is_under(real, "/usr/local/src"))
        return false;
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (tree_is_under(real, systems[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(commons); i++)
        if (strcmp(real, commons[i]) == 0)
            return true;
    return false;
}

/* Of a relative path only the first name counts, since a makefile may work out the rest. */
static void cut_after_first_name(char *path)
{
    while (strncmp(path, "../", 3) == 0)
        path += 3;
    *strchrnul(path, '/') = '\0';
}

static bool add_if_outside(struct user_tree *tree, struct named_path *path, bool takes_absolute,
                           whet_error *err)
{
    char real[PATH_MAX];
    bool is_absolute = *path->text == '/';
    if (!is_absolute)
        cut_after_first_name(path->text);
    else if (!takes_absolute && !tree_is_under(tree->current, path->text))
        return true;
    char byte;
    if (!is_absolute && *path->text != '.' && readlink(path->text, &byte, 1) < 0)
        return true;
    if (!resolve(path->text, real) || tree_is_under(real, tree->current))
        return true;
    /* A folder above the current one is mostly just on the way to somewhere, as in "cd ..". */
    if (tree_is_under(tree->current, real) && !tree_has_build_file(real) &&
        (is_absolute || !path->is_assigned))
        return true;
    /* A build file may list each of a folder's sources, so the folder may have to do for all. */
    if (tree->place_count >= TREE_MAX_PLACES / 2)
        *strrchr(real, '/') = '\0';
    return !*real || is_shared(real) || tree_add_place(tree, real, err);
}

static bool search_file(struct user_tree *tree, const char *name, whet_error *err)
{
    struct stat about;
    if (stat(name, &about) != 0 || !S_ISREG(about.st_mode))
        return true;
    AUTO_FREE byte_buffer text = {0};
    bool ok = file_read_if_present(name, &text, err);
    struct named_path path;
    for (const char *rest = (const char *)text.data; ok && next_path(&rest, &path);)
        ok = add_if_outside(tree, &path, false, err);
    return ok;
}

static bool is_script(const char *path)
{
    whet_bytes name = bytes_of(path);
    return *path != '/' && (bytes_ends_with(name, ".sh") || bytes_ends_with(name, ".mk") ||
                            tree_starts_with(path, "#!"));
}

bool tree_add_outside_places(struct user_tree *tree, const char *build, whet_error *err)
{
    for (struct named_path path; next_path(&build, &path);)
        if ((is_script(path.text) && !search_file(tree, path.text, err)) ||
            !add_if_outside(tree, &path, true, err))
            return false;
    for (const char *const *name = tree_build_files; *name; name++)
        if (!search_file(tree, *name, err))
            return false;
    return true;
}
