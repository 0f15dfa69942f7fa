#include "gpu/tuning/problem_key.hpp"

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// Numbers that describe a problem.
class Features {
 public:
  void add(const Node& node, const Graph& graph) {
    put(node.primitive.index());
    std::visit([this](const auto& primitive) { settings(primitive); }, node.primitive);
    for (const auto* values : {&node.inputs, &node.outputs}) {
      for (const Value& value : *values) {
        put(value ? value.rank() : -1);
        if (!value) continue;
        put(value.element(), graph.is_constant(value), value.view.offset % 4);
        words_.insert(words_.end(), value.shape().begin(), value.shape().end());
        words_.insert(words_.end(), value.view.strides.begin(), value.view.strides.end());
      }
    }
  }

  std::uint64_t digest() const { return digest_of(std::as_bytes(std::span(words_))).low; }

 private:
  template <class... Numbers>
  void put(Numbers... numbers) {
    (words_.push_back(static_cast<std::int64_t>(numbers)), ...);
  }

  void settings(const Expression& expression) {
    for (const Term& term : expression.terms) put(term.op);
  }
  void settings(const Map& map) { settings(map.expression); }
  void settings(const Reduce& reduce) {
    put(reduce.reduction, reduce.reduced_rank, reduce.operands);
    settings(reduce.prologue);
    settings(reduce.epilogue);
  }
  void settings(const MatMul& product) {
    put(product.batch_rank, product.row_rank, product.depth_rank, product.column_rank);
    settings(product.epilogue);
  }
  void settings(const Recurrence& stack) {
    for (const std::vector<Cell>& layer : stack.layers) {
      put(layer.size());
      for (const Cell& cell : layer) {
        put(cell.kind, cell.input_size, cell.hidden_size, cell.output_size(), cell.reverse, cell.has_norm(),
            cell.has_peepholes());
      }
    }
  }
  void settings(const auto& /*others*/) {}

  Dims words_;
};

std::string_view precision_of(const Target& target) {
  return target.options.precision == Precision::Fp16 ? "fp16" : "fp32";
}

}  // namespace

std::string problem_name(const Node& node) {
  return text("{} {}", primitive_name(node.primitive), describe_sizes(node));
}

std::string problem_key(const Node& node, const Target& target) {
  Features features;
  features.add(node, target.graph);
  std::string key = text("{}; {}; {}; {:016x}", problem_name(node), precision_of(target),
                         target.options.storage == Storage::Image ? "image" : "buffer", features.digest());
  // The best of a forced kernel is not the best of all.
  if (const auto forced = target.options.debug.text(primitive_name(node.primitive))) key += text("; only {}", *forced);
  return key;
}

std::string storage_key(const Target& target) {
  Features features;
  for (const Node& node : target.graph.nodes) features.add(node, target.graph);
  return text("storage of {} nodes; {}; {:016x}", target.graph.nodes.size(), precision_of(target), features.digest());
}

}  // namespace recurra::gpu
