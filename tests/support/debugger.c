/* SPDX-License-Identifier: MIT
 * support/debugger.h */
#include "support/debugger.h"

/* gdb makes up frames for tail calls, and takes a signal's trampoline for no function. */
static const char gdb_script[] =
    "set backtrace past-main\n"
    "set backtrace past-entry\n"
    "set backtrace limit 20000\n"
    "python\n"
    "with open('by-gdb', 'w') as out:\n"
    "  for thread in gdb.selected_inferior().threads():\n"
    "    thread.switch()\n"
    "    frame, words = gdb.newest_frame(), []\n"
    "    while frame:\n"
    "      place = frame.find_sal()\n"
    "      is_own = place.symtab and place.symtab.filename.endswith('stuck.c')\n"
    "      if frame.type() != gdb.TAILCALL_FRAME:\n"
    "        words.append(f'{frame.name()}:{place.line}' if is_own else hex(frame.pc()))\n"
    "      frame = frame.older()\n"
    "    print(*words, file=out)\n"
    "end\n";

char *check_stacks_against_gdb(const char *whet_arguments, const char *gdb_arguments)
{
    write_file("stacks.gdb", bytes_of(gdb_script));
    char *ours = sh("whet stack --json %s | jq -r '.threads[] | if .complete then . else "
                    "error(\"incomplete\") end | .frames | map(if .file // \"\" | "
                    "endswith(\"stuck.c\") then \"\\(.function):\\(.line)\" else .address end) | "
                    "join(\" \")' | sort",
                    whet_arguments);
    /* gdb comes second, since it wakes the threads that it stops. */
    sh("rm -f by-gdb; timeout 30 gdb-multiarch -nx -batch %s -x stacks.gdb", gdb_arguments);
    assert_string_equal(ours, sh("sort by-gdb"));
    return ours;
}
