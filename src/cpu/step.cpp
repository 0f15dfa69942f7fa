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

std::string node_label(const Node& node) {
  std::string label(primitive_name(node.primitive));
  for (std::size_t index = 0; index < node.origins.size(); ++index) {
    label += text("{} '{}'", index == 0 ? "" : ",", node.origins[index]);
  }
  return label;
}

}  // namespace recurra::cpu
