#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "recurra/error.hpp"
#include "recurra/export.h"
#include "recurra/types.hpp"

// Arrays as they cross the interface: dense, row-major, in the machine's byte order, at any alignment.

namespace recurra {

template <class T>
requires std::is_arithmetic_v<T>
constexpr DataType data_type_of() {
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return DataType::Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DataType::Float32 : DataType::Float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? DataType::Int8 : DataType::UInt8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? DataType::Int16 : DataType::UInt16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? DataType::Int32 : DataType::UInt32;
  return std::is_signed_v<T> ? DataType::Int64 : DataType::UInt64;
}

/// A parameter that takes a braced list, a vector, an array or a span, and copies nothing.
template <class T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;
  List() = default;
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

/// The sizes of an array's axes, held without allocating. The default is a scalar's.
class RECURRA_API Shape {
 public:
  static constexpr std::size_t kMaxRank = 12;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  /// From a std::vector or the like.
  template <class Sizes>
  requires std::is_same_v<typename Sizes::value_type, std::int64_t> Shape(const Sizes& sizes)
      : Shape(std::span<const std::int64_t>(sizes)) {}
  /// Fails on a negative size or too many axes.
  Shape(std::span<const std::int64_t> sizes);

  void push_back(std::int64_t size);
  std::size_t size() const { return rank_; }
  const std::int64_t* data() const { return sizes_.data(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + rank_; }
  std::int64_t operator[](std::size_t axis) const { return sizes_[axis]; }
  /// The number of elements.
  std::size_t count() const;
  bool operator==(const Shape& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  std::array<std::int64_t, kMaxRank> sizes_ = {};
  std::size_t rank_ = 0;
};

/// An array that owns its memory. Copies share it.
class RECURRA_API Array {
 public:
  Array() = default;
  /// The elements are not initialised.
  Array(DataType type, const Shape& shape);
  /// Copies `data`.
  Array(DataType type, const Shape& shape, const void* data);
  /// A scalar: a bool, an int64 from a whole number, or a float32.
  template <class T>
  requires std::is_arithmetic_v<T> Array(T value) {
    using Number = std::conditional_t<std::is_integral_v<T>, std::int64_t, float>;
    const auto stored = static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, Number>>(value);
    *this = Array(data_type_of<decltype(stored)>(), {}, &stored);
  }

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::size_t count() const { return count_; }
  std::size_t bytes() const { return count_ * byte_size(type_); }
  void* data() const { return memory_.get(); }
  /// Keeps data() alive.
  const std::shared_ptr<void>& memory() const { return memory_; }
  /// Fails unless T is the array's type.
  template <class T>
  std::span<T> values() const {
    expect_type(data_type_of<T>());
    return {static_cast<T*>(data()), count_};
  }

 private:
  void expect_type(DataType type) const;

  DataType type_ = DataType::Float32;
  Shape shape_ = {0};
  std::size_t count_ = 0;
  std::shared_ptr<void> memory_;
};

/// A value for the named input, in the caller's memory.
///
/// Without a shape it has the declared one, where one open size takes up the elements and any others are 1. That is
/// the only open size, or else the only one not named "batch...", or else the last axis.
struct Feed {
  std::string_view name;
  DataType type;
  const void* data;
  std::size_t count;
  std::optional<Shape> shape;

  Feed(std::string_view name, DataType type, const void* data, std::size_t count, const std::optional<Shape>& shape)
      : name(name), type(type), data(data), count(count), shape(shape) {}
  template <class T, std::size_t Extent>
  Feed(std::string_view name, std::span<T, Extent> values)
      : Feed(name, data_type_of<T>(), values.data(), values.size(), std::nullopt) {}
  template <class T, std::size_t Extent>
  Feed(std::string_view name, std::span<T, Extent> values, const Shape& shape)
      : Feed(name, data_type_of<T>(), values.data(), values.size(), shape) {}
  Feed(std::string_view name, const Array& array)
      : Feed(name, array.type(), array.data(), array.count(), array.shape()) {}
};

/// The caller's memory for the named output. It must have the output's type and number of elements.
struct OutputBuffer {
  std::string_view name;
  DataType type;
  void* data;
  std::size_t count;

  OutputBuffer(std::string_view name, DataType type, void* data, std::size_t count)
      : name(name), type(type), data(data), count(count) {}
  template <class T, std::size_t Extent>
  OutputBuffer(std::string_view name, std::span<T, Extent> values)
      : OutputBuffer(name, data_type_of<T>(), values.data(), values.size()) {}
};

/// Provides memory for outputs once their shapes are known.
class RECURRA_API OutputAllocator {
 public:
  virtual ~OutputAllocator() = default;
  /// Called once for each of the model's outputs, in order, before the run. Null leaves that output out.
  virtual void* allocate(std::size_t output, DataType type, const Shape& shape) = 0;
};

}  // namespace recurra
