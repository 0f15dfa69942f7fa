#include "graph/prune.hpp"
#include "passes/passes.hpp"

namespace recurra {

Graph find_recurrences(Graph graph, TraceHost& /*host*/) { return prune(std::move(graph)); }

}  // namespace recurra
