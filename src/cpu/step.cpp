#include "cpu/step.hpp"

#include "graph/text.hpp"
#include "plan/interrupt.hpp"

namespace recurra::cpu {

void Context::poll() const {
  if (thread != 0) fail("the call was abandoned");
  run.unpolled_us = 0;
  try {
    poll_interrupt();
  } catch (...) {
    run.abandoned.store(true);
    throw;
  }
}

}  // namespace recurra::cpu
