#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "graph/operations/indexing.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// The row-major positions of the elements that are not zero. The host reads only how many there are, so calls with
// the same number share a plan.
Value true_positions(Builder& builder, const Value& x) {
  const std::int64_t length = x.count();
  if (length == 0) return iota(builder, 0);
  const Value flags = builder.cast(builder.reshape(x, {length}), DataType::Bool);
  const Value so_far = builder.accumulate(Reduction::Sum, builder.cast(flags, DataType::Int32));
  const std::int64_t count = builder.read_integers(select(so_far, 0, length - 1))[0];
  // The zeros are written to place 0, which is then dropped.
  const Value places = where(builder, flags, so_far, 0);
  return slice(
      scatter_elements(builder, filled(builder, DataType::Int64, {length + 1}, 0), places, iota(builder, length), 0), 0,
      1, count);
}

Value lower_non_zero(Call& call) {
  Builder& builder = call.builder;
  const Dims shape = call.input(0).shape();
  Value positions = true_positions(builder, call.input(0));
  if (shape.empty()) return filled(builder, DataType::Int64, {0, positions.count()}, 0);
  std::vector<Value> coordinates(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    coordinates[axis] = binary(builder, ScalarOp::Remainder, positions, static_cast<double>(shape[axis]));
    positions = divide(builder, positions, static_cast<double>(shape[axis]));
  }
  coordinates[0] = positions;
  return stack(builder, coordinates, 0);
}

// Input 0 and the axis to work along. Without one, the input is flattened.
std::pair<Value, int> along_given_axis(const Call& call) {
  const Value& x = call.input(0);
  if (call.has("axis")) return {x, normalize_axis(call.integer("axis"), x.rank())};
  return {call.builder.reshape(x, {x.count()}), 0};
}

Value lower_compress(Call& call) {
  const auto [x, axis] = along_given_axis(call);
  const Value& condition = call.input_of_rank(1, 1);
  const Value used = slice(condition, 0, 0, std::min(condition.count(), x.shape()[axis]));
  return take(call.builder, x, true_positions(call.builder, used), axis);
}

// Integers that compare as the elements do. All NaNs are equal, and come last.
Dims read_sort_keys(Builder& builder, const Value& x) {
  if (!is_float(x.type)) {
    Dims keys = builder.read_integers(x);
    if (x.type != DataType::UInt64) return keys;
    for (std::int64_t& key : keys) key ^= std::numeric_limits<std::int64_t>::min();
    return keys;
  }
  Dims keys;
  for (const float value : builder.read_floats(x)) {
    const std::int64_t size = std::bit_cast<std::int32_t>(std::fabs(value));
    keys.push_back(std::isnan(value) ? std::numeric_limits<std::int64_t>::max() : (value < 0 ? -size : size));
  }
  return keys;
}

// The places along axis 0 that hold equal slices, a group for each distinct slice, in the slices' order.
std::vector<Dims> equal_slices(Builder& builder, const Value& x) {
  const std::int64_t length = bounded(x.shape()[0], "an axis");
  const Dims keys = read_sort_keys(builder, x);
  const std::int64_t width = length == 0 ? 0 : x.count() / length;
  const auto comes_before = [&](std::int64_t a, std::int64_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * width, width),
                                                std::span(keys).subspan(b * width, width));
  };
  Dims places(length);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, comes_before);
  std::vector<Dims> groups;
  for (const std::int64_t place : places) {
    if (groups.empty() || comes_before(groups.back()[0], place)) groups.emplace_back();
    groups.back().push_back(place);
  }
  return groups;
}

Items lower_unique(Call& call) {
  Builder& builder = call.builder;
  const auto [x, axis] = along_given_axis(call);
  std::vector<Dims> groups = equal_slices(builder, move_axis(x, axis, 0));
  if (!call.flag("sorted", true)) std::ranges::sort(groups);
  Dims firsts;
  Dims counts;
  Dims inverse(x.shape()[axis]);
  for (const Dims& group : groups) {
    for (const std::int64_t place : group) inverse[place] = std::ssize(firsts);
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  const Value first_places = builder.integers(firsts);
  return {take(builder, x, first_places, axis), first_places, builder.integers(inverse), builder.integers(counts)};
}

constexpr Operator kOperators[] = {
    {"Compress", {2}, "axis", lower_compress},
    {"NonZero", {1}, "", lower_non_zero},
    {"Unique", {1, 1, 4}, "axis sorted", lower_unique},
};

}  // namespace

Operators data_dependent_operators() { return kOperators; }

}  // namespace recurra::onnx
