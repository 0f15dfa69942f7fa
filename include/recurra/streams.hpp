#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recurra/arrays.hpp"
#include "recurra/export.h"

namespace recurra {

namespace streams {
class StreamSet;
}

/// Output name -> the input that it feeds at the next frame.
using StatePairs = std::map<std::string, std::string>;
using NamedArrays = std::map<std::string, Array>;

/// A parameter that takes whole numbers as List does, or is left out. An empty vector or span is given, and `{}` is
/// not.
class OptionalIntegers : public std::optional<std::span<const std::int64_t>> {
 public:
  OptionalIntegers() = default;
  OptionalIntegers(std::initializer_list<std::int64_t> items) { emplace(items.begin(), items.size()); }
  template <class Range>
  requires std::is_constructible_v < std::span<const std::int64_t>,
  const Range& > OptionalIntegers(const Range& items) { emplace(items); }
};

/// A feed that need not be dense, such as overlapping frames of a recording.
struct StridedFeed : Feed {
  using Feed::Feed;
  StridedFeed(const Feed& feed, std::span<const std::int64_t> byte_strides = {})
      : Feed(feed), byte_strides(byte_strides) {}

  std::span<const std::int64_t> byte_strides;  ///< One for each axis of the shape, or none if it is dense.
};

/// Independent streams through a model of one frame, with their state on the device. It keeps its session alive.
///
/// Row k of each array belongs to stream ids[k], and leaving `ids` out means all streams. Outputs leave state out,
/// and their buffers must not overlap the feeds. Calls are serialised, and one that fails changes no state.
class RECURRA_API Streams {
 public:
  Streams(Streams&&) noexcept;
  Streams& operator=(Streams&&) noexcept;
  ~Streams();

  std::int64_t count() const;
  /// An id. "auto" chooses once: from the work of the first call, or from the model's size if this comes earlier.
  std::string device();

  /// Advances each stream by a frame. Feeds and outputs are [streams, the model's own shape...].
  NamedArrays step(List<Feed> feeds, OptionalIntegers ids = {});
  /// On one CPU thread, once warm, it makes no allocation and no system call.
  void step(List<Feed> feeds, List<OutputBuffer> outputs, OptionalIntegers ids = {});
  /// `outputs` is asked only for those that are not state.
  void step(List<Feed> feeds, OutputAllocator& outputs, OptionalIntegers ids = {});

  /// Many steps. Feeds, which need their shapes, and outputs are [frames, streams, the model's own shape...].
  /// Past its length a stream keeps its state and gives zeros.
  NamedArrays scan(List<StridedFeed> feeds, OptionalIntegers ids = {}, OptionalIntegers lengths = {});
  void scan(List<StridedFeed> feeds, List<OutputBuffer> outputs, OptionalIntegers ids = {},
            OptionalIntegers lengths = {});
  void scan(List<StridedFeed> feeds, OutputAllocator& outputs, OptionalIntegers ids = {},
            OptionalIntegers lengths = {});

  /// Compiles all that step() needs for such feeds and any number of ids, and advances nothing.
  /// The feeds are those of a step for any number of streams.
  void warm(List<Feed> feeds);

  void reset(OptionalIntegers ids = {});
  /// By the names of inputs and variables: [streams, the model's own shape...]. Any device can restore it.
  NamedArrays get_state(OptionalIntegers ids = {});
  void set_state(List<Feed> state, OptionalIntegers ids = {});
  void set_state(const NamedArrays& state, OptionalIntegers ids = {});

  /// The launches that take every stream through `frames` frames of such feeds, which are as warm() takes them.
  std::string explain(List<Feed> feeds, std::int64_t frames = 1);

 private:
  friend class InferenceSession;
  explicit Streams(std::unique_ptr<streams::StreamSet> set);

  std::unique_ptr<streams::StreamSet> set_;
};

}  // namespace recurra
