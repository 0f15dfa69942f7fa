#include <algorithm>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/indexing.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

// Replaces the one size of -1, if there is one, by `rest(the others)`.
template <class Rest>
Dims with_open_size(Dims sizes, Rest rest) {
  const auto open = std::ranges::find(sizes, -1);
  if (open == sizes.end()) return sizes;
  Dims others(sizes.begin(), open);
  others.insert(others.end(), open + 1, sizes.end());
  *open = rest(others);
  return sizes;
}

void lower_reshape(Operation& op) {
  const Value x = op.input(0);
  const bool as_input = op.has(1) && op.input(1).rank() == 1;
  Dims shape = as_input ? op.integers(1) : dims_of(op.options<file::Reshape>().shape());
  // Old converters wrote a scalar's shape so.
  if (!as_input && shape == Dims{0}) shape.clear();
  const auto rest = [&](const Dims& others) {
    if (const std::int64_t count = element_count(others); count > 0) return x.count() / count;
    // An empty tensor's zeros are left out on both sides.
    const auto count_without_zeros = [](Dims sizes) {
      std::ranges::replace(sizes, 0, 1);
      return element_count(sizes);
    };
    return count_without_zeros(x.shape()) / count_without_zeros(others);
  };
  op.give(op.builder.reshape(x, with_open_size(shape, rest)));
}

void squeeze(Operation& op) {
  const Value x = op.input(0);
  Dims axes = dims_of(op.options<file::Squeeze>().axes());
  for (std::int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    if (axes.empty() ? size != 1 : std::ranges::count(axes, axis) == 0) shape.push_back(size);
  }
  op.give(op.builder.reshape(x, shape));
}

void concatenate(Operation& op) {
  const auto& options = op.options<file::Concatenation>();
  std::vector<Value> parts = op.inputs();
  // Scalars count as vectors of one.
  for (Value& part : parts) part = part.rank() == 0 ? unsqueeze(part, 0) : part;
  op.give(op.builder.concat(parts, options.axis()), options.activation());
}

void unpack(Operation& op) {
  const Value x = op.input(0);
  const int axis = normalize_axis(op.options<file::Unpack>().axis(), x.rank());
  if (x.shape()[axis] != op.output_count())
    fail("axis {} of {} cannot give {} outputs", axis, to_string(x.shape()), op.output_count());
  for (int k = 0; k < op.output_count(); ++k) op.give(select(x, axis, k));
}

void give_parts(Operation& op, const Value& x, int axis, const Dims& sizes) {
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    op.give(slice(x, axis, start, size));
    start += size;
  }
  if (start != x.shape()[axis])
    fail("parts of {} do not add up to axis {} of {}", to_string(sizes), axis, to_string(x.shape()));
}

void split_evenly(Operation& op) {
  const Value x = op.input(1);
  const int axis = normalize_axis(op.integer(0), x.rank());
  give_parts(op, x, axis, Dims(op.output_count(), x.shape()[axis] / std::max(op.output_count(), 1)));
}

void split_by_sizes(Operation& op) {
  const Value x = op.input(0);
  const int axis = normalize_axis(op.integer(2), x.rank());
  const auto rest = [&](const Dims& others) {
    std::int64_t left = x.shape()[axis];
    for (const std::int64_t size : others) left -= std::clamp<std::int64_t>(size, 0, left);
    return left;
  };
  give_parts(op, x, axis, with_open_size(op.integers(1, op.output_count()), rest));
}

// Reads an input of [axes, 2] as the amounts before and after, for the axes from `first` of a tensor of `rank`.
std::pair<Dims, Dims> margins(const Operation& op, int input, int first, std::int64_t axes, int rank) {
  if (first + axes > rank) fail("{} blocks do not fit a tensor of {} axes", axes, rank);
  const Dims pairs = op.integers(input, 2 * axes);
  if (std::ranges::any_of(pairs, [](std::int64_t amount) { return amount < 0; }))
    fail("margins {} must not be negative", to_string(pairs));
  Dims before(rank);
  Dims after(rank);
  for (std::int64_t k = 0; k < axes; ++k) {
    before[first + k] = pairs[2 * k];
    after[first + k] = pairs[2 * k + 1];
  }
  return {before, after};
}

void pad_with(Operation& op, PadMode mode) {
  const Value x = op.input(0);
  const auto [before, after] = margins(op, 1, 0, x.rank(), x.rank());
  op.give(pad(op.builder, x, before, after, mode, op.has(2) ? op.builder.reshape(op.input(2), {}) : Value()));
}

void pad_constant(Operation& op) { pad_with(op, PadMode::Constant); }
void pad_mirror(Operation& op) {
  pad_with(op, op.options<file::MirrorPad>().symmetric() != 0 ? PadMode::Symmetric : PadMode::Reflect);
}

