#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include "recurra/recurra.hpp"
#include "runtime/stack_vector.hpp"

// Between Python's values and the engine's. All of it needs the GIL.
// It uses NumPy's C interface, where an array costs a fraction of what the buffer protocol or DLPack would.

namespace recurra::python {

namespace nb = nanobind;

/// Call it once, first.
void import_numpy();

/// Throws Error: "expected <expected>, got <the type of value>".
[[noreturn]] void fail_on_type(std::string_view expected, nb::handle value);
/// A view of a str, which must outlive it.
std::string_view to_name(nb::handle name);
/// Text from a model may be any bytes.
nb::str to_str(std::string_view text);

/// A view of `value` as a feed. `keeper` holds the array, which is a copy if the layout is not the engine's.
/// Lists and Python scalars take the type that `model` declares for the input.
Feed to_feed(const LoadedModel& model, std::string_view name, nb::handle value, nb::object& keeper);

/// The feeds in a mapping from names to values. It keeps them alive while the GIL is released.
class Feeds {
 public:
  Feeds(const LoadedModel& model, nb::handle mapping);
  List<Feed> list() const { return {feeds_.data(), feeds_.size()}; }

 private:
  nb::dict dict_;
  StackVector<nb::object> keepers_;
  StackVector<Feed, 64> feeds_;
};

/// As Feeds, but NumPy arrays stay where they are whatever their strides, as overlapping frames must.
class StridedFeeds {
 public:
  StridedFeeds(const LoadedModel& model, nb::handle mapping);
  List<StridedFeed> list() const { return feeds_; }

 private:
  std::vector<nb::object> keepers_;
  std::vector<std::vector<std::int64_t>> strides_;
  std::vector<StridedFeed> feeds_;
};

/// A caller's NumPy array, to be filled with an output. One of another layout is filled through a dense copy.
class Destination {
 public:
  Destination(std::string_view name, nb::handle array);

  const OutputBuffer& buffer() const { return buffer_; }
  /// Needs no GIL.
  void expect_shape(const Shape& shape) const;
  /// Call it once buffer() is filled.
  void finish() const;

 private:
  nb::handle array_;
  nb::object dense_;
  Shape shape_;
  OutputBuffer buffer_;
};

/// Shares the array's memory.
nb::object to_numpy(const Array& array);
nb::list to_numpy(const std::vector<Array>& arrays);

}  // namespace recurra::python
