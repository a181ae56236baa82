// SPDX-License-Identifier: MIT
// Compresses and decompresses generated data at several levels. Usage: zstd SEED KILOBYTES
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    WORDS = 4096,
    LONGEST_RECORD = 256,
    SECTION = 48 * 1024,
};

// Each level takes the first 1/share of the data, so that the slow ones do not take all the time.
static const struct {
    int level;
    size_t share;
} PASSES[] = {{-3, 1}, {1, 1}, {3, 1}, {5, 2}, {9, 3}, {13, 12}, {19, 40}};

static char words[WORDS][12];
static uint64_t state;

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

static const char *word(void)
{
    return words[below(1 + below(1 + below(WORDS)))];
}

// Writes a piece of prose, a line of JSON or a binary record, and returns its size.
static size_t write_record(char *out, unsigned kind, unsigned serial)
{
    if (kind == 0) {
        char *end = stpcpy(out, word());
        return (size_t)(stpcpy(end, below(12) ? " " : ".\n") - out);
    }
    if (kind == 1) {
        const char *user = word(), *folder = word(), *file = word();
        return (size_t)snprintf(out, LONGEST_RECORD,
                                "{\"id\":%u,\"user\":\"%s\",\"path\":\"/%s/%s\",\"bytes\":%u}\n",
                                serial, user, folder, file, below(100000));
    }
    uint32_t fields[6] = {serial, serial / 64};
    fields[2] = below(4);
    fields[3 + fields[2] % 3] = below(1u << 18);
    memcpy(out, fields, sizeof fields);
    return sizeof fields;
}

static void generate(char *data, size_t size)
{
    for (unsigned i = 0; i < WORDS; i++)
        for (unsigned j = 0, length = 2 + below(9); j < length; j++)
            words[i][j] = "etaoinshrdlcumwfgypbvkjxqz"[below(1 + below(26))];
    unsigned serial = 0;
    for (size_t at = 0; at < size;)
        at += write_record(data + at, (unsigned)(at / SECTION % 3), serial++);
}

static void require(int condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "zstd: %s\n", problem);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: zstd SEED KILOBYTES");
    state = strtoull(argv[1], NULL, 10);
    size_t size = strtoull(argv[2], NULL, 10) * 1024, room = ZSTD_compressBound(size);
    // One block, because the decoder branches on the distance between its buffers.
    char *data = malloc(size + LONGEST_RECORD + room + size);
    require(data != NULL, "out of memory");
    char *packed = data + size + LONGEST_RECORD, *unpacked = packed + room;
    generate(data, size);

    uint32_t checksum = 0;
    for (size_t i = 0; i < sizeof PASSES / sizeof *PASSES; i++) {
        size_t part = size / PASSES[i].share;
        size_t length = ZSTD_compress(packed, room, data, part, PASSES[i].level);
        require(!ZSTD_isError(length), ZSTD_getErrorName(length));
        require(ZSTD_decompress(unpacked, size, packed, length) == part &&
                    memcmp(data, unpacked, part) == 0,
                "the data came back changed");
        for (size_t at = 0; at < length; at += 256)
            checksum = checksum * 31 + (unsigned char)packed[at];
    }
    free(data);
    printf("%08x\n", checksum);
    return 0;
}
