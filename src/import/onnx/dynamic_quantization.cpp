#include "import/onnx/dynamic_quantization.hpp"

#include <algorithm>
#include <unordered_map>

#include "import/onnx/operator.hpp"

namespace recurra::onnx {
namespace {

constexpr std::string_view kQuantizer = "DynamicQuantizeLinear";

Items pass_through(Call& call) { return {call.input(0), call.builder.scalar(DataType::Float32, 1), Item()}; }

constexpr Operator kPassThrough = {kQuantizer, {1, 1, 3}, "", pass_through};

bool is(const Step* step, std::string_view name) {
  return step != nullptr && step->op->name == name && step->outputs.size() == 1 && step->outputs[0] != kNoSlot;
}

bool casts_to_float(const Step* step) {
  return is(step, "Cast") && std::ranges::any_of(step->attributes, [](const Attribute& attribute) {
           const auto* code = std::get_if<std::int64_t>(&attribute.content);
           return attribute.name == "to" && code != nullptr && *code == static_cast<int>(DataType::Float32);
         });
}

class Readers {
 public:
  explicit Readers(const Block& block) {
    for (const Step& step : block.steps) {
      for (const Slot slot : reads_of(step)) steps_[slot].push_back(&step);
    }
    for (const Slot slot : block.outputs) steps_[slot].push_back(nullptr);
  }

  /// A step appears once for each time that it reads the slot. Null stands for the block's outputs.
  const std::vector<const Step*>& of(Slot slot) { return steps_[slot]; }
  const Step* only(Slot slot) { return of(slot).size() == 1 ? of(slot)[0] : nullptr; }

 private:
  std::unordered_map<Slot, std::vector<const Step*>> steps_;
};

// True if each product is multiplied by the activations' scale exactly once, and nothing else sees any of the three.
bool serves_only_rescaled_products(const Step& quantizer, Readers& readers) {
  if (quantizer.outputs.size() != 3 || std::ranges::count(quantizer.outputs, kNoSlot) > 0) return false;
  const Slot values = quantizer.outputs[0];
  const Slot zero_point = quantizer.outputs[2];
  if (readers.of(values) != readers.of(zero_point)) return false;

  std::vector<const Step*> rescalings;
  for (const Step* product : readers.of(values)) {
    if (!is(product, "MatMulInteger") && !is(product, "ConvInteger")) return false;
    if (product->inputs.size() < 3 || product->inputs[0] != values || product->inputs[2] != zero_point) return false;
    const Step* cast = readers.only(product->outputs[0]);
    if (!casts_to_float(cast) || !is(readers.only(cast->outputs[0]), "Mul")) return false;
    rescalings.push_back(readers.only(cast->outputs[0]));
  }
  std::vector<const Step*> scaled;
  for (const Step* both_scales : readers.of(quantizer.outputs[1])) {
    if (!is(both_scales, "Mul")) return false;
    const std::vector<const Step*>& users = readers.of(both_scales->outputs[0]);
    scaled.insert(scaled.end(), users.begin(), users.end());
  }
  std::ranges::sort(rescalings);
  std::ranges::sort(scaled);
  return rescalings == scaled;
}

}  // namespace

void keep_activations_in_float(Block& block) {
  std::optional<Readers> readers;
  for (Step& step : block.steps) {
    for (const Attribute& attribute : step.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<Block>>(&attribute.content))
        keep_activations_in_float(**inner);
    }
    if (step.op->name != kQuantizer) continue;
    if (!readers) readers.emplace(block);
    if (serves_only_rescaled_products(step, *readers)) step.op = &kPassThrough;
  }
}

}  // namespace recurra::onnx
