#include "gpu/codegen/bindings.hpp"

#include <algorithm>
#include <bit>

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

Binding raw_binding(const RawBuffer& buffer, ByteRange range) {
  const Value& value = buffer.value;
  const std::int64_t start = value.view.offset * static_cast<std::int64_t>(byte_size(value.element()));
  if (!value.view.is_contiguous() || (value.count() > 0 && range.begin != start)) {
    fail("a kernel's raw buffer '{}' must be contiguous and aligned for binding, but starts at byte {} with strides {}",
         buffer.name, start, to_string(value.view.strides));
  }
  return {buffer.name, value.tensor, range, buffer.access, false, true};
}

}  // namespace

BindingKind Binding::kind() const {
  if (is_image) return written() ? BindingKind::WriteImage : BindingKind::ReadImage;
  return written() ? BindingKind::WriteBuffer : BindingKind::ReadBuffer;
}

std::vector<Binding> bindings_of(const Launch& launch, const std::vector<Tensor>& tensors, const ImageFlags& images,
                                 const Capabilities& device) {
  std::vector<Binding> bindings;
  const std::int64_t limit = binding_limit(device);
  for (const Operand& operand : operands_of(launch, tensors)) {
    const Value& value = *operand.value;
    const bool image = is_image(images, value.tensor);
    const ByteRange range = image ? ByteRange{0, padded_bytes(tensors[value.tensor].bytes())}
                                  : range_to_bind(value.view, value.element(), device);
    if (range.size() > limit) {
      fail("an operand of shape {} spans {} bytes, but this device binds at most {} at once", to_string(value.shape()),
           range.size(), limit);
    }
    if (operand.raw != nullptr) {
      bindings.push_back(raw_binding(*operand.raw, range));
      continue;
    }
    auto found = std::ranges::find_if(bindings, [&](const Binding& binding) {
      return binding.tensor == value.tensor && !binding.is_raw && joined(binding.range, range).size() <= limit;
    });
    if (found == bindings.end()) {
      found = bindings.insert(found, {text("tensor{}", bindings.size()), value.tensor, range, Access::Read, image});
    }
    found->range = joined(found->range, range);
    if (operand.written) found->access = Access::Write;
  }
  if (launch.reports_failures)
    bindings.push_back({"mailbox", kNoTensor, {0, kMailboxBytes}, Access::Exchange, false, true});
  return bindings;
}

int image_row_shift(const Capabilities& device) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(std::clamp(device.max_image_size[0], 1, 2048)))) - 1;
}

std::array<std::int64_t, 2> image_size(const Tensor& tensor, const Capabilities& device) {
  const std::int64_t texels = padded_bytes(tensor.bytes()) / kVectorBytes;
  const std::int64_t width = std::min(texels, std::int64_t{1} << image_row_shift(device));
  return {width, ceil_div(texels, width)};
}

}  // namespace recurra::gpu
