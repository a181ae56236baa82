/* SPDX-License-Identifier: MIT
 * Looks up the installed spelling of a setting. */
#include "base/setting.h"

#include <string.h>

static const struct setting_spelling *installed;

const char *setting(const char *plain_words)
{
    for (const struct setting_spelling *row = installed; row && row->plain_words; row++)
        if (strcmp(row->plain_words, plain_words) == 0)
            return row->spelling;
    return plain_words;
}

void setting_install(const struct setting_spelling *rows)
{
    installed = rows;
}
