#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "recurra/streams.hpp"
#include "runtime/signature.hpp"
#include "runtime/streams/runner.hpp"

namespace recurra::streams {

/// What a caller passed, checked. One object serves call after call, so that a warm one allocates nothing.
class Call {
 public:
  Call(const Signature& signature, std::int64_t streams);

  /// Starts a call of one frame.
  void select(const OptionalIntegers& ids);
  /// The same for the first `count` streams.
  void select_first(std::int64_t count);
  void feed_step(std::span<const Feed> feeds);
  void feed_scan(std::span<const StridedFeed> feeds, const OptionalIntegers& lengths);
  /// Fails unless the feeds are all the inputs that are neither state nor optional, and no state.
  void expect_feeds_beside(const StateLayout& layout) const;
  /// For each slot, the first frame of the first row, of which only the shape is sure to be dense.
  std::vector<CallArgument> first_frame() const;

  /// The axes that come before the model's own in feeds and outputs.
  const Shape& outer_shape() const { return outer_; }
  std::int64_t frames() const { return outer_.size() == 2 ? outer_[0] : 1; }

  std::vector<Row> rows;
  std::vector<Source> sources;  ///< For each slot.

 private:
  void add(const StridedFeed& feed);

  const Signature& signature_;
  Shape outer_;
  std::vector<char> is_selected_;  ///< All zero between calls.
};

/// `feed` without its first axes, which must be `outer`.
Feed inner_feed(const Feed& feed, const Shape& outer);

}  // namespace recurra::streams