void lower_space_to_batch(Operation& op) {
  const Value x = op.input(0);
  const Dims blocks = op.integers(1);
  const auto [before, after] = margins(op, 2, 1, std::ssize(blocks), x.rank());
  op.give(space_to_batch(op.builder, pad(op.builder, x, before, after, PadMode::Constant), blocks));
}

void lower_batch_to_space(Operation& op) {
  const Dims blocks = op.integers(1);
  const Value x = batch_to_space(op.builder, op.input(0), blocks);
  auto [before, after] = margins(op, 2, 1, std::ssize(blocks), x.rank());
  for (Dims* crops : {&before, &after}) std::ranges::transform(*crops, crops->begin(), std::negate());
  op.give(pad(op.builder, x, before, after, PadMode::Constant));
}

void reverse_axes(Operation& op) {
  Value x = op.input(0);
  for (const std::int64_t axis : op.integers(1)) x = reverse(x, axis);
  op.give(x);
}

void reverse_rows(Operation& op) {
  const auto& options = op.options<file::ReverseSequence>();
  op.give(reverse_sequence(op.builder, op.input(0), op.input(1), options.batch_axis(), options.time_axis()));
}

void matrix_diagonal(Operation& op) {
  const Value entries = op.input(0);
  const std::int64_t size = entries.shape()[normalize_axis(-1, entries.rank())];
  op.give(with_diagonal(op.builder, filled(op.builder, entries.type, {size, size}, 0), entries));
}

}  // namespace

Value with_diagonal(Builder& builder, const Value& matrices, const Value& entries) {
  const std::int64_t rows = matrices.shape()[normalize_axis(-2, matrices.rank())];
  const std::int64_t columns = matrices.shape().back();
  const Value on_diagonal = equal(builder, unsqueeze(iota(builder, rows), 1), iota(builder, columns));
  // The entries run along the shorter side.
  return where(builder, on_diagonal, unsqueeze(entries, rows <= columns ? -1 : -2), matrices);
}

Lowerings arrangement_lowerings() {
  using enum Complex;
  return {
      {"BATCH_TO_SPACE_ND", lower_batch_to_space},
      {"BROADCAST_ARGS",
       [](Operation& op) { op.give(op.builder.integers(broadcast_shapes(op.integers(0), op.integers(1)))); }},
      {"BROADCAST_TO", [](Operation& op) { op.give(broadcast_to(op.input(0), op.integers(1))); }, EachPart},
      {"CONCATENATION", concatenate, EachPart},
      {"DEPTH_TO_SPACE",
       [](Operation& op) {
         op.give(depth_to_space(op.builder, op.input(0, 4), op.options<file::DepthToSpace>().block()));
       }},
      {"EXPAND_DIMS", [](Operation& op) { op.give(unsqueeze(op.input(0), op.integer(1))); }, EachPart},
      {"FILL", [](Operation& op) { op.give(broadcast_to(op.builder.reshape(op.input(1), {}), op.integers(0))); }},
      {"MATRIX_DIAG", matrix_diagonal},
      {"MATRIX_SET_DIAG", [](Operation& op) { op.give(with_diagonal(op.builder, op.input(0), op.input(1))); }},
      {"MIRROR_PAD", pad_mirror},
      {"PACK", [](Operation& op) { op.give(stack(op.builder, op.inputs(), op.options<file::Pack>().axis())); },
       EachPart},
      {"PAD", pad_constant, EachPart},
      {"PADV2", pad_constant},
      {"RANGE", [](Operation& op) { op.give(range(op.builder, op.input(0), op.input(1), op.input(2))); }},
      {"RANK", [](Operation& op) { op.give(op.builder.scalar(DataType::Int32, op.input(0).rank())); }, EachPart},
      {"RESHAPE", lower_reshape, EachPart},
      {"REVERSE_SEQUENCE", reverse_rows},
      {"REVERSE_V2", reverse_axes, EachPart},
      {"SHAPE", [](Operation& op) { op.give(op.builder.integers(op.input(0).shape(), op.output_tensor().type())); },
       EachPart},
      {"SPACE_TO_BATCH_ND", lower_space_to_batch},
      {"SPACE_TO_DEPTH",
       [](Operation& op) {
         op.give(space_to_depth(op.builder, op.input(0, 4), op.options<file::SpaceToDepth>().block()));
       }},
      {"SPLIT", split_evenly, EachPart},
      {"SPLIT_V", split_by_sizes, EachPart},
      {"SQUEEZE", squeeze, EachPart},
      {"TILE", [](Operation& op) { op.give(tile(op.builder, op.input(0), op.integers(1))); }, EachPart},
      {"TRANSPOSE", [](Operation& op) { op.give(transpose(op.input(0), op.integers(1))); }, EachPart},
      {"UNPACK", unpack, EachPart},
      {"ZEROS_LIKE", [](Operation& op) { op.give(filled(op.builder, op.input(0).type, op.input(0).shape(), 0)); }},
  };
}

}  // namespace recurra::tflite
