#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/codegen/bindings.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {

/// With these, the dialect's divide_index divides by a number that is known only at run time.
struct Divisor {
  std::uint32_t multiplier = 0;
  std::uint32_t shift = 0;
};
Divisor divisor_of(std::int64_t value);

/// The dialect's type for an element.
std::string_view type_of(Element element);

/// An argument that says where an operand starts in its binding.
struct Origin {
  Value value;
  std::size_t argument = 0;
  std::size_t binding = 0;
  std::size_t operand = 0;  ///< Among operands_of() the launch. The generator sets it.
};

/// Collects a kernel's generated declarations, and the words that they read at run time.
/// No size, stride or offset goes into the text, so that other sizes give the same kernel.
class HeaderWriter {
 public:
  HeaderWriter(const std::vector<Binding>& bindings, const std::vector<Tensor>& tensors, const Capabilities& device)
      : bindings_(bindings), tensors_(tensors), device_(device) {}

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    code += format_arguments(pattern.get(), fmt::make_format_args(arguments...));
    code += '\n';
  }

  /// Adds a run-time word, which wraps, and returns the code that reads it.
  std::string argument(std::int64_t word);
  /// Code for `factor` times a stride. Only zero and one are compiled in.
  std::string times_stride(std::string_view factor, std::int64_t stride);
  /// Adds to each variable the offset of element `index` in its view. The views have been coalesced together.
  void add_offsets(std::string_view index, std::span<const View> views, std::span<const std::string> variables);

  /// Code for the offset of a value's first element in its binding.
  std::string origin(const Value& value);
  /// Code that moves one element, or with `width` 4 an aligned vector, at an offset in the value's binding.
  std::string load(const Value& value, std::string_view offset, int width = 1) const;
  std::string store(const Value& value, std::string_view offset, std::string_view element, int width = 1) const;

  const Binding& binding(const Value& value) const;
  bool is_image(const Value& value) const { return binding(value).is_image; }
  const Tensor& tensor(const Value& value) const { return tensors_[value.tensor]; }

  std::string code;
  std::vector<std::uint32_t> words;
  std::vector<Origin> origins;

 private:
  const std::vector<Binding>& bindings_;
  const std::vector<Tensor>& tensors_;
  const Capabilities& device_;
};

}  // namespace recurra::gpu
