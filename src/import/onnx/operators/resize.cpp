#include "graph/operations/resize.hpp"

#include <algorithm>
#include <cmath>

#include "graph/operations/tables.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// The host works out a coordinate for each element of a resized axis.
constexpr double kLongestAxis = 1 << 26;

struct ResizedAxis {
  std::int64_t axis = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
  float scale = 1;
  float start = 0;  // The region of interest.
  float end = 1;
};

// Upsample and the first Resize have one rule for coordinates, and take their scales in another place.
bool is_old_form(const Call& call) { return call.opset() < 11; }

std::string_view coordinate_rule(const Call& call) {
  return call.word("coordinate_transformation_mode", is_old_form(call) ? "asymmetric" : "half_pixel");
}

std::vector<float> read_floats(const Call& call, int index) {
  return call.item(index).empty() ? std::vector<float>() : call.builder.read_floats(call.input(index));
}

std::int64_t checked_length(double length) {
  if (!(length >= 0 && length <= kLongestAxis))
    fail("expected a length in [0, {}] after resizing, got {}", kLongestAxis, length);
  return static_cast<std::int64_t>(length);
}

void keep_aspect_ratio(std::string_view policy, std::vector<ResizedAxis>& axes) {
  if (policy == "stretch" || axes.empty()) return;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  for (ResizedAxis& axis : axes) {
    axis.scale = policy == "not_larger" ? least.scale : most.scale;
    axis.to = checked_length(std::round(axis.scale * static_cast<float>(axis.from)));
  }
}

std::vector<ResizedAxis> read_axes(const Call& call) {
  const Value& x = call.input(0);
  const Dims named = distinct_axes(call.integers("axes", all_axes(x.rank())), x.rank());
  const std::vector<float> scales =
      call.has("scales") ? call.numbers("scales") : read_floats(call, is_old_form(call) ? 1 : 2);
  const Dims sizes = call.item(3).empty() ? Dims() : call.read_integers(3);
  if ((sizes.empty() ? scales.size() : sizes.size()) != named.size()) {
    fail("expected {} scales or sizes, got {} scales and {} sizes", named.size(), scales.size(), sizes.size());
  }
  const std::vector<float> region =
      coordinate_rule(call) == "tf_crop_and_resize" ? read_floats(call, 1) : std::vector<float>();
  if (!region.empty() && region.size() != 2 * named.size())
    fail("expected {} values in roi, got {}", 2 * named.size(), region.size());

  std::vector<ResizedAxis> axes;
  for (std::size_t k = 0; k < named.size(); ++k) {
    ResizedAxis axis{.axis = named[k], .from = x.shape()[named[k]]};
    const auto from = static_cast<float>(axis.from);
    axis.to = checked_length(sizes.empty() ? std::floor(from * scales[k]) : static_cast<double>(sizes[k]));
    axis.scale = sizes.empty() ? scales[k] : (axis.from == 0 ? 1 : static_cast<float>(axis.to) / from);
    if (axis.from == 0 && axis.to != 0) fail("the empty axis {} cannot grow", axis.axis);
    if (!region.empty()) {
      axis.start = region[k];
      axis.end = region[named.size() + k];
    }
    axes.push_back(axis);
  }
  if (!sizes.empty()) keep_aspect_ratio(call.word("keep_aspect_ratio_policy", "stretch"), axes);
  return axes;
}

// In fp32, as in ONNX Runtime, so that ties fall on the same side.
float source_coordinate(std::string_view rule, const ResizedAxis& axis, float place) {
  const auto from = static_cast<float>(axis.from);
  const auto to = static_cast<float>(axis.to);
  if (rule == "asymmetric") return place / axis.scale;
  if (rule == "tf_half_pixel_for_nn") return (place + 0.5F) / axis.scale;
  if (rule == "align_corners") return axis.to == 1 ? 0 : place * (from - 1) / (to - 1);
  if (rule == "tf_crop_and_resize") {
    if (axis.to == 1) return 0.5F * (axis.start + axis.end) * (from - 1);
    return axis.start * (from - 1) + place * (axis.end - axis.start) * (from - 1) / (to - 1);
  }
  if (rule == "pytorch_half_pixel" && axis.to == 1) return 0;
  const float offset = rule == "half_pixel_symmetric" ? from / 2 * (1 - to / (axis.scale * from)) : 0;
  return offset + (place + 0.5F) / axis.scale - 0.5F;
}

Dims nearest_positions(const Call& call, const ResizedAxis& axis, const std::vector<double>& coordinates) {
  const std::string_view old_rule = axis.scale < 1 ? "ceil" : "floor";
  const std::string_view rule = call.word("nearest_mode", is_old_form(call) ? old_rule : "round_prefer_floor");
  Dims positions;
  for (const double coordinate : coordinates) {
    double position = std::ceil(coordinate - 0.5);
    if (rule == "round_prefer_ceil") position = std::floor(coordinate + 0.5);
    if (rule == "floor") position = std::floor(coordinate);
    if (rule == "ceil") position = std::ceil(coordinate);
    positions.push_back(std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, axis.from - 1));
  }
  return positions;
}

Value lower_resize(Call& call) {
  Builder& builder = call.builder;
  const std::string_view mode = call.word("mode", "nearest");
  const std::string_view rule = coordinate_rule(call);
  const DataType type = call.input(0).type;
  Value x = mode == "nearest" || is_float(type) ? call.input(0) : builder.cast(call.input(0), DataType::Float32);
  Value is_inside;
  for (const ResizedAxis& axis : read_axes(call)) {
    if (axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
    std::vector<double> coordinates;
    coordinates.reserve(table_size({axis.to}));
    Dims inside;
    for (std::int64_t place = 0; place < axis.to; ++place) {
      const double coordinate = source_coordinate(rule, axis, static_cast<float>(place));
      inside.push_back(
          rule != "tf_crop_and_resize" || (coordinate >= 0 && coordinate <= static_cast<double>(axis.from - 1)) ? 1
                                                                                                                : 0);
      coordinates.push_back(inside.back() != 0 ? coordinate : 0);
    }
    if (mode == "nearest") {
      x = resize_nearest(builder, x, axis.axis, nearest_positions(call, axis, coordinates));
    } else {
      x = interpolate(builder, x, axis.axis, coordinates,
                      {.cubic = mode == "cubic",
                       .cubic_coefficient = call.number("cubic_coeff_a", -0.75F),
                       .stretch = call.flag("antialias") ? std::max(1.0, 1.0 / axis.scale) : 1,
                       .exclude_outside = call.flag("exclude_outside")});
    }
    if (std::ranges::count(inside, 0) == 0) continue;
    const Value flags = along_axis(builder, builder.integers(inside, DataType::Bool), axis.axis, x.rank());
    is_inside = is_inside ? builder.apply(ScalarOp::BitAnd, is_inside, flags) : flags;
  }
  if (is_inside) x = where(builder, is_inside, x, call.number("extrapolation_value", 0));
  return builder.cast(x, type);
}

constexpr Operator kOperators[] = {
    {"Resize",
     {1, 4},
     "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"
     "tf_half_pixel_for_nn|tf_crop_and_resize keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil",
     lower_resize},
    {"Upsample", {1, 2}, "mode=nearest|linear scales", lower_resize},
};

}  // namespace

Operators resize_operators() { return kOperators; }

}  // namespace recurra::onnx
