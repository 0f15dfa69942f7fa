#include "passes/regions.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "graph/layout.hpp"

namespace recurra {

bool same_elements(const Value& a, const Value& b) {
  return a.tensor == b.tensor && a.view.offset == b.view.offset && a.shape() == b.shape() &&
         same_strides(a.view, b.view);
}

bool covers_tensor(const Graph& graph, const Value& value) {
  if (value.count() != graph.tensor(value).count) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape()[axis] > 1) axes.emplace_back(std::abs(value.view.strides[axis]), value.shape()[axis]);
  }
  std::sort(axes.begin(), axes.end());
  std::int64_t covered = 1;
  for (const auto& [stride, size] : axes) {
    if (stride != covered) return false;
    covered *= size;
  }
  return true;
}

std::optional<Value> redirect(const Value& reader, const Value& written, const Value& source) {
  if (reader.count() == 0 || written.count() == 0) return std::nullopt;
  if (reader.view == written.view) return source;
  std::optional<View> view = rebase(reader.view, written.view, source.view);
  if (!view) return std::nullopt;
  return Value{source.tensor, source.type, std::move(*view)};
}

}  // namespace recurra
