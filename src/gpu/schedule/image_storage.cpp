#include "gpu/schedule/image_storage.hpp"

#include <algorithm>
#include <set>

namespace recurra::gpu {
namespace {

bool fits_an_image(const Tensor& tensor, const Capabilities& device) {
  // It comes from a buffer, or goes to one, in a single launch.
  return tensor.element == Element::F32 && tensor.count > 0 && tensor.role != Role::Persistent &&
         padded_bytes(tensor.bytes()) <= binding_limit(device) &&
         image_size(tensor, device)[1] <= device.max_image_size[1];
}

void keep_within_counts(const std::vector<Operand>& operands, const Capabilities& device, ImageFlags& images) {
  std::set<TensorId> read;
  std::set<TensorId> written;
  for (const Operand& operand : operands) {
    const TensorId tensor = operand.value->tensor;
    if (!images[tensor]) continue;
    std::set<TensorId>& used = operand.written ? written : read;
    if (std::ssize(used) < (operand.written ? device.max_written_images : device.max_images)) used.insert(tensor);
    if (!used.contains(tensor)) images[tensor] = false;
  }
}

}  // namespace

ImageFlags choose_images(const Plan& plan, bool includes_edges) {
  const std::vector<Tensor>& tensors = plan.graph.tensors;
  const Capabilities& device = plan.target.device;
  std::vector<std::vector<Operand>> uses;
  ImageFlags images(tensors.size());
  for (const Launch& launch : plan.launches) {
    for (const Operand& operand : uses.emplace_back(operands_of(launch, tensors))) {
      images[operand.value->tensor] = fits_an_image(tensors[operand.value->tensor], device);
    }
  }
  for (const std::vector<Operand>& operands : uses) {
    for (const Operand& operand : operands) {
      const auto opposes = [&](const Operand& other) {
        return other.value->tensor == operand.value->tensor && other.written != operand.written;
      };
      if (!operand.suits_images || std::ranges::any_of(operands, opposes)) images[operand.value->tensor] = false;
    }
  }
  for (const Step& step : plan.steps) {
    if (step.filled) images[step.filled.tensor] = false;
  }
  if (!includes_edges) {
    for (const auto* edges : {&plan.graph.inputs, &plan.graph.outputs}) {
      for (const Value& edge : *edges) images[edge.tensor] = false;
    }
  }
  for (const std::vector<Operand>& operands : uses) keep_within_counts(operands, device, images);
  return images;
}

}  // namespace recurra::gpu
