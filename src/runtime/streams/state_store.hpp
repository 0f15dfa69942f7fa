#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/streams/runner.hpp"

namespace recurra::streams {

/// State on a device, and its copies to and from the host.
class StateStore {
 public:
  /// Every stream starts from first_state().
  StateStore(std::shared_ptr<Backend> backend, const BackendOptions& options, StateLayout layout, std::int64_t streams,
             std::span<const Variable> variables);
  StateStore(const StateStore&) = delete;
  StateStore& operator=(const StateStore&) = delete;

  StateMemory& memory() { return memory_; }
  const StateLayout& layout() const { return memory_.layout; }

  /// For each entry, [rows, ...] in the order of the rows' indices.
  std::vector<Array> read(std::span<const Row> rows);
  /// Advances the rows' streams to `state`, which has a dense array for each entry.
  void write(std::span<const Row> rows, std::span<const void* const> state);
  /// Compiles both.
  void warm();

 private:
  StreamProgram& reader();
  StreamProgram& writer();
  std::vector<Source> sources_of(std::span<const void* const> state) const;

  StateMemory memory_;
  std::optional<StreamProgram> reader_;
  std::optional<StreamProgram> writer_;
};

/// `outer`, then `inner`.
Shape joined(Shape outer, std::span<const std::int64_t> inner);
/// Zeros, then the first values of `variables`, which are the last entries.
std::vector<Array> first_state(const StateLayout& layout, std::span<const Variable> variables);

}  // namespace recurra::streams
