#include "passes/streams/components.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>

namespace recurra::streams {

// Tarjan's algorithm, with a stack of its own because graphs can be very deep.
std::vector<std::vector<int>> find_components(const std::vector<std::vector<int>>& edges,
                                              const std::vector<int>& roots) {
  constexpr int kUnseen = -1;
  constexpr int kDone = std::numeric_limits<int>::max();
  struct Visit {
    int vertex;
    int depth;  // In `open`.
    std::size_t next_edge;
  };
  std::vector<std::vector<int>> components;
  std::vector<int> lowest(edges.size(), kUnseen);
  std::vector<int> open;
  std::vector<Visit> path;
  const auto enter = [&](int vertex) {
    lowest[vertex] = static_cast<int>(open.size());
    path.push_back({vertex, lowest[vertex], 0});
    open.push_back(vertex);
  };
  for (const int root : roots) {
    if (lowest[root] == kUnseen) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_edge < edges[visit.vertex].size()) {
        const int target = edges[visit.vertex][visit.next_edge];
        if (lowest[target] == kUnseen) {
          enter(target);
        } else {
          lowest[visit.vertex] = std::min(lowest[visit.vertex], lowest[target]);
          ++visit.next_edge;
        }
        continue;
      }
      if (lowest[visit.vertex] == visit.depth) {
        std::vector<int>& component = components.emplace_back(open.begin() + visit.depth, open.end());
        open.resize(visit.depth);
        std::ranges::sort(component);
        for (const int vertex : component) lowest[vertex] = kDone;
      }
      path.pop_back();
    }
  }
  return components;
}

}  // namespace recurra::streams
