#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "plan/debug_settings.hpp"

// What Vulkan and OpenCL have in common. Nothing here knows an operator.

namespace recurra::gpu {

/// One texel, and the widest load.
constexpr std::int64_t kVectorBytes = 16;
constexpr std::int64_t kMaxArgumentWords = 1024;

enum class Language : std::uint8_t { Glsl, OpenClC };

/// A subgroup's multiply-add: fp16 [rows, depth] times fp16 [depth, columns], summed in fp32.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

struct Capabilities {
  Language language = Language::Glsl;
  std::string identity;  ///< API, device and driver version: the key of caches and tuning results.
  std::string vendor;    ///< "nvidia", "amd", "intel", "arm", "qualcomm", "apple", or as the driver names it.
  bool is_software = false;

  int max_threads = 128;  ///< In a workgroup.
  int shared_bytes = 16384;
  int max_buffers = 4;  ///< In one kernel.
  int max_images = 0;   ///< Read in one kernel. Zero without images.
  int max_written_images = 0;
  std::array<int, 2> max_image_size = {};
  std::array<std::int64_t, 3> max_groups = {65535, 65535, 65535};
  std::int64_t max_binding_bytes = 0;
  std::int64_t max_allocation_bytes = 0;
  std::int64_t binding_alignment = 256;
  std::int64_t memory_bytes = 0;
  bool shares_host_memory = false;  ///< Memory::Upload and Memory::Download are as fast as Memory::Device.

  /// Zero unless there are shuffles, and subgroups are always full, of this size, and consecutive local ids.
  int subgroup_size = 0;
  bool half_storage = false;  ///< Kernels can store a single fp16 value in a buffer. Packed pairs always work.
  bool int64 = false;
  std::optional<MatrixShape> matrix;  ///< The fewest columns among the shapes with the most rows and depth.
  bool inline_ptx = false;            ///< OpenCL on NVIDIA.

  /// Whether as many workgroups as there are compute units are known to make progress together.
  bool groups_run_together = false;
  int compute_units = 1;          ///< As reported, else a cautious guess.
  int registers_per_unit = 8192;  ///< 32-bit words.
  int max_registers_per_thread = 64;

  // Rough rates, for estimates.
  double gflops = 100;
  double matrix_gflops = 0;
  double memory_gb_per_s = 20;
  double transfer_gb_per_s = 10;
  double launch_us = 5;
  double submit_us = 30;
  double watchdog_ms = 500;  ///< What a submission has to stay far below.
};

enum class Memory : std::uint8_t {
  Device,    // Not mapped.
  Upload,    // Host memory that the device reads.
  Download,  // Cached host memory that the device writes.
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual std::int64_t bytes() const = 0;
  /// Null for Memory::Device. Writes count from the next submit(), and reads are right after wait().
  virtual std::byte* host() = 0;
};

/// Two-dimensional, with four floats a texel.
class Image {
 public:
  virtual ~Image() = default;
};

class Pipeline {
 public:
  virtual ~Pipeline() = default;
};

enum class BindingKind : std::uint8_t { ReadBuffer, WriteBuffer, ReadImage, WriteImage };

/// The entry point is `main` in GLSL and `run` in OpenCL C.
///
/// GLSL: binding 0 of set 0 is a uniform block of the argument words, four to a uvec4, and bindings 1 and up follow
/// `bindings`. Read images are sampler2D, written ones rgba32f image2D. The target is the device's Vulkan version.
/// OpenCL C: the parameters are, for each binding, an image, or a global pointer and a ulong offset in bytes;
/// then a `constant uint*` to the launch's argument words; and last, by value, a struct of the first 64 of those words.
struct KernelSource {
  std::string name;  ///< For errors and debuggers.
  std::string text;
  std::vector<BindingKind> bindings;
  int threads = 1;
  bool uses_subgroups = false;
};

/// Dispatches bind Memory::Device buffers only, unless the device shares host memory.
struct BufferRange {
  Buffer* buffer = nullptr;
  std::int64_t offset = 0;  ///< In bytes. A multiple of binding_alignment in a Dispatch, else of 4.
  std::int64_t bytes = 0;
};

struct Dispatch {
  const Pipeline* pipeline = nullptr;
  std::vector<std::variant<BufferRange, Image*>> bindings;
  std::vector<std::uint32_t> arguments;  ///< At most kMaxArgumentWords.
  std::array<std::uint32_t, 3> groups = {1, 1, 1};
};

struct CopyBytes {
  BufferRange source;
  BufferRange destination;
};

struct FillWords {
  BufferRange destination;
  std::uint32_t word = 0;
};

/// Later commands wait for earlier ones and see their writes. Without one, commands may overlap.
struct Barrier {};

using Command = std::variant<Dispatch, CopyBytes, FillWords, Barrier>;

enum class RecordingKind : std::uint8_t {
  Ordinary,
  Brief,  // A few milliseconds at most. If the host has to sleep, it may wait for later submissions too.
  Timed,
};

/// Commands recorded once and submitted any number of times, by one thread at a time. The caller keeps the
/// buffers, images and pipelines alive. Submissions run in order, as if with a Barrier between them.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void submit() = 0;
  /// Returns when the last submit() has finished. A lost device is an Error.
  virtual void wait() = 0;
  /// After wait(), for a timed recording: each command's start and end in microseconds from the first one's start.
  virtual std::vector<std::array<double, 2>> times() = 0;
};

/// Thread-safe. What it makes keeps it alive. Running out of memory is an Error, and so is use after fork.
class Device {
 public:
  virtual ~Device() = default;
  virtual const Capabilities& capabilities() const = 0;
  virtual std::shared_ptr<Buffer> allocate(std::int64_t bytes, Memory memory) = 0;
  /// A small buffer that every device lets dispatches bind and the host read and write: where kernels report.
  virtual std::shared_ptr<Buffer> allocate_mailbox(std::int64_t bytes) = 0;
  virtual std::shared_ptr<Image> allocate_image(int width, int height) = 0;
  /// Compiles in parallel what neither memory nor the disk cache has.
  virtual std::vector<std::shared_ptr<const Pipeline>> compile(std::span<const KernelSource> sources) = 0;
  virtual std::unique_ptr<Recording> record(std::span<const Command> commands,
                                            RecordingKind kind = RecordingKind::Ordinary) = 0;
};

/// Opens a device of describe_devices(), or returns the one that is open already.
/// The setting mask=small lowers its capabilities to those of a small device.
std::shared_ptr<Device> open_device(std::string_view id, const DebugSettings& debug);

}  // namespace recurra::gpu
