#include "graph/dims.hpp"

namespace recurra {

void Dims::grow(std::size_t count) {
  const std::size_t capacity = std::max(count, 2 * size_);
  auto* values = new value_type[capacity];
  std::copy_n(data_, size_, values);
  release();
  data_ = values;
  local_[0] = static_cast<value_type>(capacity);
}

Dims::iterator Dims::insert(const_iterator place, std::size_t count, value_type value) {
  const std::ptrdiff_t index = place - data_;
  reserve(size_ + count);
  value_type* gap = data_ + index;
  std::copy_backward(gap, end(), end() + count);
  std::fill_n(gap, count, value);
  size_ += count;
  return gap;
}

Dims::iterator Dims::erase(const_iterator first, const_iterator last) {
  value_type* gap = data_ + (first - data_);
  size_ = std::copy(gap + (last - first), end(), gap) - data_;
  return gap;
}

}  // namespace recurra
