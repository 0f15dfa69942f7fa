#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/codegen/launch.hpp"
#include "gpu/device/device.hpp"

namespace recurra::gpu {

/// Every tensor is padded to whole vectors, and starts on one.
constexpr std::int64_t padded_bytes(std::int64_t bytes) { return round_up(bytes > 0 ? bytes : 1, kVectorBytes); }

struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

inline ByteRange joined(ByteRange a, ByteRange b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

std::int64_t binding_alignment(const Capabilities& device);
/// The device's limit, or less where offsets would not fit 31 bits.
std::int64_t binding_limit(const Capabilities& device);
/// The part of its tensor that a kernel must bind to reach a view.
ByteRange range_to_bind(const View& view, Element element, const Capabilities& device);
/// Whether that part is within binding_limit(). An absent value fits.
bool fits_binding(const Value& value, const Capabilities& device);

/// The axes that one index runs over.
View index_axes(const View& view, const IndexRanks& indices, int index);
/// Whether each four of `index`, from a multiple of 4, are one aligned vector of floats.
bool moves_in_fours(const Value& value, const IndexRanks& indices, int index);
/// The same for the operand of a Formula, whose last vector may reach into its tensor's padding.
bool moves_in_fours(const Value& value, const IndexRanks& indices, int index, const Tensor& tensor);

/// One use of a tensor by a launch.
struct Operand {
  const Value* value = nullptr;
  bool written = false;
  bool suits_images = false;  ///< It is read through an accessor, or written in whole texels.
  const RawBuffer* raw = nullptr;

  /// For the owner of a launch that is not const.
  Value& changeable() const { return const_cast<Value&>(*value); }
};

/// Without the absent ones.
std::vector<Operand> operands_of(const Launch& launch, const std::vector<Tensor>& tensors);

}  // namespace recurra::gpu
