#include <optional>

#include "cpu/platform/processor.hpp"
#include "cpu/steps/strips.hpp"
#include "graph/views.hpp"

namespace recurra::cpu {
namespace {

constexpr int kNobody = -1;
constexpr int kSeveral = -2;

/// For each tensor, the position of the node that has it once among these values.
std::vector<int> sole_users(const Graph& graph, std::vector<Value> Node::*values) {
  std::vector<int> users(graph.tensors.size(), kNobody);
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    for (const Value& value : graph.nodes[position].*values) {
      if (value) users[value.tensor] = users[value.tensor] == kNobody ? position : kSeveral;
    }
  }
  return users;
}

/// The longest stride among the first `rank` axes that have several positions.
std::optional<int> outermost_axis(const View& view, int rank) {
  std::optional<int> best;
  for (int axis = 0; axis < rank; ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] > (best ? view.strides[*best] : 0)) best = axis;
  }
  return best;
}

std::int64_t strip_positions(const MatMul& product, const Value& written, const StripPair& pair) {
  // Enough rows to pay for reading the weights again.
  constexpr std::int64_t kLeastRows = 192;
  const std::int64_t columns = element_count(std::span(written.shape()).last(product.column_rank));
  const std::int64_t floats = std::max(private_cache_bytes() / 4 / std::int64_t{sizeof(float)}, kLeastRows * columns);
  // An even number suits paired windows.
  return round_up(ceil_div(floats, pair.row_step * written.view.strides[pair.product_axis]), 2);
}

std::optional<StripPair> pair_of(const Graph& graph, int first, int second, const StepOptions& options) {
  const Node& writer = graph.nodes[first];
  const Node& reader = graph.nodes[second];
  const auto& product = std::get<MatMul>(writer.primitive);
  const Value& written = writer.outputs[0];
  const auto read = std::ranges::find(reader.inputs, written.tensor, &Value::tensor);
  const auto* reduce = std::get_if<Reduce>(&reader.primitive);
  const auto may_change = [&](const Value& input) { return graph.tensor(input).role == Role::Persistent; };
  if (reduce == nullptr || read - reader.inputs.begin() >= reduce->operands || read->count() == 0 ||
      std::ranges::any_of(writer.inputs, may_change)) {
    return {};
  }
  const std::optional<int> rows = outermost_axis(written.view, written.rank());
  const std::optional<int> kept = outermost_axis(read->view, reader.outputs[0].rank());
  if (!rows || !kept || *rows < product.batch_rank || *rows >= product.batch_rank + product.row_rank) return {};

  const std::int64_t slab = written.view.strides[*rows];
  const Extent row = extent(select(written, *rows, 0).view);
  const Extent window = extent(select(*read, *kept, 0).view);
  if (row.lowest != 0 || row.highest >= slab || read->view.strides[*kept] % slab != 0) return {};
  StripPair pair = {first, second, *rows, *kept, window.lowest / slab, read->view.strides[*kept] / slab};
  pair.window_rows = window.highest / slab - pair.first_row + 1;
  // Windows that overlap would have their rows computed twice.
  if (pair.window_rows > pair.row_step) return {};
  if (options.always_split) {
    pair.positions = 2;
    return pair;
  }
  pair.positions = strip_positions(product, written, pair);
  const bool shares_well = read->shape()[*kept] >= 4 * pair.positions * options.threads;
  return shares_well ? std::optional(pair) : std::nullopt;
}

}  // namespace

std::vector<StripPair> find_strip_pairs(const Graph& graph, const StepOptions& options) {
  const std::vector<int> readers = sole_users(graph, &Node::inputs);
  const std::vector<int> writers = sole_users(graph, &Node::outputs);
  std::vector<StripPair> pairs;
  std::vector<bool> taken(graph.nodes.size());
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (!std::holds_alternative<MatMul>(node.primitive) || graph.tensor(node.outputs[0]).role != Role::Temporary) {
      continue;
    }
    const int reader = readers[node.outputs[0].tensor];
    if (reader < 0 || taken[reader] || writers[node.outputs[0].tensor] != position) continue;
    if (const std::optional<StripPair> pair = pair_of(graph, position, reader, options)) {
      pairs.push_back(*pair);
      taken[reader] = true;
    }
  }
  return pairs;
}

}  // namespace recurra::cpu
