#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recurra/arrays.hpp"
#include "recurra/export.h"
#include "recurra/model.hpp"
#include "recurra/reports.hpp"
#include "recurra/streams.hpp"
#include "recurra/types.hpp"

namespace recurra {

class Engine;
class BoundCall;

struct SessionOptions {
  std::string device = "auto";  ///< "auto", "cpu", "vulkan", "opencl" (the best device of that API), or an id.
  Precision precision = Precision::Fp32;
  std::map<std::string, Array> constants = {};  ///< Inputs fixed for good, so that branches on them fold away.
  int threads = 0;                              ///< CPU threads. Zero means as many as the process may use.
  bool tune = false;                            ///< Time the candidate kernels, and remember the winners on disk.
  Storage storage = Storage::Auto;
};

/// How a session runs a given call.
struct PlanReport {
  std::string device;  ///< An id.
  std::string device_name;
  std::string reason;                   ///< Why this device.
  std::vector<std::string> host_reads;  ///< Each value that the host needs to pick this plan.
  std::vector<LaunchReport> launches;
  std::int64_t memory_bytes = 0;  ///< Weights aside.
};

/// One line a launch. Text from the model is quoted and escaped.
RECURRA_API std::string to_string(const PlanReport& report);

struct CacheReport {
  std::int64_t plans = 0;  ///< Held now.
  std::int64_t bytes = 0;
  std::int64_t plans_made = 0;
};

/// A call whose inputs and outputs stay on the device. It keeps its session alive. Calls on it are serialised.
/// Once warm, set(), run() and read() allocate nothing.
class RECURRA_API Bound {
 public:
  Bound(Bound&&) noexcept;
  Bound& operator=(Bound&&) noexcept;
  ~Bound();

  /// Copies one input. After a change of shape, or of a value that the plan depends on, run() picks another plan.
  /// A feed without a shape keeps the input's present one, if it has as many elements.
  void set(const Feed& feed);
  template <class T, std::size_t Extent>
  void set(std::string_view name, std::span<T, Extent> values) {
    set(Feed(name, values));
  }
  /// Returns when the device has finished.
  void run();

  /// Copies of what the last run gave.
  std::vector<Array> outputs();
  void read(const OutputBuffer& buffer);
  template <class T, std::size_t Extent>
  void read(std::string_view name, std::span<T, Extent> values) {
    read(OutputBuffer(name, values));
  }
  Shape output_shape(std::string_view name);
  PlanReport report();

 private:
  friend class InferenceSession;
  explicit Bound(std::unique_ptr<BoundCall> call);

  std::unique_ptr<BoundCall> call_;
};

/// A model on a device. Any number of threads may use it at once, and copies are the same session.
/// After an Error it stays usable.
class RECURRA_API InferenceSession {
 public:
  explicit InferenceSession(const LoadedModel& model, const SessionOptions& options = {});
  explicit InferenceSession(const std::filesystem::path& path, const SessionOptions& options = {})
      : InferenceSession(LoadedModel(path), options) {}
  explicit InferenceSession(std::span<const std::byte> bytes, const SessionOptions& options = {})
      : InferenceSession(LoadedModel(bytes), options) {}

  const LoadedModel& model() const { return model_; }
  /// The inputs that a call must feed: the model's, less the constants.
  const std::vector<TensorInfo>& get_inputs() const;
  const std::vector<TensorInfo>& get_outputs() const { return model_.outputs(); }
  /// The position of an output. Fails on an unknown name.
  std::size_t output_index(std::string_view name) const;
  /// An id, or "auto" while there is a choice for each shape.
  std::string device() const;

  /// Gives every output.
  std::vector<Array> run(List<Feed> feeds) const;
  /// Writes the named outputs. A buffer may be the memory of a feed. Once warm, it allocates nothing.
  void run(List<Feed> feeds, List<OutputBuffer> outputs) const;
  void run(List<Feed> feeds, OutputAllocator& outputs) const;
  /// Copies the feeds.
  Bound bind(List<Feed> feeds) const;
  /// Streams that start at zero state. Without `state`, it is the inputs that are neither constant nor fed at the
  /// first call, each of which must match exactly one output by shape and type. A model's variables are state too.
  Streams streams(std::int64_t count) const;
  Streams streams(std::int64_t count, const StatePairs& state) const;
  /// Returns the variables that a TFLite model carries between calls to their first values.
  void reset() const;

  /// Plans the call without running it.
  PlanReport report(List<Feed> feeds) const;
  std::string explain(List<Feed> feeds) const { return to_string(report(feeds)); }
  /// report(), with the time of each launch in one warm run. Variables do not advance.
  PlanReport profile(List<Feed> feeds) const;
  CacheReport cache_report() const;

 private:
  LoadedModel model_;
  std::shared_ptr<Engine> engine_;
};

}  // namespace recurra
