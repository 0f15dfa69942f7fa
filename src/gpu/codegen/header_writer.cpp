#include "gpu/codegen/header_writer.hpp"

#include <algorithm>
#include <bit>

namespace recurra::gpu {

// Granlund and Montgomery's round-up method. The multiplier's 33rd bit is the index that divide_index adds.
Divisor divisor_of(std::int64_t value) {
  const auto divisor = static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, std::int64_t{1} << 31));
  const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  return {static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1), shift};
}

std::string_view type_of(Element element) {
  if (element == Element::F32) return "float";
  return element == Element::I32 ? "int" : "uint2";
}

std::string HeaderWriter::argument(std::int64_t word) {
  words.push_back(static_cast<std::uint32_t>(word));
  return text("ARGUMENT({})", words.size() - 1);
}

std::string HeaderWriter::times_stride(std::string_view factor, std::int64_t stride) {
  if (stride == 0) return "0u";
  return stride == 1 ? std::string(factor) : text("{} * {}", factor, argument(stride));
}

void HeaderWriter::add_offsets(std::string_view index, std::span<const View> views,
                               std::span<const std::string> variables) {
  if (views.empty() || views[0].rank() == 0) return;
  const auto step_along = [&](int axis, std::string_view coordinate) {
    for (std::size_t k = 0; k < views.size(); ++k) {
      const std::int64_t stride = views[k].strides[axis];
      if (stride != 0) line("    {} += {};", variables[k], times_stride(coordinate, stride));
    }
  };
  line("  {{\n    uint rest = {}, outer, coordinate;", index);
  for (int axis = views[0].rank() - 1; axis > 0; --axis) {
    const std::int64_t size = views[0].shape[axis];
    const Divisor divisor = divisor_of(size);
    const std::string multiplier = argument(divisor.multiplier);
    line("    outer = divide_index(rest, {}, {});", multiplier, argument(divisor.shift));
    line("    coordinate = rest - outer * {};\n    rest = outer;", argument(size));
    step_along(axis, "coordinate");
  }
  step_along(0, "rest");
  line("  }}");
}

const Binding& HeaderWriter::binding(const Value& value) const {
  const ByteRange range = range_to_bind(value.view, value.element(), device_);
  const Binding* found = nullptr;
  for (const Binding& binding : bindings_) {
    const bool covers = binding.tensor == value.tensor && !binding.is_raw && binding.range.begin <= range.begin &&
                        range.end <= binding.range.end;
    if (covers && (found == nullptr || binding.written())) found = &binding;
  }
  if (found == nullptr) fail("a kernel's operand of shape {} lies outside its tensor", to_string(value.shape()));
  return *found;
}

std::string HeaderWriter::origin(const Value& value) {
  const Binding& bound = binding(value);
  origins.push_back({value, words.size(), static_cast<std::size_t>(&bound - bindings_.data())});
  return argument(bound.position_of(value.view.offset, value.element()));
}

std::string HeaderWriter::load(const Value& value, std::string_view offset, int width) const {
  const Binding& from = binding(value);
  if (from.is_image) return text("read_image{}({}, {})", width == 4 ? "4" : "", from.name, offset);
  if (width == 4) return text("as_float4(read_word4({}, ({}) >> 2))", from.name, offset);
  if (value.element() == Element::I64) return text("read_word2({}, {})", from.name, offset);
  return text("{}(read_word({}, {}))", value.element() == Element::F32 ? "as_float" : "TO_INT", from.name, offset);
}

std::string HeaderWriter::store(const Value& value, std::string_view offset, std::string_view element,
                                int width) const {
  const Binding& to = binding(value);
  if (to.is_image) return text("write_image4({}, {}, {})", to.name, offset, element);
  if (width == 4) return text("write_word4({}, ({}) >> 2, as_uint4({}))", to.name, offset, element);
  if (value.element() == Element::I64) return text("write_word2({}, {}, {})", to.name, offset, element);
  const std::string_view to_word = value.element() == Element::F32 ? "as_uint" : "TO_UINT";
  return text("write_word({}, {}, {}({}))", to.name, offset, to_word, element);
}

}  // namespace recurra::gpu
