#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "gpu/codegen/bindings.hpp"
#include "gpu/device/device.hpp"

namespace recurra::gpu {

/// Where a tensor lies: in a buffer from an offset on, or in an image.
struct Location {
  std::shared_ptr<Buffer> buffer;
  std::int64_t offset = 0;
  std::shared_ptr<Image> image;

  BufferRange range(ByteRange bytes) const { return {buffer.get(), offset + bytes.begin, bytes.size()}; }
  std::variant<BufferRange, Image*> bind(const Binding& binding) const {
    if (binding.is_image) return image.get();
    return range(binding.range);
  }
};

inline std::shared_ptr<Image> allocate_image_for(const Tensor& tensor, Device& device) {
  const auto [width, height] = image_size(tensor, device.capabilities());
  return device.allocate_image(static_cast<int>(width), static_cast<int>(height));
}

/// Runs commands once, and returns when they have finished.
inline void run_once(std::span<const Command> commands, Device& device) {
  const std::unique_ptr<Recording> recording = device.record(commands);
  recording->submit();
  recording->wait();
}

}  // namespace recurra::gpu
