#include "runtime/bound_call.hpp"

#include <algorithm>
#include <cstring>

#include "graph/text.hpp"

namespace recurra {

BoundCall::BoundCall(std::shared_ptr<Engine> engine, std::span<const Feed> feeds)
    : engine_(std::move(engine)), arguments_(engine_->signature.slots().size()), copies_(arguments_.size()) {
  engine_->signature.check(feeds, arguments_);
  const Variables::Turn variables(engine_->variables, arguments_);
  replan();
}

std::optional<std::size_t> BoundCall::input_for(std::size_t slot, const CallArgument& argument) const {
  const Program& program = plan_->program();
  const auto found = std::ranges::find(program.slots(), slot);
  if (found == program.slots().end()) return std::nullopt;
  const std::size_t input = found - program.slots().begin();
  if (!std::ranges::equal(program.graph().inputs[input].shape(), argument.shape)) return std::nullopt;
  return input;
}

void BoundCall::store(std::size_t slot, CallArgument argument) {
  const std::optional<std::size_t> input = input_for(slot, argument);
  if (input) lease_->upload(*input, argument);
  Array& copy = copies_[slot];
  if (input && is_stored_as_is(argument.type)) {
    argument.data = lease_->executable().input_memory(*input);
    copy = {};
  } else {
    if (copy.data() == nullptr || copy.shape() != argument.shape) copy = Array(argument.type, argument.shape);
    if (argument.count > 0) std::memmove(copy.data(), argument.data, copy.bytes());
    argument.data = copy.data();
  }
  arguments_[slot] = argument;
  plan_may_be_stale_ |= !input || !plan_->guards().empty();
}

void BoundCall::replan() {
  std::shared_ptr<Plan> plan = engine_->plan_for(arguments_, Transfers::None);
  if (plan != plan_) {
    // The arguments may point into the old executable, which another call could take as soon as it is given back.
    Program::Lease lease(plan->program());
    const std::vector<std::size_t>& slots = plan->program().slots();
    for (std::size_t input = 0; input < slots.size(); ++input) {
      const CallArgument& argument = arguments_[slots[input]];
      lease.upload(input, argument);
      if (!is_stored_as_is(argument.type) && argument.data != copies_[slots[input]].data()) {
        copies_[slots[input]] = argument.copy();
      }
    }
    for (std::size_t input = 0; input < slots.size(); ++input) {
      CallArgument& argument = arguments_[slots[input]];
      const bool as_is = is_stored_as_is(argument.type);
      argument.data = as_is ? lease.executable().input_memory(input) : copies_[slots[input]].data();
    }
    lease_.emplace(std::move(lease));
    plan_ = std::move(plan);
    has_results_ = false;
  }
  plan_may_be_stale_ = false;
}

void BoundCall::set(const Feed& feed) {
  const std::size_t slot = engine_->signature.slot_index(feed.name);
  const std::lock_guard lock(mutex_);
  const CallArgument& old = arguments_[slot];
  Feed shaped = feed;
  if (!feed.shape && old.present && old.count == feed.count) shaped.shape = old.shape;
  const CallArgument argument = engine_->signature.check(slot, shaped);
  if (argument.present) store(slot, argument);
}

void BoundCall::run() {
  const std::lock_guard lock(mutex_);
  has_results_ = false;
  // Variables belong to the session, so they alone travel at each run.
  const std::size_t variable_count = engine_->model->variables.size();
  Variables::Turn variables(engine_->variables, arguments_);
  for (std::size_t slot = arguments_.size() - variable_count; slot < arguments_.size(); ++slot) {
    store(slot, arguments_[slot]);
  }
  if (plan_may_be_stale_) replan();

  lease_->executable().start(Transfers::None);
  lease_->executable().finish();

  for (std::size_t variable = 0; variable < variable_count; ++variable) {
    const std::size_t output = engine_->model->outputs.size() + variable;
    download(output, variables.next(variable, plan_->program().output_shapes()[output]));
  }
  variables.commit();
  has_results_ = true;
}

void BoundCall::download(std::size_t output, void* destination) {
  const Value& value = plan_->program().graph().outputs[output];
  lease_->executable().download(output);
  copy_from_elements(value.type, lease_->executable().output_memory(output), destination, value.count());
}

void BoundCall::expect_results() const {
  if (!has_results_) fail("there are no outputs yet: expected a successful run() first");
}

std::vector<Array> BoundCall::outputs() {
  const std::lock_guard lock(mutex_);
  expect_results();
  const Program& program = plan_->program();
  std::vector<Array> arrays;
  for (std::size_t output = 0; output < engine_->model->outputs.size(); ++output) {
    arrays.emplace_back(program.graph().outputs[output].type, program.output_shapes()[output]);
    download(output, arrays.back().data());
  }
  return arrays;
}

void BoundCall::read(const OutputBuffer& buffer) {
  const std::size_t output = engine_->signature.output_index(buffer.name);
  const std::lock_guard lock(mutex_);
  expect_results();
  const Program& program = plan_->program();
  check_buffer(buffer, program.graph().outputs[output].type, program.output_shapes()[output]);
  download(output, buffer.data);
}

Shape BoundCall::output_shape(std::string_view name) {
  const std::size_t output = engine_->signature.output_index(name);
  const std::lock_guard lock(mutex_);
  return plan_->program().output_shapes()[output];
}

PlanReport BoundCall::report() {
  const std::lock_guard lock(mutex_);
  return plan_->report(engine_->signature, lease_->executable());
}

Bound::Bound(std::unique_ptr<BoundCall> call) : call_(std::move(call)) {}
Bound::Bound(Bound&&) noexcept = default;
Bound& Bound::operator=(Bound&&) noexcept = default;
Bound::~Bound() = default;

void Bound::set(const Feed& feed) { call_->set(feed); }
void Bound::run() { call_->run(); }
std::vector<Array> Bound::outputs() { return call_->outputs(); }
void Bound::read(const OutputBuffer& buffer) { call_->read(buffer); }
Shape Bound::output_shape(std::string_view name) { return call_->output_shape(name); }
PlanReport Bound::report() { return call_->report(); }

}  // namespace recurra
