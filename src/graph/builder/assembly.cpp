#include "graph/builder/assembly.hpp"

#include "graph/layout.hpp"
#include "graph/views.hpp"

namespace recurra {

Assembly::Assembly(Recorder& recorder, DataType type, View layout)
    : recorder_(recorder), type_(type), layout_(std::move(layout)) {}

void Assembly::place(const Value& piece, const Dims& start) {
  if (piece.count() == 0) return;
  View box{piece.shape(), layout_.strides};
  for (int axis = 0; axis < box.rank(); ++axis) box.offset += start[axis] * box.strides[axis];
  sources_.push_back(recorder_.resolve(piece));
  places_.push_back(new_output(type_, std::move(box)));
}

void Assembly::place_around(Value background, const Dims& start, const Dims& sizes) {
  // The outermost axis is peeled first, which leaves the longest runs.
  Dims corner(start.size());
  for (const std::int64_t axis : memory_order(layout_)) {
    if (sizes[axis] == layout_.shape[axis]) continue;
    const std::int64_t end = start[axis] + sizes[axis];
    place(slice(background, axis, 0, start[axis]), corner);
    corner[axis] = end;
    place(slice(background, axis, end, layout_.shape[axis] - end), corner);
    corner[axis] = start[axis];
    background = slice(std::move(background), axis, start[axis], sizes[axis]);
  }
}

Value Assembly::finish() {
  if (sources_.empty()) return recorder_.zeros(type_, layout_.shape);
  return {recorder_.emit(Copy{}, std::move(sources_), std::move(places_))[0].tensor, type_, layout_};
}

}  // namespace recurra
