#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/common/model.hpp"
#include "recurra/arrays.hpp"
#include "runtime/argument.hpp"

namespace recurra {

enum class SlotKind : std::uint8_t { Required, Overridable, Constant, Variable };

/// One of the values that Model::trace takes.
struct Slot {
  TensorInfo info;
  SlotKind kind = SlotKind::Required;
  Array fixed;           ///< A constant as it was given.
  ConstantPtr constant;  ///< The same, as elements.
};

/// A model's inputs and outputs, with the session's constants. It checks what callers pass. Immutable.
/// Its checks allocate nothing unless they fail.
class Signature {
 public:
  Signature(const Model& model, const std::map<std::string, Array>& constants);
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;

  /// The inputs, the overridable inputs, then the variables.
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<TensorInfo>& required_inputs() const { return required_; }

  /// These fail on an unknown name, and list the known ones. Variables have no name to callers.
  std::size_t slot_index(std::string_view name) const;
  std::size_t output_index(std::string_view name) const;

  /// Checks a feed's type and shape against the slot's. A constant may be fed its own value, which is then absent.
  CallArgument check(std::size_t slot, const Feed& feed) const;
  /// Checks a whole call. `arguments` has an absent entry for each slot. Those of the variables stay absent.
  void check(std::span<const Feed> feeds, std::span<CallArgument> arguments) const;

 private:
  const Model& model_;
  std::vector<Slot> slots_;
  std::vector<TensorInfo> required_;
  std::unordered_map<std::string_view, std::size_t> slot_indices_;
  std::unordered_map<std::string_view, std::size_t> output_indices_;
};

/// Fails unless `buffer` fits an output of this type and shape.
void check_buffer(const OutputBuffer& buffer, DataType type, const Shape& shape);

/// `"a", "b"`, or `none`.
std::string quoted_names(std::span<const TensorInfo> tensors);

}  // namespace recurra
