#include "gpu/tuning/winners.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "gpu/cache/files.hpp"

namespace recurra::gpu {
namespace {

/// Raise it when keys or labels change their meaning.
constexpr int kVersion = 1;

/// Labels by device identity, then by problem.
using Devices = std::map<std::string, std::map<std::string, std::string>>;

Devices read_devices(const std::filesystem::path& file) {
  try {
    const nlohmann::json document = nlohmann::json::parse(read_cache_file(file).value_or("{}"));
    return document.value("version", 0) == kVersion ? document.at("devices").get<Devices>() : Devices();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace

std::optional<std::filesystem::path> Winners::default_file() {
  if (const char* named = std::getenv("RECURRA_TUNING_FILE"); named != nullptr && *named != '\0') return named;
  const std::optional<std::filesystem::path> folder = cache_folder();
  return folder ? std::optional(*folder / "tuning.json") : std::nullopt;
}

Winners::Winners(std::optional<std::filesystem::path> file, std::string device_identity)
    : file_(std::move(file)), identity_(std::move(device_identity)) {
  if (file_) labels_ = std::move(read_devices(*file_)[identity_]);
}

bool Winners::empty() const {
  const std::lock_guard lock(mutex_);
  return labels_.empty();
}

std::optional<std::string> Winners::find(const std::string& problem) const {
  const std::lock_guard lock(mutex_);
  const auto found = labels_.find(problem);
  return found == labels_.end() ? std::nullopt : std::optional(found->second);
}

void Winners::add(const std::string& problem, const std::string& label) {
  const std::lock_guard lock(mutex_);
  labels_[problem] = label;
  if (!file_) return;
  Devices devices = read_devices(*file_);
  labels_.merge(devices[identity_]);
  devices[identity_] = labels_;
  const nlohmann::json document = {{"version", kVersion}, {"devices", devices}};
  write_atomically(*file_, document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace recurra::gpu
