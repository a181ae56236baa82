/* SPDX-License-Identifier: MIT
 * Runs binutils, and builds and damages ELF fixtures. */
#include "support/elf_tools.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t hexadecimal(const char *digits)
{
    char *end;
    uint64_t value = strtoull(digits, &end, 16);
    CHECK(end != digits);
    return value;
}

uint64_t nm_address(const char *binary, const char *symbol)
{
    return hexadecimal(sh("nm '%s' | awk '$3 == \"%s\" { print $1 }'", binary, symbol));
}

uint64_t objdump_offset(const char *binary, const char *symbol)
{
    return hexadecimal(sh("objdump -F --disassemble='%s' '%s' | "
                          "sed -n 's/.*(File Offset: \\(.*\\)):$/\\1/p'",
                          symbol, binary));
}

struct build_id readelf_build_id(const char *binary)
{
    const char *digits = sh("readelf -n '%s' | awk '/Build ID/ { printf \"%%s\", $3 }'", binary);
    struct build_id id = {0};
    for (; *digits && id.size < BUILD_ID_MAX; digits += 2)
        id.bytes[id.size++] = (uint8_t)hexadecimal(text("%.2s", digits));
    return id;
}

const char *named_functions(const char *output, const char *compiler)
{
    if (access(output, F_OK) != 0)
        sh("%s \"$FIXTURES/named_functions.c\" -o '%s'", compiler, output);
    return output;
}

const char *const *symbol_sizes_libraries(void)
{
    static const char *const names[] = {"x86-64.so", "i386.so", "ppc64.so", "ppc32.so", NULL};
    static const char *const tools[][2] = {
        {"as --64", "ld"},
        {"as --32", "ld -m elf_i386"},
        {"powerpc64-linux-gnu-as -a64", "powerpc64-linux-gnu-ld"},
        {"powerpc64-linux-gnu-as -a32", "powerpc64-linux-gnu-ld -m elf32ppclinux"},
    };
    for (size_t i = 0; names[i]; i++)
        if (access(names[i], F_OK) != 0)
            sh("%s \"$FIXTURES/symbol_sizes.s\" -o sizes.o && "
               "%s -shared --build-id --hash-style=%s -z max-page-size=4096 sizes.o -o %s",
               tools[i][0], tools[i][1], i % 3 ? "gnu" : "sysv", names[i]);
    return names;
}

whet_bytes damaged_elf(whet_bytes image, uint64_t *seed)
{
    size_t size = random_below(seed, 10) ? image.size : 1 + random_below(seed, image.size);
    uint8_t *copy = malloc(size);
    CHECK(copy);
    memcpy(copy, image.data, size);
    for (uint64_t n = 1 + random_below(seed, 8); n > 0; n--) {
        size_t at = random_below(seed, random_below(seed, 3) ? MIN(size, (size_t)2560) : size);
        copy[random_below(seed, 2) ? at : size - 1 - at] =
            random_below(seed, 3) ? (uint8_t)random_next(seed) : 0xff;
    }
    return (whet_bytes){copy, size};
}
