#include "import/tflite/operators/table.hpp"

#include <algorithm>
#include <array>

#include "import/common/model.hpp"

namespace recurra {
namespace tflite {
namespace {

template <Lowerings (*kList)()>
const Lowerings& listed() {
  static const Lowerings kLowerings = kList();
  return kLowerings;
}

/// Each is listed when a search first reaches it, since a small model uses few. The commonest come first.
constexpr std::array kFamilies = {listed<layer_lowerings>,       listed<recurrent_lowerings>,
                                  listed<elementwise_lowerings>, listed<arrangement_lowerings>,
                                  listed<indexing_lowerings>,    listed<reduction_lowerings>,
                                  listed<control_lowerings>,     listed<list_lowerings>};

}  // namespace

const Lowering* find_lowering(std::string_view kind) {
  for (const auto family : kFamilies) {
    const auto found = std::ranges::find(family(), kind, &Lowering::kind);
    if (found != family().end()) return &*found;
  }
  return nullptr;
}

}  // namespace tflite

std::vector<std::string> tflite_operators() {
  std::vector<std::string> kinds;
  for (const auto family : tflite::kFamilies) {
    for (const tflite::Lowering& lowering : family()) kinds.emplace_back(lowering.kind);
  }
  std::ranges::sort(kinds);
  return kinds;
}

}  // namespace recurra
