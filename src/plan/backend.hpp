#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"
#include "passes/passes.hpp"
#include "plan/debug_settings.hpp"
#include "recurra/reports.hpp"
#include "recurra/types.hpp"

namespace recurra {

struct BackendOptions {
  Precision precision = Precision::Fp32;
  Storage storage = Storage::Auto;
  int threads = 0;  ///< CPU threads. Zero means as many as the process may use.
  bool tune = false;
  DebugSettings debug;
};

/// Memory for a Persistent tensor. It starts as zeros.
class PersistentMemory {
 public:
  virtual ~PersistentMemory() = default;
};

/// Whether a run also moves every input from input_memory() and every output to output_memory().
enum class Transfers : std::uint8_t { None, All };

/// A graph ready to run, with its own arena. One thread uses it at a time; different ones run at once.
/// A run never changes the inputs. After an Error it can run again.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs on the caller's dense arrays of Elements, and returns when the outputs are written.
  /// It may replace inputs that were uploaded.
  virtual void run(std::span<const void* const> inputs, std::span<void* const> outputs) = 0;

  /// Host memory to fill with an input. It reaches the device with upload(), or with start(Transfers::All).
  virtual std::byte* input_memory(std::size_t input) = 0;
  virtual void upload(std::size_t input) = 0;
  /// Begins a run. The caller may do other work, but nothing with this object, until finish().
  virtual void start(Transfers transfers) = 0;
  virtual void finish() = 0;
  virtual void download(std::size_t output) = 0;
  /// Holds an output after download(), or after a run with Transfers::All, until the next run.
  virtual const std::byte* output_memory(std::size_t output) = 0;

  virtual std::vector<LaunchReport> launches() const = 0;
  /// Runs once on the uploaded inputs and times each launch.
  virtual std::vector<LaunchReport> profile() = 0;
  /// What it holds on the device and the host, shared weights aside.
  virtual std::int64_t memory_bytes() const = 0;
};

/// One device, for one session. It keeps packed weights, which its executables share. Thread-safe.
/// Executables and persistent memory keep alive what they need of it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceDescription& device() const = 0;
  virtual FusionLimits fusion_limits() const = 0;
  /// Fails if the device has no room.
  virtual std::shared_ptr<PersistentMemory> allocate(std::int64_t bytes) = 0;
  /// `graph` has been through fuse(). `persistent` has memory for each of its persistent tensors.
  /// With `check_indices` off, a bad index gives unspecified values instead of an error.
  virtual std::unique_ptr<Executable> compile(std::shared_ptr<const Graph> graph,
                                              std::vector<std::shared_ptr<PersistentMemory>> persistent = {},
                                              bool check_indices = true) = 0;
  /// The likely time of a run, without compiling anything. device="auto" compares these.
  virtual double estimate_us(const Graph& graph, Transfers transfers) = 0;
};

}  // namespace recurra
