#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/argument.hpp"
#include "runtime/device_chooser.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace recurra {

/// A fused graph and a pool of executables for it, one for each thread that runs it at once. Thread-safe.
class Program {
  struct Instance;

 public:
  /// `slots` says which argument each of the graph's inputs takes.
  Program(PlacedGraph placed, std::vector<std::size_t> slots, bool check_indices = true);
  ~Program();

  const PlacedGraph& placed() const { return placed_; }
  const Graph& graph() const { return *placed_.graph; }
  const std::vector<std::size_t>& slots() const { return slots_; }
  const std::vector<Shape>& output_shapes() const { return output_shapes_; }
  /// Of all its executables.
  std::int64_t memory_bytes() const { return memory_bytes_; }

  /// Sole use of one executable, compiled if none is idle. The Program must outlive it.
  class Lease {
   public:
    explicit Lease(Program& program);
    Lease(Lease&&) noexcept;
    ~Lease();

    Executable& executable() const;
    /// Runs on the caller's memory, converting where it must. `outputs` has an entry for each of the graph's, which
    /// may overlap an argument. A null one is left as elements in unclaimed_output().
    void run(Arguments arguments, std::span<void* const> outputs);
    std::span<const std::byte> unclaimed_output(std::size_t output) const;
    /// Puts one of the graph's inputs on the device. input_memory() keeps its elements.
    void upload(std::size_t input, const CallArgument& argument) const;

   private:
    Program& program_;
    std::unique_ptr<Instance> instance_;
  };

 private:
  PlacedGraph placed_;
  std::vector<std::size_t> slots_;
  std::vector<Shape> output_shapes_;
  bool check_indices_;
  std::atomic<std::int64_t> memory_bytes_ = 0;
  ForkSafeMutex mutex_;
  std::int64_t idle_bytes_ = 0;
  std::unique_ptr<Instance> idle_;  ///< A linked stack, so that returning one never allocates.
};

}  // namespace recurra
