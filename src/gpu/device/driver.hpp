#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/device/device.hpp"
#include "recurra/error.hpp"

// What an API implements. ManagedDevice adds all that the APIs share, and makes a Device of it.

namespace recurra::gpu {

/// Nothing more will run on the device.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

/// What to ask the API for: never nothing, and whole vectors of four words.
inline std::size_t padded_size(std::int64_t bytes) {
  return static_cast<std::size_t>(bytes > 0 ? (bytes + 15) / 16 * 16 : 16);
}

/// A pipeline with its source's description, but not its text.
class Kernel : public Pipeline {
 public:
  explicit Kernel(const KernelSource& source) : name(source.name), bindings(source.bindings), threads(source.threads) {}

  const std::string name;
  const std::vector<BindingKind> bindings;
  const int threads;
};

struct CompiledKernel {
  std::unique_ptr<Kernel> kernel;
  std::string binary;  ///< What restore() takes. Empty if the driver has nothing to offer.
};

/// Thread-safe, and what it makes may outlive it. Its arguments are within the device's limits.
/// Its recordings see submit() and wait() in turn, and are destroyed only after wait().
class Driver {
 public:
  virtual ~Driver() = default;
  virtual std::unique_ptr<Buffer> make_buffer(std::int64_t bytes, Memory memory) = 0;
  virtual std::unique_ptr<Buffer> make_mailbox(std::int64_t bytes) = 0;
  virtual std::unique_ptr<Image> make_image(int width, int height) = 0;
  virtual CompiledKernel compile(const KernelSource& source) = 0;
  /// Fails if the driver no longer accepts the binary.
  virtual std::unique_ptr<Kernel> restore(const KernelSource& source, std::string_view binary) = 0;
  virtual std::unique_ptr<Recording> record(std::span<const Command> commands, RecordingKind kind) = 0;
};

/// Worst first.
enum class AdapterKind : std::uint8_t { Software, Integrated, Discrete };

/// A device that an API has found.
struct Adapter {
  std::string name;
  AdapterKind kind = AdapterKind::Integrated;
  Capabilities capabilities;
  std::function<std::unique_ptr<Driver>(const DebugSettings&)> open;
};

/// Call each once. They give nothing where the API has no loader or driver.
std::vector<Adapter> find_vulkan_adapters();
/// If PoCL is installed, `before_pocl` is called before it starts.
std::vector<Adapter> find_opencl_adapters(const std::function<void()>& before_pocl);

}  // namespace recurra::gpu
