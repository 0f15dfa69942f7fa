#include "import/common/refusals.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra {

void Refusals::add(std::string what) {
  // Names from the model must not break the list's lines, or steer a terminal.
  std::ranges::replace_if(
      what, [](unsigned char letter) { return letter < ' '; }, '?');
  items_.insert(std::move(what));
}

void Refusals::throw_if_any() const {
  if (items_.empty()) return;
  std::string list;
  for (const std::string& item : items_) list += "\n  " + item;
  fail("the model needs what is not supported:{}", list);
}

}  // namespace recurra
