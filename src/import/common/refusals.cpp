#include "import/common/refusals.hpp"

#include "graph/text.hpp"

namespace recurra {

void Refusals::throw_if_any() const {
  if (items_.empty()) return;
  std::string list;
  for (const std::string& item : items_) list += "\n  " + item;
  fail("the model needs what is not supported:{}", list);
}

}  // namespace recurra
