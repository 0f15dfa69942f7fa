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

std::unique_ptr<Step> make_step(const StepRequest& request) {
  return std::visit([&](const auto& primitive) { return make_step(primitive, request); }, request.node.primitive);
}

}  // namespace recurra::cpu
