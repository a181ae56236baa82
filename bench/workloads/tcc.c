// SPDX-License-Identifier: MIT
// Compiles a C file in memory, and calls its function `run`. Usage: tcc FILE ROUNDS
#include <stdio.h>
#include <stdlib.h>

// Declared here so that this file can be linted without TinyCC's sources.
typedef struct TCCState TCCState;
TCCState *tcc_new(void);
void tcc_set_options(TCCState *compiler, const char *options);
int tcc_set_output_type(TCCState *compiler, int type);
int tcc_add_file(TCCState *compiler, const char *path);
int tcc_relocate(TCCState *compiler, void *memory);
void *tcc_get_symbol(TCCState *compiler, const char *name);
void tcc_delete(TCCState *compiler);
#define TCC_OUTPUT_MEMORY 1
#define TCC_RELOCATE_AUTO ((void *)1)

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: tcc FILE ROUNDS\n", stderr);
        return 2;
    }
    unsigned checksum = 0;
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        TCCState *compiler = tcc_new();
        if (!compiler)
            return 1;
        tcc_set_options(compiler, "-nostdinc -nostdlib");
        tcc_set_output_type(compiler, TCC_OUTPUT_MEMORY);
        if (tcc_add_file(compiler, argv[1]) < 0 || tcc_relocate(compiler, TCC_RELOCATE_AUTO) < 0)
            return 1;
        unsigned (*run)(unsigned) = (unsigned (*)(unsigned))tcc_get_symbol(compiler, "run");
        if (!run)
            return 1;
        checksum = run(checksum);
        tcc_delete(compiler);
    }
    printf("%08x\n", checksum);
    return 0;
}
