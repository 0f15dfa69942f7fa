#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "gpu/device/driver.hpp"
#include "graph/constant.hpp"

namespace recurra::gpu {

/// One device's kernels: from memory, else from the disk cache, else compiled. Thread-safe.
class KernelLibrary {
 public:
  KernelLibrary(Driver& driver, std::string identity);

  std::vector<std::shared_ptr<const Pipeline>> get(std::span<const KernelSource> sources);

 private:
  struct Entry {
    std::shared_ptr<const Pipeline> pipeline;
    std::uint64_t last_use = 0;
  };

  Digest key_of(const KernelSource& source) const;
  std::shared_ptr<const Pipeline> find(Digest key);
  void remember(Digest key, std::shared_ptr<const Pipeline> pipeline);

  Driver& driver_;
  std::string identity_;
  std::mutex mutex_;
  std::map<Digest, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace recurra::gpu
