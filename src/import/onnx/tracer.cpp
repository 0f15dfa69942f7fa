#include "import/onnx/tracer.hpp"

#include "graph/text.hpp"
#include "import/onnx/operator.hpp"

namespace recurra::onnx {
namespace {

constexpr std::size_t kMostInputsDescribed = 8;

}  // namespace

Items Tracer::run(const Block& block, Items inputs) {
  if (inputs.size() != block.inputs.size()) {
    fail("the graph takes {} inputs, but is given {}", block.inputs.size(), inputs.size());
  }
  budget_.spend();
  for (std::size_t k = 0; k < inputs.size(); ++k) items_[block.inputs[k]] = std::move(inputs[k]);
  for (const Step& step : block.steps) {
    try {
      lower(step);
    } catch (const Error& error) {
      fail("node {:?} ({} of {}): {}", step.name, step.op->name, describe_inputs(step), error.what());
    }
  }
  Items outputs;
  outputs.reserve(block.outputs.size());
  for (const Slot slot : block.outputs) outputs.push_back(read(slot));
  return outputs;
}

const Item& Tracer::read(Slot slot) {
  if (slot == kNoSlot) return nothing_;
  const Literal& literal = program_.literals[slot];
  if (literal.data && items_[slot].empty()) items_[slot] = builder_.constant(literal.type, literal.shape, literal.data);
  return items_[slot];
}

void Tracer::lower(const Step& step) {
  budget_.spend();
  builder_.set_origin(step.name);
  Call call(*this, step);
  Items results;
  if (const auto* single = std::get_if<SingleLowering>(&step.op->lowering)) {
    results.emplace_back((*single)(call));
  } else {
    results = std::get<GeneralLowering>(step.op->lowering)(call);
  }
  for (std::size_t k = 0; k < step.outputs.size(); ++k) {
    if (step.outputs[k] == kNoSlot) continue;
    if (k >= results.size()) fail("it names {} outputs, but gives {}", step.outputs.size(), results.size());
    items_[step.outputs[k]] = std::move(results[k]);
  }
}

std::string Tracer::describe_inputs(const Step& step) {
  if (step.inputs.empty()) return "nothing";
  if (step.inputs.size() > kMostInputsDescribed) return text("{} inputs", step.inputs.size());
  std::string list;
  for (const Slot slot : step.inputs) list += (list.empty() ? "" : ", ") + describe(read(slot));
  return list;
}

}  // namespace recurra::onnx
