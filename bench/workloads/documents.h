// SPDX-License-Identifier: MIT
// The main loop of the C++ drivers that parse a file of documents with form feeds between them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

inline uint32_t checksum;

inline void mix(uint64_t value)
{
    checksum = checksum * 31 + static_cast<uint32_t>(value);
}

inline void require(bool condition, const char *problem)
{
    if (!condition) {
        std::fprintf(stderr, "%s\n", problem);
        std::exit(1);
    }
}

inline int process_documents(int argc, char **argv, void (*process)(const std::string &, size_t))
{
    require(argc == 3, "expected a file and a number of rounds");
    std::ifstream file(argv[1]);
    require(file.is_open(), "cannot open the file");
    std::vector<std::string> documents;
    for (std::string text; std::getline(file, text, '\f');)
        documents.push_back(text);
    for (long round = std::strtol(argv[2], nullptr, 10); round > 0; round--)
        for (size_t serial = 0; serial < documents.size(); serial++)
            process(documents[serial], serial);
    std::printf("%08x\n", checksum);
    return 0;
}
