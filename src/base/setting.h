/* SPDX-License-Identifier: MIT
 * How a message names an option that the user can change. The library knows no flags, so it uses
 * plain words, and a program may install its own spelling of them:
 *
 *     warning(to, "%s has no symbols; pass %s", path, setting("a folder of debug files"));
 *
 * The whet command's spellings are in cli/settings.c, which needs a row for each use. */
#pragma once

/* The program's spelling, or else the words themselves, which must read well in the message. */
const char *setting(const char *plain_words);

/* Marks plain words in a static table, whose reader passes them to setting(). */
#define SETTING(plain_words) plain_words

struct setting_spelling {
    const char *plain_words, *spelling;
};

/* The rows end with {0}, and are kept. Call this before starting any thread. */
void setting_install(const struct setting_spelling *rows);
