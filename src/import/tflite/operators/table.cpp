#include "import/tflite/operators/table.hpp"

#include <map>

#include "import/common/model.hpp"

namespace recurra {
namespace tflite {
namespace {

const std::map<std::string_view, Lowering>& table() {
  static const auto kTable = [] {
    std::map<std::string_view, Lowering> all;
    for (const auto family : {arrangement_lowerings, control_lowerings, elementwise_lowerings, indexing_lowerings,
                              layer_lowerings, list_lowerings, recurrent_lowerings, reduction_lowerings}) {
      for (const Lowering& lowering : family()) all.emplace(lowering.kind, lowering);
    }
    return all;
  }();
  return kTable;
}

}  // namespace

const Lowering* find_lowering(std::string_view kind) {
  const auto found = table().find(kind);
  return found == table().end() ? nullptr : &found->second;
}

}  // namespace tflite

std::vector<std::string> tflite_operators() {
  std::vector<std::string> kinds;
  for (const auto& [kind, lowering] : tflite::table()) kinds.emplace_back(kind);
  return kinds;
}

}  // namespace recurra
