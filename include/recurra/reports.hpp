#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// What the engine tells about models, devices and launches.

namespace recurra {

struct ModelMetadata {
  std::string format;  ///< "onnx" or "tflite".
  std::string producer_name;
  std::string graph_name;
  std::string graph_description;
  std::string domain;
  std::string description;
  std::int64_t version = 0;
  std::map<std::string, std::string> custom;
  std::map<std::string, std::int64_t> operator_counts;
};

struct DeviceDescription {
  std::string id;  ///< "cpu", "vulkan:0", "opencl:1".
  std::string name;
  bool is_software = false;  ///< A GPU interface that runs on the CPU.
  std::map<std::string, std::int64_t> capabilities;
};

/// One launch, as explain() and profiles show it. Its views are valid while the session lives.
struct LaunchReport {
  std::string_view primitive;
  std::string kernel;
  std::string sizes;
  std::string storage;                ///< "buffer" or "image" for each operand. Empty on the CPU.
  std::string reason;                 ///< Why this kernel.
  std::vector<std::string> rejected;  ///< Why not each other one.
  std::vector<std::string_view> origins;
  double start_us = 0;  ///< Filled by profile().
  double duration_us = 0;
};

}  // namespace recurra
