#include "recurra/arrays.hpp"

#include <limits>

#include "cpu/parallel_copy.hpp"
#include "graph/text.hpp"
#include "graph/view.hpp"
#include "runtime/array_memory.hpp"

namespace recurra {

Shape::Shape(std::span<const std::int64_t> sizes) {
  for (const std::int64_t size : sizes) push_back(size);
}

void Shape::push_back(std::int64_t size) {
  if (rank_ == kMaxRank) fail("an input or output may have at most {} axes", kMaxRank);
  if (size < 0) fail("expected a size of 0 or more for axis {}, got {}", rank_, size);
  sizes_[rank_++] = size;
}

std::size_t Shape::count() const { return element_count(*this); }

Array::Array(DataType type, const Shape& shape) : type_(type), shape_(shape), count_(shape.count()) {
  if (count_ > std::numeric_limits<std::ptrdiff_t>::max() / byte_size(type)) {
    fail("out of memory: an array of shape {} is too large", to_string(shape));
  }
  memory_ = allocate_array_memory(bytes());
}

Array::Array(DataType type, const Shape& shape, const void* data) : Array(type, shape) {
  if (count_ > 0) cpu::parallel_copy(memory_.get(), data, bytes());
}

void Array::expect_type(DataType type) const {
  if (type != type_) fail("the array holds {}, not {}", type_name(type_), type_name(type));
}

}  // namespace recurra
