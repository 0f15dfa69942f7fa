#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>

namespace recurra {

/// Sizes, strides or axes: a std::vector of integers that holds a few of them without the heap. Every view has two,
/// so their allocations would be half the time of tracing.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = value_type*;
  using const_iterator = const value_type*;

  Dims() = default;
  explicit Dims(std::size_t count, value_type value = 0) { resize(count, value); }
  template <std::forward_iterator Iterator>
  Dims(Iterator first, Iterator last) {  // NOLINT(performance-unnecessary-value-param): as the standard has it.
    reserve(std::distance(first, last));
    for (; first != last; ++first) data_[size_++] = *first;
  }
  Dims(std::initializer_list<value_type> values) : Dims(values.begin(), values.end()) {}
  Dims(const Dims& other) { copy_from(other); }
  Dims(Dims&& other) noexcept { take_from(other); }
  ~Dims() { release(); }

  Dims& operator=(const Dims& other) {
    if (this != &other) *this = Dims(other);
    return *this;
  }
  Dims& operator=(Dims&& other) noexcept {
    if (this != &other) {
      release();
      take_from(other);
    }
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  value_type* data() { return data_; }
  const value_type* data() const { return data_; }
  iterator begin() { return data_; }
  const_iterator begin() const { return data_; }
  iterator end() { return data_ + size_; }
  const_iterator end() const { return data_ + size_; }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  value_type& operator[](std::size_t index) { return data_[index]; }
  const value_type& operator[](std::size_t index) const { return data_[index]; }
  value_type& front() { return data_[0]; }
  const value_type& front() const { return data_[0]; }
  value_type& back() { return data_[size_ - 1]; }
  const value_type& back() const { return data_[size_ - 1]; }

  void reserve(std::size_t count) {
    if (count > (is_local() ? kLocalCount : static_cast<std::size_t>(local_[0]))) grow(count);
  }
  void resize(std::size_t count, value_type value = 0) {
    reserve(count);
    while (size_ < count) data_[size_++] = value;
    size_ = count;
  }
  void clear() { size_ = 0; }
  void push_back(value_type value) { resize(size_ + 1, value); }
  void pop_back() { --size_; }

  iterator insert(const_iterator place, std::size_t count, value_type value);
  iterator insert(const_iterator place, value_type value) { return insert(place, 1, value); }
  /// The range lies in another container.
  template <std::forward_iterator Iterator>
  iterator insert(const_iterator place, Iterator first, Iterator last) {
    value_type* gap = insert(place, std::distance(first, last), 0);
    std::copy(first, last, gap);
    return gap;
  }
  iterator insert(const_iterator place, std::initializer_list<value_type> values) {
    return insert(place, values.begin(), values.end());
  }
  iterator erase(const_iterator first, const_iterator last);
  iterator erase(const_iterator place) { return erase(place, place + 1); }

  bool operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end(), [](auto a, auto b) { return a == b; });
  }
  auto operator<=>(const Dims& other) const {
    return std::lexicographical_compare_three_way(begin(), end(), other.begin(), other.end());
  }

 private:
  static constexpr std::size_t kLocalCount = 4;

  bool is_local() const { return data_ == local_; }
  void grow(std::size_t count);
  void release() {
    if (!is_local()) delete[] data_;
  }
  void copy_from(const Dims& other) {
    if (other.is_local()) {
      std::memcpy(local_, other.local_, sizeof(local_));
      size_ = other.size_;
    } else {
      insert(end(), other.begin(), other.end());
    }
  }
  void take_from(Dims& other) {
    std::memcpy(local_, other.local_, sizeof(local_));
    data_ = other.is_local() ? local_ : other.data_;
    size_ = other.size_;
    other.data_ = other.local_;
    other.size_ = 0;
  }

  value_type local_[kLocalCount] = {};  ///< While the values are on the heap, the first is the capacity there.
  value_type* data_ = local_;
  std::size_t size_ = 0;
};

}  // namespace recurra
