// The Builder's gathers and scatters.

#include <algorithm>

#include "graph/builder/assembly.hpp"
#include "graph/builder/types.hpp"
#include "graph/constant_values.hpp"
#include "graph/layout.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra {
namespace {

/// Data [shape..., indexed...] and an index tensor [shape...] for each indexed axis.
struct Access {
  Dims shape;
  View data;
  std::vector<Value> indices;
};

Access broadcast_access(Recorder& recorder, const Value& data, std::span<const Value> indices, const Dims& at_least) {
  const int indexed = static_cast<int>(indices.size());
  if (indexed > data.rank()) fail("shape {} has fewer axes than the {} indices", to_string(data.shape()), indexed);
  const int outer = data.rank() - indexed;
  Access access{broadcast_shapes(data.view.axes(0, outer).shape, at_least)};
  for (const Value& index : indices) {
    if (is_float(index.type)) fail("expected integer indices, got {}", type_name(index.type));
    access.shape = broadcast_shapes(access.shape, index.shape());
  }
  for (const Value& index : indices) access.indices.push_back(broadcast_to(recorder.resolve(index), access.shape));

  Dims whole = access.shape;
  whole.insert(whole.end(), data.shape().begin() + outer, data.shape().end());
  access.data = broadcast_to(data, whole).view;
  if (element_count(access.shape) > 0 && data.count() == 0) {
    fail("every index is out of range for shape {}, which is empty", to_string(data.shape()));
  }
  return access;
}

/// Constant indices into an axis of `size`, as a view of that axis, if they are in range and evenly spaced.
std::optional<View> as_strides(const Graph& graph, const Value& index, std::int64_t size) {
  const View distinct = without_broadcast(index.view);
  if (!graph.is_constant(index) || distinct.count() > kMostTracedElements) return std::nullopt;
  const Constant& constant = *graph.tensor(index).constant;
  const auto position = [&](std::int64_t element) {
    const std::int64_t given = bits_at(constant, element);
    return given < -size || given >= size ? -1 : given < 0 ? given + size : given;
  };
  View guess{distinct.shape, Dims(distinct.rank()), position(distinct.offset)};
  for (int axis = 0; axis < distinct.rank(); ++axis) {
    if (distinct.shape[axis] > 1)
      guess.strides[axis] = position(distinct.offset + distinct.strides[axis]) - guess.offset;
  }
  if (extent(guess).lowest < 0) return std::nullopt;
  Dims positions;
  for_each_element(guess, [&](std::int64_t expected) { positions.push_back(expected); });
  auto expected = positions.begin();
  bool even = true;
  for_each_element(distinct, [&](std::int64_t element) { even = position(element) == *expected++ && even; });
  return even ? std::optional(guess) : std::nullopt;
}

/// Turns the indices that strides can express into strides. A bad index stays, for the kernel to report.
void absorb_even_indices(const Graph& graph, Access& access) {
  const int rank = static_cast<int>(access.shape.size());
  View& data = access.data;
  for (int index = static_cast<int>(access.indices.size()); index-- > 0;) {
    const std::optional<View> steps = as_strides(graph, access.indices[index], data.shape[rank + index]);
    if (!steps) continue;
    const std::int64_t stride = data.strides[rank + index];
    data.offset += steps->offset * stride;
    for (int axis = 0; axis < rank; ++axis) data.strides[axis] += steps->strides[axis] * stride;
    data.shape.erase(data.shape.begin() + rank + index);
    data.strides.erase(data.strides.begin() + rank + index);
    access.indices.erase(access.indices.begin() + index);
  }
}

/// If `written` covers a box of the dense `data` once, a copy of `data` with `updates` there. Else absent.
Value replace_box(Recorder& recorder, const Value& data, const View& written, const Value& updates) {
  const Extent range = extent(written);
  const View layout = View::dense(data.shape());
  Dims start(layout.rank());
  View box{layout.shape, layout.strides, range.lowest};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    start[axis] = range.lowest / layout.strides[axis] % layout.shape[axis];
    box.shape[axis] = range.highest / layout.strides[axis] % layout.shape[axis] - start[axis] + 1;
    if (box.shape[axis] < 1) return {};
  }
  if (box.count() != written.count()) return {};
  const std::optional<View> source = rebase(box, written, updates.view);
  if (!source) return {};
  Value piece{updates.tensor, data.type, *source};
  if (box.shape == layout.shape) return piece;
  Assembly assembly(recorder, data.type, layout);
  assembly.place(piece, start);
  assembly.place_around(data, start, box.shape);
  return assembly.finish();
}

ScalarOp op_of(Combine combine) {
  if (combine == Combine::Add) return ScalarOp::Add;
  if (combine == Combine::Mul) return ScalarOp::Mul;
  return combine == Combine::Max ? ScalarOp::Max : ScalarOp::Min;
}

}  // namespace

Value Builder::gather(const Value& data, std::span<const Value> indices) {
  const Value source = state_->resolve(data);
  Access access = broadcast_access(*state_, source, indices, {});
  if (element_count(access.shape) == 0) return state_->zeros(data.type, access.shape);
  // A view of persistent memory would show later updates.
  if (graph().tensor(source).role != Role::Persistent) absorb_even_indices(graph(), access);
  Value whole{source.tensor, data.type, access.data};
  if (access.indices.empty()) return whole;

  // An indexed axis takes the place in memory of the axis that it indexes.
  View likeness = access.data.axes(0, static_cast<int>(access.shape.size()));
  for (int axis = 0; axis < likeness.rank(); ++axis) {
    for (std::size_t index = 0; index < access.indices.size() && likeness.strides[axis] == 0; ++index) {
      if (access.indices[index].view.strides[axis] != 0)
        likeness.strides[axis] = access.data.strides[likeness.rank() + index];
    }
  }
  const bool is_table = graph().is_constant(source);
  access.indices.insert(access.indices.begin(), state_->resolve(whole));
  return state_->emit_one(Gather{}, std::move(access.indices), data.type,
                          is_table ? View::dense(access.shape) : laid_out(access.shape, memory_order(likeness)));
}

Value Builder::scatter(const Value& data, const Value& target, std::span<const Value> indices, const Value& updates,
                       Combine combine) {
  common_type(data.type, updates.type);
  Access access = broadcast_access(*state_, target, indices, updates.shape());
  if (element_count(access.shape) == 0) return data;
  if (target.tensor != data.tensor || !data.view.is_contiguous() || data.count() != graph().tensor(data).count) {
    fail("a scatter needs a whole dense tensor, got a view of shape {}", to_string(data.shape()));
  }
  const Value source = broadcast_to(state_->resolve(updates), access.shape);
  const bool in_place = graph().tensor(data).role == Role::Persistent;

  if (!in_place) {
    Access even = access;
    absorb_even_indices(graph(), even);
    if (even.indices.empty()) {
      const Value merged =
          combine == Combine::Replace ? source : apply(op_of(combine), {data.tensor, data.type, even.data}, source);
      if (Value result = replace_box(*state_, data, even.data, merged)) return result;
    }
  }

  std::vector<Value> inputs = {in_place ? Value{} : data, source};
  inputs.insert(inputs.end(), access.indices.begin(), access.indices.end());
  const Scatter primitive{access.data, combine};
  if (in_place) {
    state_->append({primitive, std::move(inputs), {data}});
    return data;
  }
  const Value result = state_->emit_one(primitive, std::move(inputs), data.type, View::dense(data.shape()));
  return combine == Combine::Add || combine == Combine::Mul ? wrap(*state_, result) : result;
}

}  // namespace recurra
