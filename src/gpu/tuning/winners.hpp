#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace recurra::gpu {

/// What tuning has found on one device, by problem, and the file that keeps it. Thread-safe.
/// A file that is damaged, of another version or not writable costs only the tuning.
class Winners {
 public:
  /// RECURRA_TUNING_FILE, else tuning.json in the cache folder.
  static std::optional<std::filesystem::path> default_file();

  Winners(std::optional<std::filesystem::path> file, std::string device_identity);

  bool empty() const;
  /// An empty label means that the problem was tuned and no candidate passed.
  std::optional<std::string> find(const std::string& problem) const;
  /// Also writes the file, keeping what it holds of other devices and from other processes.
  void add(const std::string& problem, const std::string& label);

 private:
  std::optional<std::filesystem::path> file_;
  std::string identity_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> labels_;
};

}  // namespace recurra::gpu
