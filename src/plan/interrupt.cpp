#include "plan/interrupt.hpp"

#include <atomic>

namespace recurra {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void poll_interrupt() {
  if (const auto check = interrupt_check.load()) check();
}

}  // namespace recurra
