// SPDX-License-Identifier: MIT
// Generates, prints, parses, queries and patches JSON documents. Usage: json SEED ROUNDS
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

static uint64_t state;
static uint32_t checksum;

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return static_cast<unsigned>(state >> 33) % limit;
}

static void mix(size_t value)
{
    checksum = checksum * 31 + static_cast<uint32_t>(value);
}

static std::string word()
{
    static const char *const ODD[] = {"\n", "\"", "/", "\u00e9", "\u20ac", "\U0001d11e"};
    std::string text;
    for (unsigned length = 2 + below(1 + below(20)); length; length--)
        text += static_cast<char>('a' + below(1 + below(26)));
    return below(8) ? text : text + ODD[below(6)];
}

static json value(unsigned depth)
{
    json made;
    switch (below(depth ? 9 : 5)) {
    case 0:
        return below(3) ? json(below(2) == 1) : made;
    case 1:
        return static_cast<int>(below(200000)) - 50000;
    case 2: {
        double numerator = below(1000000);
        return numerator / (1 + below(1000));
    }
    case 3:
    case 4:
        return word();
    case 5:
    case 6:
        for (unsigned count = below(7); count; count--)
            made.push_back(value(depth - 1));
        return made;
    default:
        for (unsigned count = below(6); count; count--)
            made[word()] = value(depth - 1);
        return made;
    }
}

static json generate()
{
    json rows;
    for (unsigned id = 0; id < 40; id++)
        rows.push_back(
            {{"id", id}, {"name", word()}, {"score", below(100000) / 97.0}, {"details", value(3)}});
    return rows;
}

static void query(json rows)
{
    std::sort(rows.begin(), rows.end(),
              [](const json &a, const json &b) { return a.at("score") < b.at("score"); });
    std::map<std::string, double> totals;
    for (const json &row : rows)
        totals[row.at("name").get<std::string>().substr(0, 2)] += row.value("score", 0.0);
    mix(json(totals).dump().size());
    const json leaves = rows.flatten();
    for (const auto &leaf : leaves.items())
        if (leaf.value().is_number())
            mix(rows.at(json::json_pointer(leaf.key())).get<int>());
}

static bool patch(const json &rows)
{
    json changed = rows;
    for (json &row : changed)
        if (below(3) == 0)
            row.merge_patch({{"name", nullptr}, {"details", value(2)}, {word(), value(1)}});
    const json difference = json::diff(rows, changed);
    mix(difference.size());
    return rows.patch(difference) == changed;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::fputs("usage: json SEED ROUNDS\n", stderr);
        return 2;
    }
    state = std::strtoull(argv[1], nullptr, 10);
    for (long round = std::strtol(argv[2], nullptr, 10); round > 0; round--) {
        const json made = generate();
        const std::string text = made.dump(round % 2 ? 2 : -1, ' ', round % 3 == 0);
        const json rows = json::parse(text);
        mix(text.size());
        query(rows);
        if (!patch(rows) || json::from_cbor(json::to_cbor(rows)) != made) {
            std::fputs("json: a document came back changed\n", stderr);
            return 1;
        }
    }
    std::printf("%08x\n", checksum);
}
