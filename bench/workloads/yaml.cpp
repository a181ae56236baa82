// SPDX-License-Identifier: MIT
// Loads, walks and emits YAML documents. Usage: yaml FILE ROUNDS
#include <yaml-cpp/yaml.h>

#include "documents.h"

static void walk(const YAML::Node &node)
{
    mix(node.Type());
    if (node.IsScalar()) {
        mix(node.Scalar().size());
    } else if (node.IsSequence()) {
        for (const YAML::Node &item : node)
            walk(item);
    } else if (node.IsMap()) {
        if (const YAML::Node enabled = node["enabled"])
            mix(enabled.as<bool>(false));
        for (const auto &pair : node) {
            mix(pair.first.Scalar()[0]);
            walk(pair.second);
        }
    }
}

static void process(const std::string &text, size_t serial)
{
    YAML::Node document = YAML::Load(text);
    walk(document);
    if (serial % 2) {
        document["history"].push_back(YAML::Clone(document["defaults"]));
        YAML::Emitter emitter;
        emitter << document;
        require(emitter.good(), "cannot emit a document");
        mix(emitter.size());
    }
}

int main(int argc, char **argv)
{
    return process_documents(argc, argv, process);
}
