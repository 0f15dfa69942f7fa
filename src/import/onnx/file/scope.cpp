#include "import/onnx/file/scope.hpp"

#include "graph/text.hpp"

namespace recurra::onnx {

std::string_view canonical_domain(upb_StringView domain) {
  return view_of(domain) == "ai.onnx" ? std::string_view() : view_of(domain);
}

void Context::import_opsets(std::span<const recurra_wire_Opset* const> imports) {
  for (const recurra_wire_Opset* opset : imports) {
    opsets[canonical_domain(recurra_wire_Opset_domain(opset))] = recurra_wire_Opset_version(opset);
  }
}

void Scope::define(std::string_view name, Slot slot) {
  if (!slots.emplace(name, slot).second) fail("the name {:?} is defined twice", name);
}

Slot Scope::find(std::string_view name) const {
  if (name.empty()) return kNoSlot;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->slots.find(name); found != scope->slots.end()) return found->second;
  }
  fail("{:?} is no input, initializer or output of a node", name);
}

ScopedAttributes Scope::attributes_of(const recurra_wire_Node* node) const {
  ScopedAttributes attributes;
  for (const recurra_wire_Attribute* attribute : list_of(recurra_wire_Node_attributes, node)) {
    const std::string_view name = view_of(recurra_wire_Attribute_name(attribute));
    const std::string_view reference = view_of(recurra_wire_Attribute_reference(attribute));
    if (reference.empty()) {
      attributes[name] = {attribute, this};
    } else if (const auto argument = context->arguments.find(reference); argument != context->arguments.end()) {
      attributes[name] = argument->second;
    }
  }
  return attributes;
}

}  // namespace recurra::onnx
