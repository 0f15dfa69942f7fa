#pragma once

#include <chrono>
#include <optional>

#include "plan/interrupt.hpp"

namespace recurra {

/// Lets a long call be interrupted about every 50 ms. It reads no clock until it is first polled.
class InterruptTimer {
 public:
  void poll() {
    const auto now = std::chrono::steady_clock::now();
    if (!last_) last_ = now;
    if (now - *last_ < std::chrono::milliseconds(50)) return;
    last_ = now;
    poll_interrupt();
  }

 private:
  std::optional<std::chrono::steady_clock::time_point> last_;
};

}  // namespace recurra
