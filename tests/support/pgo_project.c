/* SPDX-License-Identifier: MIT
 * The project for whet pgo. */
#include "support/pgo_project.h"

void pgo_project_start(void)
{
    sh("rm -rf \"it's a project\" tmp; mkdir \"it's a project\" tmp; " IN_PROJECT
       "cp $FIXTURES/biased.c app.c; "
       "printf 'CFLAGS = -O2 -Werror\\nLDFLAGS = -s\\napp: app.o\\n' >Makefile");
}

char *pgo_project_state(const char *files)
{
    return sh(IN_PROJECT "find %s ! -type d -printf '%%p %%y %%m %%U:%%G %%T@ %%C@ %%l\\n' "
                         "-type f -exec md5sum {} + | sort",
              files);
}
