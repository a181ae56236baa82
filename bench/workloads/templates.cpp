// SPDX-License-Identifier: MIT
// Work for a C++ compiler: the standard library's heavier templates, instantiated DEPTH times over.
#include <algorithm>
#include <future>
#include <map>
#include <ranges>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#ifndef DEPTH
#define DEPTH 12
#endif

template <int N> struct Key {
    int value = N;

    bool operator<(const Key &other) const
    {
        return value < other.value;
    }
};

template <int N> size_t fill(const std::string &text)
{
    std::map<Key<N>, std::vector<std::variant<Key<N>, std::string>>> table;
    table[Key<N>{}].push_back(text);
    std::vector<Key<N>> keys(text.size());
    std::sort(keys.begin(), keys.end());
    if constexpr (N > 0)
        return table.size() + fill<N - 1>(text);
    return table.size();
}

int main(int, char **argv)
{
    return std::regex_match(argv[1], std::regex(argv[0])) + static_cast<int>(fill<DEPTH>(argv[1]));
}
