#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/onnx/file/wire.hpp"
#include "import/onnx/program.hpp"

namespace recurra::onnx {

struct Scope;

/// An attribute, and the scope in which the names of a graph in it are read.
struct ScopedAttribute {
  const recurra_wire_Attribute* attribute = nullptr;
  const Scope* scope = nullptr;
};
using ScopedAttributes = std::map<std::string_view, ScopedAttribute>;

/// What holds throughout the model's graph, or throughout one call of a function.
struct Context {
  std::map<std::string_view, std::int64_t> opsets;  ///< By domain.
  ScopedAttributes arguments;
  std::string name_prefix;
  const recurra_wire_Function* function = nullptr;
  const Context* caller = nullptr;

  void import_opsets(std::span<const recurra_wire_Opset* const> imports);
};

/// The names of one graph or function body.
struct Scope {
  const Context* context = nullptr;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, Slot> slots;

  /// Fails if this scope has the name already.
  void define(std::string_view name, Slot slot);
  /// Looks outward. The empty name gives kNoSlot, and an unknown one fails.
  Slot find(std::string_view name) const;
  /// A node's attributes, with references replaced by the caller's. One that the caller left out is left out.
  ScopedAttributes attributes_of(const recurra_wire_Node* node) const;
};

/// The standard domain has two spellings. This gives the empty one.
std::string_view canonical_domain(upb_StringView domain);

}  // namespace recurra::onnx
