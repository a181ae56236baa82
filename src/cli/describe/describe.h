/* SPDX-License-Identifier: MIT
 * The tables of commands, in the languages of man and of shells. */
#pragma once

#include "cli/command.h"

/* With NULL, the page of whet itself. */
void man_write(const struct command *command, struct output *out);

void completion_write_bash(struct output *out);
void completion_write_zsh(struct output *out);
void completion_write_fish(struct output *out);

/* Runs over the flags that help lists. */
#define FOR_EACH_FLAG(item, command)                                                               \
    for (const struct flag_group *group_ = (command)->groups; group_->flags; group_++)             \
        for (const struct flag *item = group_->flags; (item)->name; (item)++) /* NOLINT */         \
            if ((item)->help)
