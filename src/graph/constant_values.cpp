#include "graph/constant_values.hpp"

#include <bit>

#include "graph/layout.hpp"

namespace recurra {

std::int64_t bits_at(const Constant& constant, std::int64_t element) {
  if (constant.element() == Element::F32) return std::bit_cast<std::uint32_t>(constant.float_at(element));
  return constant.element() == Element::I32 ? constant.as<std::int32_t>()[element]
                                            : constant.as<std::int64_t>()[element];
}

double number_at(const Constant& constant, std::int64_t element) {
  return constant.element() == Element::F32 ? constant.float_at(element)
                                            : static_cast<double>(bits_at(constant, element));
}

std::optional<std::int64_t> scalar_bits(const Graph& graph, const Value& value) {
  if (!graph.is_constant(value) || value.count() == 0) return std::nullopt;
  const Extent range = extent(value.view);
  if (range.lowest != range.highest) return std::nullopt;
  return bits_at(*graph.tensor(value).constant, range.lowest);
}

bool is_filled_with(const Graph& graph, const Value& value, double number) {
  if (!graph.is_constant(value)) return false;
  if (value.count() == 0) return true;
  const Constant& constant = *graph.tensor(value).constant;
  bool filled = number_at(constant, value.view.offset) == number;
  if (filled) {
    for_each_element(without_broadcast(value.view),
                     [&](std::int64_t element) { filled = filled && number_at(constant, element) == number; });
  }
  return filled;
}

}  // namespace recurra
