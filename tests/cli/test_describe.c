/* SPDX-License-Identifier: MIT
 * Manual pages and completions, read by man and by each shell. */
#include "support/support.h"

TEST(each_page_has_the_flags_that_help_lists)
{
    CHECK_CONTAINS(sh("whet describe --to man | man -l -"), "whet-record(1)");
    char *names = sh("whet | awk '/^  [a-z]/ { print $1 }'");
    for (char *name; (name = next_line(&names));) {
        struct outcome page =
            attempt("whet describe --to man %s | MANWIDTH=300 man --warnings -l - | "
                    "grep -oe '--[a-z-]*' | sort -u",
                    name);
        assert_string_equal(page.err, "");
        assert_string_equal(page.out, sh("whet help %s | grep -oe '--[a-z-]*' | sort -u", name));
    }
}

/* Each prints what the shell offers for the end of the line in $1. */
static const char *const shells[] = {
    "source <(whet describe --to bash); read -ra COMP_WORDS <<<\"$1\"; "
    "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _whet whet \"${COMP_WORDS[-1]}\" "
    "\"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[@]}\"",
    "fish -c 'whet describe --to fish | source; complete -C $argv' \"$1\"",
    "whet describe --to zsh >_whet; timeout 20 zsh -fc 'zmodload zsh/zpty; zpty z zsh -fi; "
    "zpty -w z \"fpath+=($PWD); autoload compinit; compinit -u -D; bindkey -e ; zstyle "
    ":completion:\\* "
    "insert-tab false\"; "
    "zpty -w z \"$1\t\001echo \\\\$((6 * 7)) \"; zpty -r z line \"*42 whet*\n\"; print -r -- "
    "${line##*42 }' zsh \"$1\"",
};

TEST(shells_complete_commands_flags_and_choices)
{
    const char *const cases[][2] = {
        {"whet fla", "flame"},
        {"whet report --caller", "--callers"},
        {"whet convert x --to spe", "speedscope"},
        {"whet profdata ove", "overlap"},
        {"whet jfr print --sta", "--stack-depth"},
    };
    for (size_t shell = 0; shell < COUNT_OF(shells); shell++)
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            /* On a busy machine, zsh can miss keys that are typed ahead. */
            const char *offered = "";
            for (int tries = 0; tries < 3 && !strstr(offered, cases[i][1]); tries++)
                offered = attempt("set -- '%s'; %s", cases[i][0], shells[shell]).out;
            CHECK_CONTAINS(offered, cases[i][1]);
        }
}
