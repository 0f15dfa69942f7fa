#include "graph/operations/products.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// Grids run from -1 to 1: over the centres of the corner elements with align_corners, else over their outer edges.

// [batch, places..., coordinates], with the last spatial axis first among the coordinates.
Value lower_affine_grid(Call& call) {
  Builder& builder = call.builder;
  const Value& theta = call.input_of_rank(0, 3);
  const Dims size = call.read_integers(1);
  if (size.size() != 4 && size.size() != 5) fail("expected 4 or 5 sizes, got {}", to_string(size));
  const Dims places(size.begin() + 2, size.end());
  const auto rank = static_cast<int>(places.size());
  expect_shape(theta, {size[0], rank, rank + 1}, "theta");
  std::vector<Value> coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const auto length = static_cast<double>(places[axis]);
    const bool aligned = call.flag("align_corners");
    const double step = aligned ? (length > 1 ? 2 / (length - 1) : 0) : 2 / length;
    const Value line = add(builder, multiply(builder, iota(builder, places[axis], DataType::Float32), step),
                           aligned ? -1 : step / 2 - 1);
    coordinates.push_back(broadcast_to(along_axis(builder, line, axis, rank), places));
  }
  coordinates.push_back(filled(builder, DataType::Float32, places, 1));
  const Value points = builder.reshape(stack(builder, coordinates, -1), {element_count(places), rank + 1});
  const Value moved = matmul(builder, points, move_axis(builder.cast(theta, DataType::Float32), 1, 2));
  return builder.cast(split_axis(moved, 1, places), theta.type);
}

// One neighbour along one axis: where it is, and its share of the result.
struct Tap {
  Value index;
  Value weight;
};

Value reflected(Builder& builder, const Value& x, double low, double high) {
  if (high <= low) return filled(builder, x.type, x.shape(), 0);
  const double width = high - low;
  const Value phase = floor_modulo(builder, subtract(builder, x, low), builder.scalar(x.type, 2 * width));
  return subtract(builder, high, builder.apply(ScalarOp::Abs, subtract(builder, phase, width)));
}

// Keys' kernel with a = -0.75.
Value cubic_weight(Builder& builder, const Value& distance, bool is_near) {
  const auto step = [&](const Value& sum, double term) { return multiply(builder, add(builder, sum, term), distance); };
  if (is_near) return add(builder, step(step(multiply(builder, distance, 1.25), -2.25), 0), 1);
  return add(builder, step(step(multiply(builder, distance, -0.75), 3.75), -6), 3);
}

std::vector<Tap> taps_along(const Call& call, const Value& normalized, std::int64_t size) {
  Builder& builder = call.builder;
  const std::string_view mode = call.word("mode", "linear");
  const std::string_view padding = call.word("padding_mode", "zeros");
  const auto last = static_cast<double>(size - 1);
  const double margin = call.flag("align_corners") ? 0 : 0.5;
  const Value place = subtract(builder, multiply(builder, add(builder, normalized, 1), last / 2 + margin), margin);
  const Value base = builder.apply(mode == "nearest" ? ScalarOp::RoundEven : ScalarOp::Floor, place);
  const int reach = mode.ends_with("cubic") ? 2 : 1;

  std::vector<Tap> taps;
  for (int offset = 1 - reach; offset <= (mode == "nearest" ? 0 : reach); ++offset) {
    Value index = add(builder, base, offset);
    const Value distance = builder.apply(ScalarOp::Abs, subtract(builder, place, index));
    Value weight = builder.scalar(DataType::Float32, 1);
    if (mode.ends_with("linear")) weight = subtract(builder, 1, distance);
    if (mode.ends_with("cubic")) weight = cubic_weight(builder, distance, offset == 0 || offset == 1);
    if (padding == "reflection") index = reflected(builder, index, -margin, last + margin);
    const Value inside = clip(builder, index, 0, last);
    if (padding == "zeros") weight = where(builder, equal(builder, inside, index), weight, 0);
    taps.push_back({builder.cast(inside, DataType::Int32), weight});
  }
  return taps;
}

// The weighted sum over every choice of a tap for the axes that `chosen` has no index for yet.
Value sum_over_taps(Builder& builder, const Value& data, const std::vector<std::vector<Tap>>& taps,
                    std::vector<Value> chosen) {
  if (chosen.size() == taps.size()) return builder.gather(data, chosen);
  Value sum;
  const std::vector<Tap>& choices = taps[chosen.size()];
  chosen.emplace_back();
  for (const Tap& tap : choices) {
    chosen.back() = tap.index;
    const Value term = multiply(builder, sum_over_taps(builder, data, taps, chosen), tap.weight);
    sum = sum ? add(builder, sum, term) : term;
  }
  return sum;
}

Value lower_grid_sample(Call& call) {
  constexpr int kMostSpatialAxes = 3;
  Builder& builder = call.builder;
  const Value& x = call.input_of_least_rank(0, 3);
  const int rank = x.rank() - 2;
  if (rank > kMostSpatialAxes) fail("GridSample is not supported with more than {} spatial axes", kMostSpatialAxes);
  const Value grid = unsqueeze(builder.cast(call.input_of_rank(1, x.rank()), DataType::Float32), 1);
  if (grid.shape().back() != rank) fail("expected {} coordinates for each place, got {}", rank, grid.shape().back());
  Value data = builder.cast(x, DataType::Float32);
  std::vector<std::vector<Tap>> taps;
  for (int axis = 0; axis < rank; ++axis) {
    taps.push_back(taps_along(call, select(grid, -1, rank - 1 - axis), x.shape()[2 + axis]));
    data = unsqueeze(data, 2);
  }
  return builder.cast(sum_over_taps(builder, data, taps, {}), x.type);
}

constexpr Operator kOperators[] = {
    {"AffineGrid", {2}, "align_corners", lower_affine_grid},
    {"GridSample",
     {2},
     "align_corners mode=nearest|linear|bilinear|cubic|bicubic padding_mode=zeros|border|reflection",
     lower_grid_sample},
};

}  // namespace

Operators sampling_operators() { return kOperators; }

}  // namespace recurra::onnx
