#include <algorithm>
#include <memory>
#include <numeric>

#include "gpu/codegen/operands.hpp"
#include "gpu/matmul/product.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

/// A MatMul node's operands, with its weights, if it has any, on the right.
struct OrientedProduct {
  Loader a;
  Loader b;
  Storer c;
  Product product;
};

// Swaps the second and third groups of axes.
void swap_groups(Value& value, const IndexRanks& ranks) {
  Dims order(value.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + ranks[0], order.begin() + ranks[0] + ranks[1], order.end());
  value = transpose(value, order);
}

Loader transposed(Loader loader) {
  swap_groups(loader.value, loader.indices);
  std::swap(loader.indices[1], loader.indices[2]);
  return loader;
}

View index_view(const Loader& loader, int index) { return index_axes(loader.value.view, loader.indices, index); }

// Packing a broadcast or a window view would multiply its size.
bool can_pack(const Value& value, const Graph& graph) {
  return graph.is_constant(value) && value.count() > 0 && value.count() <= graph.tensor(value).count;
}

OrientedProduct orient(const Node& node, const Target& target) {
  const auto& [batch, rows, depth, columns, epilogue] = std::get<MatMul>(node.primitive);
  OrientedProduct oriented = {
      {"a", node.inputs[0], {batch, rows, depth}},
      {"b", node.inputs[1], {batch, depth, columns}},
      {"c", node.outputs[0], {batch, rows, columns}, epilogue, {node.inputs.begin() + 2, node.inputs.end()}}};
  auto& [a, b, c, product] = oriented;
  if (!can_pack(b.value, target.graph) && can_pack(a.value, target.graph)) {
    std::swap(a, b);
    a = transposed(a);
    b = transposed(b);
    b.name = std::string("b");
    swap_groups(c.value, c.indices);
    for (Value& operand : c.epilogue_operands) swap_groups(operand, c.indices);
    std::swap(c.indices[1], c.indices[2]);
  }
  product = {index_view(a, 0).count(),
             index_view(a, 1).count(),
             index_view(a, 2).count(),
             index_view(b, 2).count(),
             target.options.precision == Precision::Fp16 ? Operands::Half : Operands::Exact,
             can_pack(b.value, target.graph)};
  return oriented;
}

// Each element's distance from the first, in row-major order.
Dims distances(const View& view) {
  Dims result = {0};
  for (int axis = 0; axis < view.rank(); ++axis) {
    Dims longer;
    longer.reserve(result.size() * view.shape[axis]);
    for (const std::int64_t start : result) {
      for (std::int64_t i = 0; i < view.shape[axis]; ++i) longer.push_back(start + i * view.strides[axis]);
    }
    result = std::move(longer);
  }
  return result;
}

WeightColumns columns_of(const Loader& b, const Graph& graph) {
  const Weights weights = {graph.tensor(b.value).constant, b.value.view};
  return {weights.digest(),
          [weights, batches = distances(index_view(b, 0)), depths = distances(index_view(b, 1)),
           columns = distances(index_view(b, 2))](std::int64_t batch, std::int64_t column, float* values) {
            const float* first = weights.constant->as<float>() + weights.view.offset + batches[batch] + columns[column];
            for (const std::int64_t distance : depths) *values++ = first[distance];
          }};
}

void emit(const OrientedProduct& oriented, const Tiling& tiling, const Target& target, Schedule& schedule) {
  const auto& [a, b, c, product] = oriented;
  Launch launch;
  add_plain_values(launch, a);
  add_plain_sums(launch, product, c);
  if (product.has_weights) {
    add_weights(launch, product, tiling, columns_of(b, target.graph), schedule);
  } else {
    launch.loaders.push_back(b);
  }
  add_product_kernel(launch, product, tiling, target.device);
  schedule.launch(std::move(launch));
}

std::string why_no_matrices(const Product& product, const Target& target) {
  if (!target.device.matrix) return "the device has no matrix units";
  if (product.operands == Operands::Exact) return "matrix units would round fp32 operands";
  if (!target.may_use_matrix_units) return "an operand was beyond the range of fp16";
  return product.has_weights ? "no tiling fits the device" : "neither operand is a constant";
}

}  // namespace

std::vector<Candidate> matmul_candidates(const Node& node, const Target& target) {
  const auto oriented = std::make_shared<const OrientedProduct>(orient(node, target));
  std::vector<Candidate> candidates;
  for (const Tiling& tiling : product_tilings(oriented->product, target)) {
    Candidate candidate = {std::string(kernel_name(tiling.kernel)), tiling.parameters()};
    candidate.estimate_us = tiling.estimate_us;
    candidate.emit = [oriented, tiling, &target](Schedule& schedule) { emit(*oriented, tiling, target, schedule); };
    candidates.push_back(std::move(candidate));
  }
  if (std::ranges::find(candidates, kernel_name(ProductKernel::Matrix), &Candidate::kernel) == candidates.end()) {
    candidates.push_back(
        {std::string(kernel_name(ProductKernel::Matrix)), {}, why_no_matrices(oriented->product, target)});
  }
  return candidates;
}

}  // namespace recurra::gpu
