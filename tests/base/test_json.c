/* SPDX-License-Identifier: MIT
 * The JSON writer: the exact text of each layout, and random documents that Python reads back. */
#include "base/json.h"
#include "support/support.h"

static const enum json_layout layouts[] = {JSON_LINES, JSON_JDK_LINES, JSON_SPACED, JSON_PACKED};

static char *finish(struct output *out, const char *path)
{
    whet_error err;
    CHECK_OK(output_finish(out, &err));
    return (char *)read_file(path).data;
}

static char *write_example(struct json_style style, size_t indent, bool has_break)
{
    whet_error err;
    struct output out;
    CHECK_OK(output_open(&out, "example", &err));
    struct json j = {.out = &out, .style = style, .indent = indent};
    json_open(&j, NULL, '{');
    json_open(&j, "a", '[');
    json_number(&j, NULL, 1);
    json_open(&j, NULL, '{');
    json_close(&j, '}');
    json_close(&j, ']');
    if (has_break)
        json_break(&j, 3);
    json_key(&j, bytes_of("\"b"));
    json_null(&j, NULL);
    json_close(&j, '}');
    return finish(&out, "example");
}

TEST(each_layout_has_its_own_spaces_and_lines)
{
    struct json_style jdk = {
        .objects = JSON_JDK_LINES, .arrays = JSON_SPACED, .no_final_newline = true};
    struct json_style packed = {.objects = JSON_PACKED, .arrays = JSON_PACKED};
    struct json_style mixed = {.objects = JSON_SPACED, .arrays = JSON_PACKED};
    assert_string_equal(write_example((struct json_style){0}, 0, false),
                        "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"\\\"b\": null\n}\n");
    assert_string_equal(write_example(jdk, 0, false),
                        "{\n  \"a\": [1, {}], \n  \"\\\"b\": null\n}");
    assert_string_equal(write_example(packed, 0, false), "{\"a\":[1,{}],\"\\\"b\":null}\n");
    assert_string_equal(write_example(mixed, 0, false), "{\"a\": [1,{}], \"\\\"b\": null}\n");
    assert_string_equal(write_example(mixed, 0, true), "{\"a\": [1,{}],\n   \"\\\"b\": null}\n");
    for (int indent = 0; indent < 150; indent++)
        assert_string_equal(write_example(jdk, (size_t)indent, false),
                            text("{\n%*s  \"a\": [1, {}], \n%*s  \"\\\"b\": null\n%*s}", indent, "",
                                 indent, "", indent, ""));
}

/* Writes a random document, and beside it a word for each of its brackets, keys and values. */
struct generator {
    uint64_t seed;
    struct json json;
    struct output *words;
};

/* The word for a string is its bytes in hexadecimal. */
static whet_bytes random_string(struct generator *g)
{
    static const char *const parts[] = {"a", " ", "\"", "\\", "\n", "\x01", ",", "]", "é", "😀"};
    const char *string = "";
    for (uint64_t left = random_below(&g->seed, 6); left > 0; left--)
        string = text("%s%s", string, parts[random_below(&g->seed, COUNT_OF(parts))]);
    output_text(g->words, "x");
    for (const char *at = string; *at; at++)
        output_format(g->words, "%02x", (uint8_t)*at);
    output_text(g->words, "\n");
    return bytes_of(string);
}

static void write_random_value(struct generator *g, const char *key, unsigned levels);

static void write_random_container(struct generator *g, const char *key, unsigned levels)
{
    bool is_object = random_below(&g->seed, 2);
    json_open(&g->json, key, is_object ? '{' : '[');
    output_text(g->words, is_object ? "{\n" : "[\n");
    for (uint64_t left = random_below(&g->seed, 7); left > 0; left--) {
        if (random_below(&g->seed, 8) == 0)
            json_break(&g->json, random_below(&g->seed, 100));
        bool has_plain_key = is_object && random_below(&g->seed, 2);
        if (has_plain_key)
            output_text(g->words, "x6b\n");
        else if (is_object)
            json_key(&g->json, random_string(g));
        write_random_value(g, has_plain_key ? "k" : NULL, levels);
    }
    json_close(&g->json, is_object ? '}' : ']');
    output_text(g->words, "end\n");
}

static void write_random_value(struct generator *g, const char *key, unsigned levels)
{
    uint64_t number = random_next(&g->seed);
    number >>= random_below(&g->seed, 64);
    switch (random_below(&g->seed, levels ? 12 : 8)) {
    case 0:
        json_null(&g->json, key);
        output_text(g->words, "None\n");
        break;
    case 1:
        json_boolean(&g->json, key, number % 2);
        output_text(g->words, number % 2 ? "True\n" : "False\n");
        break;
    case 2:
        json_number(&g->json, key, number);
        output_format(g->words, "%" PRIu64 "\n", number);
        break;
    case 3:
        json_fraction(&g->json, key, (double)(number % 1000) + 0.25);
        output_format(g->words, "%" PRIu64 ".25\n", number % 1000);
        break;
    case 4:
        output_text(json_raw(&g->json, key), "-15e-1");
        output_text(g->words, "-1.5\n");
        break;
    case 5:
        json_open_string(&g->json, key);
        output_text(g->json.out, "AB");
        json_close_string(&g->json);
        output_text(g->words, "x4142\n");
        break;
    case 6:
        json_string(&g->json, key, random_string(g));
        break;
    case 7:
        json_packed_numbers(&g->json, key, (uint32_t[]){0, UINT32_MAX}, number % 2 * 2);
        output_text(g->words, number % 2 ? "[\n0\n4294967295\nend\n" : "[\nend\n");
        break;
    default:
        write_random_container(g, key, levels - 1);
    }
}

static const char print_words[] =
    "import json, sys\n"
    "def show(value):\n"
    "    if isinstance(value, (tuple, list)):\n"
    "        print('{' if isinstance(value, tuple) else '[')\n"
    "        for item in sum(value, ()) if isinstance(value, tuple) else value:\n"
    "            show(item)\n"
    "        print('end')\n"
    "    else:\n"
    "        print('x' + value.encode().hex() if isinstance(value, str) else value)\n"
    "for path in sys.argv[1:]:\n"
    "    for value in json.load(open(path, 'rb'), object_pairs_hook=tuple):\n"
    "        show(value)\n";

TEST(python_reads_back_random_documents_in_every_style)
{
    whet_error err;
    struct output out, words;
    struct generator g = {.seed = 1, .words = &words};
    CHECK_OK(output_open(&words, "words", &err));
    for (size_t i = 0; i < COUNT_OF(layouts) * COUNT_OF(layouts); i++) {
        CHECK_OK(output_open(&out, text("%02zu.json", i), &err));
        g.json = (struct json){.out = &out,
                               .style = {.objects = layouts[i / COUNT_OF(layouts)],
                                         .arrays = layouts[i % COUNT_OF(layouts)]}};
        json_open(&g.json, NULL, '[');
        for (int k = 0; k < 1000; k++)
            write_random_value(&g, NULL, 12);
        json_close(&g.json, ']');
        CHECK(g.json.depth == 0 && g.json.indent == 0);
        CHECK_OK(output_finish(&out, &err));
    }
    CHECK(strlen(finish(&words, "words")) > 100000);
    write_file("print_words.py", bytes_of(print_words));
    sh("python3 print_words.py ??.json | cmp - words");
}
