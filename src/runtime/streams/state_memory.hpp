#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/backend.hpp"
#include "runtime/streams/slot_table.hpp"
#include "runtime/streams/state_layout.hpp"

namespace recurra::streams {

/// The state of all streams on one device.
struct StateMemory {
  /// Fails if the device has no room.
  StateMemory(std::shared_ptr<Backend> backend, const BackendOptions& options, StateLayout layout,
              std::int64_t streams);

  std::int64_t slot_count() const { return SlotTable::slots_for(streams, most_rows); }

  std::shared_ptr<Backend> backend;
  const BackendOptions& options;
  StateLayout layout;
  std::int64_t streams;
  std::int64_t most_rows;                                 ///< Of one run.
  std::vector<std::shared_ptr<PersistentMemory>> arrays;  ///< For each entry: [slots, elements].
  SlotTable slots;
};

}  // namespace recurra::streams
