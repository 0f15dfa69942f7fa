#include "runtime/variables.hpp"

#include <algorithm>
#include <cstring>

namespace recurra {

Array initial_value(const Variable& variable) {
  Array value(variable.type, variable.shape);
  if (variable.initial) {
    copy_from_elements(variable.type, variable.initial->data(), value.data(), value.count());
  } else {
    std::memset(value.data(), 0, value.bytes());
  }
  return value;
}

Variables::Variables(const Model& model) : declared_(model.variables), next_(declared_.size()) {
  for (const Variable& variable : declared_) current_.push_back(initial_value(variable));
}

void Variables::reset() {
  const std::lock_guard lock(mutex_);
  std::ranges::transform(declared_, current_.begin(), initial_value);
}

Variables::Turn::Turn(Variables& variables, std::span<CallArgument> arguments) : variables_(variables) {
  if (variables.declared_.empty()) return;
  lock_ = std::unique_lock(variables.mutex_);
  std::ranges::transform(variables.current_, arguments.last(variables.current_.size()).begin(), CallArgument::of);
}

void* Variables::Turn::next(std::size_t variable, const Shape& shape) {
  Array& value = variables_.next_[variable];
  if (value.data() == nullptr || value.shape() != shape) value = Array(variables_.declared_[variable].type, shape);
  return value.data();
}

void Variables::Turn::commit() {
  if (lock_) variables_.current_.swap(variables_.next_);
}

}  // namespace recurra
