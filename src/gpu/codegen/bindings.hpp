#pragma once

#include <string>
#include <vector>

#include "gpu/codegen/operands.hpp"

namespace recurra::gpu {

/// Which tensors are images. Those past its end are not.
using ImageFlags = std::vector<bool>;
inline bool is_image(const ImageFlags& images, TensorId tensor) {
  return static_cast<std::size_t>(tensor) < images.size() && images[tensor];
}

constexpr std::int64_t kMailboxBytes = 32;

/// One buffer or image of a kernel. It says nothing of where the tensor lies, so a kernel serves any arena.
struct Binding {
  std::string name;
  TensorId tensor = kNoTensor;  ///< None for the mailbox.
  ByteRange range;
  Access access = Access::Read;
  bool is_image = false;
  bool is_raw = false;

  bool written() const { return access != Access::Read; }
  BindingKind kind() const;
  /// Where an element of the tensor lies in the binding.
  std::int64_t position_of(std::int64_t offset, Element element) const {
    return offset - range.begin / static_cast<std::int64_t>(byte_size(element));
  }
};

/// Accessors of one tensor share a binding. The mailbox comes last.
std::vector<Binding> bindings_of(const Launch& launch, const std::vector<Tensor>& tensors, const ImageFlags& images,
                                 const Capabilities& device);

/// An image's rows have 2^this texels, unless it has only one row.
int image_row_shift(const Capabilities& device);
/// Width and height of the image that holds a tensor.
std::array<std::int64_t, 2> image_size(const Tensor& tensor, const Capabilities& device);

}  // namespace recurra::gpu
