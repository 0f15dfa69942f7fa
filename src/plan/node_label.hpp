#pragma once

#include <string>

#include "graph/graph.hpp"

namespace recurra {

/// How a back end's errors name a node: "gather 'embedding'".
std::string node_label(const Node& node);

}  // namespace recurra
