/* SPDX-License-Identifier: MIT
 * A small project for whet pgo, in a folder whose name needs quoting. */
#pragma once

#include "support/support.h"

#define PGO_ENV "TMPDIR=$HOME/tmp "
#define PGO_COMMAND "whet pgo --measure-seconds 0.1"
#define PGO PGO_ENV PGO_COMMAND " --train-seconds 2"
#define HASTY_PGO PGO_ENV PGO_COMMAND " --train-seconds 0.3"
#define IN_PROJECT "cd \"it's a project\"; "

/* A --measure that settles the verdict, by a long wait for the C programs that it names. */
#define SLOW_BASELINE " --measure 'grep -qF .GCC.command.line app || sleep 0.1'"
#define SLOW_FEEDBACK " --measure '! grep -qF .GCC.command.line app || sleep 0.1'"
/* Enough to rule out a gain, if not to show a loss. */
#define NO_GAIN " --measure '! grep -qF .GCC.command.line app || sleep 0.03'"

/* app.c, and a Makefile that builds app from it by way of app.o. */
void pgo_project_start(void);

/* The content, owner, mode and times of some of the project's files, named by words of shell. */
char *pgo_project_state(const char *files);
