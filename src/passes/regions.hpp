#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace recurra {

/// Whether two values are the same elements in the same shape, or both absent.
bool same_elements(const Value& a, const Value& b);

/// Whether the value addresses each element of its tensor exactly once, in any order.
bool covers_tensor(const Graph& graph, const Value& value);

/// rebase() for values: `reader`, which lies in `written`, as the matching elements of `source`.
std::optional<Value> redirect(const Value& reader, const Value& written, const Value& source);

}  // namespace recurra
