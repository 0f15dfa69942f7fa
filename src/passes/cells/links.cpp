#include "passes/cells/links.hpp"

#include "graph/copies.hpp"
#include "graph/layout.hpp"

namespace recurra::cells {

Links::Links(const Graph& graph)
    : graph_(graph), writers_(graph.tensors.size(), -1), readers_(writers_.size()), hints_(writers_.size()) {
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    for (const Value& input : graph.nodes[position].inputs) {
      if (!input || graph.is_constant(input)) continue;
      std::vector<int>& readers = readers_[input.tensor];
      if (readers.empty() || readers.back() != position) readers.push_back(position);
    }
    for (const Value& output : graph.nodes[position].outputs) {
      if (output) writers_[output.tensor] = position;
    }
  }
}

bool Links::has_one_use(const Value& value) const {
  return graph_.tensor(value).role == Role::Temporary && readers(value).size() == 1;
}

bool Links::is_whole(const Value& value) const {
  return value.count() == graph_.tensor(value).count &&
         same_strides(value.view, laid_out(value.shape(), memory_order(value.view)));
}

Value Links::origin(Value value) const {
  while (const Node* copy = written_by<Copy>(value)) {
    std::optional<Value> source = source_in(*copy, value, hints_[value.tensor]);
    if (!source) break;
    value = std::move(*source);
  }
  return value;
}

}  // namespace recurra::cells
