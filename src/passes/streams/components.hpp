#pragma once

#include <vector>

namespace recurra::streams {

/// The strongly connected components of the vertices that `roots` reach, each sorted. A component comes after all
/// that it has an edge to.
std::vector<std::vector<int>> find_components(const std::vector<std::vector<int>>& edges,
                                              const std::vector<int>& roots);

}  // namespace recurra::streams
