/* SPDX-License-Identifier: MIT
 * Finding FDEs through the linker's table. */
#include <stdlib.h>

#include "dwarf/cfi/fde_index.h"
#include "support/support.h"

/* clang emits no instruction for a function that is unreachable, but does emit its FDE. */
TEST(an_empty_function_does_not_hide_the_next)
{
    write_file("empty.s", bytes_of(".globl real\n"
                                   ".cfi_startproc\n.cfi_endproc\n.cfi_startproc\n.cfi_endproc\n"
                                   "real:\n.cfi_startproc\nnop\nnop\nret\n.cfi_endproc\n"));
    sh("clang-22 -shared -nostdlib -fuse-ld=lld -o empty.so empty.s");
    uint64_t address = strtoull(sh("nm empty.so | grep real"), NULL, 16);
    whet_error err;
    struct elf *elf = elf_open("empty.so", &err);
    CHECK_OK(elf);
    struct fde_index index = {0};
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    fde_index_open_eh_frame(&index, elf);
    CHECK(fde_index_find(&index, address + 1, &cie, &fde));
    CHECK(fde.start == address && fde.size == 3);
    CHECK(!fde_index_find(&index, address + 3, &cie, &fde));
    fde_index_close(&index);
    elf_close(elf);
}
