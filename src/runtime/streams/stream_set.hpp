#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "recurra/streams.hpp"
#include "runtime/streams/branches.hpp"

namespace recurra::streams {

/// What is behind Streams, whose contracts it has. Thread-safe.
///
/// The first call decides what is state, its shapes and the device. Until then the store holds a guess at them.
class StreamSet {
 public:
  StreamSet(std::shared_ptr<Engine> engine, std::int64_t file_bytes, std::int64_t count,
            const std::optional<StatePairs>& state);

  const Engine& engine() const { return *engine_; }
  std::int64_t count() const { return count_; }
  std::string device();

  /// `named` are the outputs that the caller insists on.
  void step(std::span<const Feed> feeds, const OptionalIntegers& ids, OutputAllocator& outputs,
            std::span<const OutputBuffer> named = {});
  void scan(std::span<const StridedFeed> feeds, const OptionalIntegers& ids, const OptionalIntegers& lengths,
            OutputAllocator& outputs, std::span<const OutputBuffer> named = {});
  void warm(std::span<const Feed> feeds);
  std::string explain(std::span<const Feed> feeds, std::int64_t frames);

  void reset(const OptionalIntegers& ids);
  NamedArrays get_state(const OptionalIntegers& ids);
  void set_state(std::span<const Feed> state, const OptionalIntegers& ids);

 private:
  void make_store(const std::shared_ptr<Backend>& backend, StateLayout layout);
  void feed_sample(std::span<const Feed> feeds);
  Trace settle(const Row& row, std::int64_t frames);
  /// For the feeds of the call. `row` is traced if they have new shapes. The device is chosen for `frames` frames.
  Branches& branches(const Row& row, std::int64_t frames);
  void advance(OutputAllocator& outputs, std::span<const OutputBuffer> named);
  void give_empty_outputs(OutputAllocator& outputs, std::span<const OutputBuffer> named);

  std::shared_ptr<Engine> engine_;
  std::int64_t count_;
  StateRules rules_;
  std::mutex mutex_;
  std::unique_ptr<StateStore> store_;
  bool is_device_settled_ = false;
  bool is_layout_settled_ = false;
  std::list<Branches> trees_;  ///< The most recently used first.
  Call call_;
};

}  // namespace recurra::streams
