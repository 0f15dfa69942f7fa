#pragma once

#include <cstddef>
#include <exception>
#include <vector>

#include "gpu/device/device.hpp"

namespace recurra::gpu {

/// Recordings that have been submitted and not yet waited for, oldest first. Once warm, it does not allocate.
class InFlight {
 public:
  void submit(Recording& recording) {
    pending_.reserve(pending_.size() + 1);
    recording.submit();
    pending_.push_back(&recording);
  }

  std::size_t size() const { return pending_.size(); }

  void wait_for_oldest() {
    Recording* oldest = pending_.front();
    pending_.erase(pending_.begin());
    oldest->wait();
  }

  void wait_for_all() {
    while (!pending_.empty()) wait_for_oldest();
  }

  /// For a call that has failed already: nothing may still be running when its memory is reused or freed.
  void abandon() noexcept {
    while (!pending_.empty()) {
      try {
        wait_for_oldest();
      } catch (const std::exception&) {
        continue;  // The device is lost, which the caller's own error or the next call will say.
      }
    }
  }

 private:
  std::vector<Recording*> pending_;
};

}  // namespace recurra::gpu
