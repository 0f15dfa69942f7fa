#include "plan/node_label.hpp"

#include "graph/text.hpp"

namespace recurra {

std::string node_label(const Node& node) {
  std::string label(primitive_name(node.primitive));
  for (std::size_t index = 0; index < node.origins.size(); ++index) {
    label += text("{} '{}'", index == 0 ? "" : ",", node.origins[index]);
  }
  return label;
}

}  // namespace recurra
