#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "plan/backend.hpp"

namespace recurra {

/// In order of preference.
constexpr std::array<std::string_view, 2> kGpuApis = {"vulkan", "opencl"};

/// A graph fused for the back end that will run it.
struct PlacedGraph {
  std::shared_ptr<Backend> backend;
  std::shared_ptr<const Graph> graph;
  std::string reason;  ///< Why this device.
};

/// Fuses `graph` within the back end's limits.
PlacedGraph place_on(std::shared_ptr<Backend> backend, Graph graph, std::string reason);

/// A session's back ends, and the choice among them. Thread-safe.
class DeviceChooser {
 public:
  /// Opens a named device now, or fails and lists those that exist. "auto" opens a GPU when work first calls for one.
  DeviceChooser(std::string_view device, BackendOptions options);

  bool is_automatic() const { return automatic_; }
  /// The named device. The CPU for "auto".
  const std::shared_ptr<Backend>& primary() const { return primary_; }
  /// One thread of the CPU in fp32, for shape arithmetic.
  const std::shared_ptr<Backend>& host();
  const BackendOptions& options() const { return options_; }

  /// Takes a graph that is ready for fuse(). `transfers` says whether each run copies its inputs and outputs.
  PlacedGraph place(Graph graph, Transfers transfers);

 private:
  void open_best_gpu();

  BackendOptions options_;
  bool automatic_;
  std::shared_ptr<Backend> primary_;
  std::once_flag host_made_;
  std::shared_ptr<Backend> host_;
  std::once_flag gpu_sought_;
  std::shared_ptr<Backend> gpu_;
  std::string why_no_gpu_ = "there is no GPU";
};

}  // namespace recurra
