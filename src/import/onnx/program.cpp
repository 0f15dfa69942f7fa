#include "import/onnx/program.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

#include "graph/text.hpp"

namespace recurra::onnx {

std::vector<Slot> reads_of(const Step& step) {
  std::vector<Slot> reads = step.inputs;
  std::erase(reads, kNoSlot);
  for (const Attribute& attribute : step.attributes) {
    if (const auto* block = std::get_if<std::shared_ptr<Block>>(&attribute.content)) {
      reads.insert(reads.end(), (*block)->outer_reads.begin(), (*block)->outer_reads.end());
    }
  }
  return reads;
}

void order_steps(Block& block) {
  const std::size_t count = block.steps.size();
  std::unordered_map<Slot, std::size_t> writers;
  for (std::size_t k = 0; k < count; ++k) {
    for (const Slot slot : block.steps[k].outputs) writers[slot] = k;
  }

  std::vector<std::vector<std::size_t>> readers(count);
  std::vector<std::size_t> awaited(count);
  // The earliest ready step goes first, so a file that is in order stays as it is.
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t k = 0; k < count; ++k) {
    for (const Slot slot : reads_of(block.steps[k])) {
      if (const auto writer = writers.find(slot); writer != writers.end()) {
        readers[writer->second].push_back(k);
        ++awaited[k];
      } else {
        block.outer_reads.push_back(slot);
      }
    }
    if (awaited[k] == 0) ready.push(k);
  }
  for (const Slot slot : block.outputs) {
    if (!writers.contains(slot)) block.outer_reads.push_back(slot);
  }

  std::vector<Step> ordered;
  ordered.reserve(count);
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    ordered.push_back(std::move(block.steps[next]));
    for (const std::size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  if (ordered.size() < count) {
    const auto stuck = std::ranges::find_if(awaited, [](std::size_t inputs) { return inputs > 0; });
    fail("the graph has a cycle: node {:?} can never run", block.steps[stuck - awaited.begin()].name);
  }
  block.steps = std::move(ordered);
}

}  // namespace recurra::onnx
