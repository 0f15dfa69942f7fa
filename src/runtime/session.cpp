#include "recurra/session.hpp"

#include <algorithm>

#include "runtime/bound_call.hpp"
#include "runtime/callers_buffers.hpp"
#include "runtime/engine.hpp"
#include "runtime/stack_vector.hpp"

namespace recurra {
namespace {

class NewArrays final : public OutputAllocator {
 public:
  void* allocate(std::size_t /*output*/, DataType type, const Shape& shape) override {
    return arrays.emplace_back(type, shape).data();
  }

  std::vector<Array> arrays;
};

/// The arguments of one call, checked. Those of the variables are left for a Variables::Turn.
class CheckedArguments : public StackVector<CallArgument> {
 public:
  CheckedArguments(const Signature& signature, std::span<const Feed> feeds) : StackVector(signature.slots().size()) {
    resize(signature.slots().size());
    signature.check(feeds, *this);
  }
};

/// A call that has been checked and planned, and has an executable to itself.
struct PreparedCall {
  PreparedCall(Engine& engine, std::span<const Feed> feeds)
      : arguments(engine.signature, feeds),
        variables(engine.variables, arguments),
        plan(engine.plan_for(arguments, Transfers::All)),
        lease(plan->program()) {}

  CheckedArguments arguments;
  Variables::Turn variables;
  std::shared_ptr<Plan> plan;
  Program::Lease lease;
};

}  // namespace

InferenceSession::InferenceSession(const LoadedModel& model, const SessionOptions& options)
    : model_(model), engine_(std::make_shared<Engine>(model.model_, options)) {}

const std::vector<TensorInfo>& InferenceSession::get_inputs() const { return engine_->signature.required_inputs(); }

std::size_t InferenceSession::output_index(std::string_view name) const {
  return engine_->signature.output_index(name);
}

std::string InferenceSession::device() const {
  return engine_->devices.is_automatic() ? "auto" : engine_->devices.primary()->device().id;
}

void InferenceSession::run(List<Feed> feeds, OutputAllocator& outputs) const {
  PreparedCall call(*engine_, feeds);
  const Program& program = call.plan->program();
  const std::vector<Shape>& shapes = program.output_shapes();
  const std::size_t model_outputs = engine_->model->outputs.size();
  StackVector<void*> targets(shapes.size());
  for (std::size_t output = 0; output < shapes.size(); ++output) {
    targets.push_back(output < model_outputs
                          ? outputs.allocate(output, program.graph().outputs[output].type, shapes[output])
                          : call.variables.next(output - model_outputs, shapes[output]));
  }
  call.lease.run(call.arguments, targets);
  call.variables.commit();
}

std::vector<Array> InferenceSession::run(List<Feed> feeds) const {
  NewArrays outputs;
  run(feeds, outputs);
  return std::move(outputs.arrays);
}

void InferenceSession::run(List<Feed> feeds, List<OutputBuffer> outputs) const {
  CallersBuffers buffers(*engine_, outputs);
  run(feeds, buffers);
}

Bound InferenceSession::bind(List<Feed> feeds) const { return Bound(std::make_unique<BoundCall>(engine_, feeds)); }

void InferenceSession::reset() const { engine_->variables.reset(); }

PlanReport InferenceSession::report(List<Feed> feeds) const {
  const PreparedCall call(*engine_, feeds);
  return call.plan->report(engine_->signature, call.lease.executable());
}

PlanReport InferenceSession::profile(List<Feed> feeds) const {
  const PreparedCall call(*engine_, feeds);
  const std::vector<std::size_t>& slots = call.plan->program().slots();
  for (std::size_t input = 0; input < slots.size(); ++input) call.lease.upload(input, call.arguments[slots[input]]);
  Executable& executable = call.lease.executable();
  executable.start(Transfers::None);
  executable.finish();
  PlanReport report = call.plan->report(engine_->signature, executable);
  report.launches = executable.profile();
  return report;
}

CacheReport InferenceSession::cache_report() const { return engine_->plans.report(); }

}  // namespace recurra
