/* SPDX-License-Identifier: MIT
 * The program that scripts/demo profiles. It makes up a text, counts its words and prints the
 * commonest. Its hash function is poor on purpose: the profile shows what that costs. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 1500000,
    VOCABULARY = 12000,
    BUCKETS = 4096,
    LONGEST_WORD = 8,
};

struct entry {
    struct entry *next;
    const char *word;
    size_t count;
};

static struct entry entries[VOCABULARY], *buckets[BUCKETS];
static size_t entry_count;
static char text[WORDS * (LONGEST_WORD + 1)];

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*state >> 33);
}

static char *spell_word(char *out, uint64_t number)
{
    for (uint32_t length = 3 + next_random(&number) % (LONGEST_WORD - 2); length > 0; length--)
        *out++ = (char)('a' + next_random(&number) % 26);
    return out;
}

__attribute__((noinline)) static void make_text(void)
{
    uint64_t state = 1;
    char *out = text;
    for (size_t i = 0; i < WORDS; i++) {
        uint32_t rarest = 1 + next_random(&state) % VOCABULARY;
        out = spell_word(out, next_random(&state) % rarest);
        *out++ = i + 1 < WORDS ? ' ' : '\0';
    }
}

static size_t hash_word(const char *word)
{
    size_t sum = 0;
    while (*word)
        sum += (size_t)*word++;
    return sum % BUCKETS;
}

static struct entry *find_entry(const char *word)
{
    struct entry **link = &buckets[hash_word(word)];
    while (*link && strcmp((*link)->word, word) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = &entries[entry_count++];
        (*link)->word = word;
    }
    return *link;
}

__attribute__((noinline)) static void count_words(void)
{
    for (char *rest = text; rest;)
        find_entry(strsep(&rest, " "))->count++;
}

static int by_count(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->word, b->word);
}

int main(void)
{
    make_text();
    count_words();
    qsort(entries, entry_count, sizeof *entries, by_count);
    printf("%zu different words; the commonest is \"%s\"\n", entry_count, entries[0].word);
    return 0;
}
