#pragma once

#include <cstddef>
#include <cstdint>

#include "recurra/types.hpp"

namespace recurra {

/// How a tensor is held inside the engine. Back ends know these three and no other.
/// Every float type is F32. Bool (0 or 1) and the types that fit are I32. UInt32, Int64 and UInt64 are I64.
enum class Element : std::uint8_t { F32, I32, I64 };

Element element_of(DataType type);
constexpr std::size_t byte_size(Element element) { return element == Element::I64 ? 8 : 4; }
bool is_float(DataType type);

/// True when the caller's bytes and the engine's are the same, so that no conversion is needed.
bool is_stored_as_is(DataType type);
/// Converts `count` elements of the caller's `type`, at any alignment, to element_of(type).
void to_elements(DataType type, const void* source, void* destination, std::size_t count);
/// The inverse of to_elements.
void from_elements(DataType type, const void* source, void* destination, std::size_t count);

}  // namespace recurra
