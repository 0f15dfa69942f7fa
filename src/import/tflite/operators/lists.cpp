#include <algorithm>

#include "graph/operations/arrangement.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/common/limits.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

const TensorList& list_of(const Operation& op) {
  const std::int64_t number = op.integer(0);
  if (number < 0 || number >= std::ssize(op.tracer.lists)) fail("input 0 is not a tensor list");
  return op.tracer.lists[number];
}

void give_list(Operation& op, TensorList list) {
  if (list.size < 0 || list.size > kMaxLoopTrips)
    fail("a list may have 0 to {} items, but has {}", kMaxLoopTrips, list.size);
  op.give(op.builder.scalar(DataType::Int32, static_cast<double>(op.tracer.lists.size())));
  op.tracer.lists.push_back(std::move(list));
}

std::int64_t index_in(const Operation& op, const TensorList& list) {
  const std::int64_t index = op.integer(1);
  if (index < 0 || index >= list.size) fail("index {} is outside a list of {} items", index, list.size);
  return index;
}

// An item that was never set. The operator's input `shape` may know sizes that the list does not.
Value unset_item(const Operation& op, const TensorList& list, std::int64_t index, int shape) {
  if (list.stacked) return select(list.stacked, 0, index);
  const bool known = std::ranges::count(list.item_shape, -1) == 0;
  return filled(op.builder, op.output_tensor().type(), known ? list.item_shape : op.integers(shape), 0);
}

void from_tensor(Operation& op) {
  const Value x = op.input(0);
  give_list(op, {.size = x.shape()[normalize_axis(0, x.rank())],
                 .item_shape = {x.shape().begin() + 1, x.shape().end()},
                 .stacked = x});
}

void set_item(Operation& op) {
  const TensorList& list = list_of(op);
  const Value item = op.input(2);
  give_list(op, {list.size, item.shape(), list.stacked, &list, index_in(op, list), item});
}

void get_item(Operation& op) {
  const TensorList& list = list_of(op);
  const std::int64_t index = index_in(op, list);
  const TensorList* version = &list;
  for (; version->item && version->index != index; version = version->earlier) op.tracer.budget.spend();
  op.give(version->item ? version->item : unset_item(op, list, index, 2));
}

void stack_items(Operation& op) {
  const TensorList& list = list_of(op);
  std::vector<Value> all(list.size);
  for (const TensorList* version = &list; version->item; version = version->earlier) {
    op.tracer.budget.spend();
    if (!all[version->index]) all[version->index] = version->item;
  }
  for (std::int64_t index = 0; index < list.size; ++index) {
    op.tracer.budget.spend();
    if (!all[index]) all[index] = unset_item(op, list, index, 1);
  }
  if (list.size > 0) return op.give(stack(op.builder, all, 0));
  const TensorList blank = {.item_shape = list.item_shape};
  op.give(slice(unsqueeze(unset_item(op, blank, 0, 1), 0), 0, 0, 0));
}

}  // namespace

// Keras keeps a loop's sequences in these TensorFlow operators when the converter may select them.
Lowerings list_lowerings() {
  return {
      {"CUSTOM:FlexTensorListFromTensor", from_tensor},
      {"CUSTOM:FlexTensorListGetItem", get_item},
      {"CUSTOM:FlexTensorListLength",
       [](Operation& op) { op.give(op.builder.scalar(DataType::Int32, static_cast<double>(list_of(op).size))); }},
      {"CUSTOM:FlexTensorListReserve",
       [](Operation& op) { give_list(op, {.size = op.integer(1), .item_shape = op.integers(0)}); }},
      {"CUSTOM:FlexTensorListSetItem", set_item},
      {"CUSTOM:FlexTensorListStack", stack_items},
  };
}

}  // namespace recurra::tflite
