#include "gpu/codegen/operands.hpp"

#include <algorithm>
#include <numeric>

namespace recurra::gpu {

std::int64_t binding_alignment(const Capabilities& device) { return std::max(device.binding_alignment, kVectorBytes); }

std::int64_t binding_limit(const Capabilities& device) {
  return std::min(device.max_binding_bytes, std::int64_t{1} << 32);
}

ByteRange range_to_bind(const View& view, Element element, const Capabilities& device) {
  if (view.count() == 0) return {0, kVectorBytes};
  const auto size = static_cast<std::int64_t>(byte_size(element));
  const std::int64_t alignment = binding_alignment(device);
  const Extent reach = extent(view);
  return {reach.lowest * size / alignment * alignment, padded_bytes((reach.highest + 1) * size)};
}

bool fits_binding(const Value& value, const Capabilities& device) {
  return !value || range_to_bind(value.view, value.element(), device).size() <= binding_limit(device);
}

View index_axes(const View& view, const IndexRanks& indices, int index) {
  return view.axes(std::accumulate(indices.begin(), indices.begin() + index, 0), indices[index]);
}

bool moves_in_fours(const Value& value, const IndexRanks& indices, int index) {
  const View& view = value.view;
  if (!value || value.element() != Element::F32 || view.offset % 4 != 0) return false;
  const int first = std::accumulate(indices.begin(), indices.begin() + index, 0);
  // Axes [inner, end) are the index's innermost ones that lie in memory without gaps.
  const int end = first + indices[index];
  int inner = end;
  std::int64_t run = 1;
  while (inner > first && (view.shape[inner - 1] == 1 || view.strides[inner - 1] == run)) run *= view.shape[--inner];
  if (run % 4 != 0) return false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if ((axis < inner || axis >= end) && view.shape[axis] > 1 && view.strides[axis] % 4 != 0) return false;
  }
  return true;
}

bool moves_in_fours(const Value& value, const IndexRanks& indices, int index, const Tensor& tensor) {
  const View& view = value.view;
  const bool ends_tensor = indices.size() == 1 && value.element() == Element::F32 && view.offset % 4 == 0 &&
                           view.is_contiguous() && view.offset + view.count() == tensor.count;
  return ends_tensor || moves_in_fours(value, indices, index);
}

std::vector<Operand> operands_of(const Launch& launch, const std::vector<Tensor>& tensors) {
  std::vector<Operand> operands;
  const auto read = [&](const Value& value) {
    if (value) operands.push_back({&value, false, value.element() == Element::F32});
  };
  const auto write = [&](const Value& value, bool whole_texels) {
    if (value) operands.push_back({&value, true, whole_texels});
  };
  for (const Loader& loader : launch.loaders) loader.written ? write(loader.value, false) : read(loader.value);
  for (const Formula& formula : launch.formulas) {
    for (const Value& value : formula.inputs) read(value);
    for (const Value& value : formula.outputs) {
      write(value,
            formula.in_fours && moves_in_fours(value, formula.indices, *formula.in_fours, tensors[value.tensor]));
    }
  }
  for (const Storer& storer : launch.storers) {
    for (const Value& value : storer.epilogue_operands) read(value);
    const int last = static_cast<int>(storer.indices.size()) - 1;
    write(storer.value, storer.in_fours && moves_in_fours(storer.value, storer.indices, last));
  }
  for (const MatrixList& list : launch.matrix_lists) {
    for (const Value& value : list.values) list.written ? write(value, false) : read(value);
  }
  for (const RawBuffer& buffer : launch.buffers) {
    if (buffer.value) operands.push_back({&buffer.value, buffer.access != Access::Read, false, &buffer});
  }
  return operands;
}

}  // namespace recurra::gpu
