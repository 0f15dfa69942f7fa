#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace recurra::streams {

/// Which slot of device memory holds each stream's state. A run never writes a slot that it reads, so it can be
/// repeated after a stall, and a call's results count only once it commits.
///
/// A stream owns two slots. A call that advances it more than once alternates between the second and a spare one,
/// of which there is one for each row of a run. Streams at their first state all read one further slot.
class SlotTable {
 public:
  SlotTable(std::int32_t streams, std::int32_t most_rows) : streams_(streams), spare_(most_rows) {
    std::int32_t next = 1;
    for (Slots& slots : streams_) slots = {next++, next++};
    std::iota(spare_.begin(), spare_.end(), next);
  }

  static constexpr std::int64_t slots_for(std::int64_t streams, std::int64_t most_rows) {
    return 1 + 2 * streams + most_rows;
  }

  std::int32_t to_read(std::int32_t stream) const {
    const Slots& slots = streams_[stream];
    if (slots.has_advanced) return slots.pending;
    return slots.is_fresh ? first_state_ : slots.committed;
  }
  std::int32_t to_write(std::int32_t stream, std::int64_t row) const {
    return streams_[stream].has_advanced ? spare_[row] : streams_[stream].pending;
  }
  /// For a row that only pads a run.
  std::int32_t spare(std::int64_t row) const { return spare_[row]; }

  /// After a run that wrote to_write(stream, row).
  void advance(std::int32_t stream, std::int64_t row) {
    if (std::exchange(streams_[stream].has_advanced, true)) std::swap(streams_[stream].pending, spare_[row]);
  }
  void commit(std::int32_t stream) {
    Slots& slots = streams_[stream];
    if (slots.has_advanced) slots = {slots.pending, slots.committed, false};
  }
  void abandon(std::int32_t stream) { streams_[stream].has_advanced = false; }
  void reset(std::int32_t stream) { streams_[stream].is_fresh = true; }
  /// Makes what `stream` has advanced to the first state of all.
  void make_first_state(std::int32_t stream) {
    std::swap(first_state_, streams_[stream].pending);
    abandon(stream);
  }

 private:
  struct Slots {
    std::int32_t committed = 0;
    std::int32_t pending = 0;
    bool is_fresh = true;
    bool has_advanced = false;
  };

  std::int32_t first_state_ = 0;
  std::vector<Slots> streams_;
  std::vector<std::int32_t> spare_;
};

}  // namespace recurra::streams
