#pragma once

#include <cstdint>
#include <optional>

#include "graph/graph.hpp"

// Looking at the elements of constant values.

namespace recurra {

/// An integer itself, or a float's 32 bits, as in a Literal term.
std::int64_t bits_at(const Constant& constant, std::int64_t element);
double number_at(const Constant& constant, std::int64_t element);

/// The bits of a non-empty constant value that is one element, broadcast or not.
std::optional<std::int64_t> scalar_bits(const Graph& graph, const Value& value);
/// Whether the value is constant, and every element equals `number`.
bool is_filled_with(const Graph& graph, const Value& value, double number);

}  // namespace recurra
