#include "plan/tuning_progress.hpp"

#include <memory>
#include <mutex>
#include <utility>

namespace recurra {
namespace {

using Listener = std::function<void(const TuningProgress&)>;

std::mutex listener_mutex;
std::shared_ptr<const Listener> current_listener;

}  // namespace

void set_tuning_listener(Listener listener) {
  auto replacement = listener ? std::make_shared<const Listener>(std::move(listener)) : nullptr;
  const std::lock_guard lock(listener_mutex);
  current_listener.swap(replacement);
}

void report_tuning_progress(const TuningProgress& progress) {
  std::unique_lock lock(listener_mutex);
  const auto listener = current_listener;
  lock.unlock();
  if (listener) (*listener)(progress);
}

}  // namespace recurra
