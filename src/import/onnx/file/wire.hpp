#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "onnx.upb.h"

// C++ spellings for the parser's C interface.

namespace recurra::onnx {

inline std::string_view view_of(upb_StringView string) { return {string.data, string.size}; }

/// A repeated field: `list_of(recurra_wire_Node_inputs, node)`.
template <class Message, class Element>
std::span<const Element> list_of(const Element* (*field)(const Message*, std::size_t*), const Message* message) {
  std::size_t size = 0;
  const Element* elements = field(message, &size);
  return {elements, size};
}

}  // namespace recurra::onnx
