#include "runtime/program.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace recurra {
namespace {

/// Past this, a burst of threads or of bound calls leaves no further executables behind.
constexpr std::int64_t kIdleByteLimit = std::int64_t{256} << 20;

bool overlaps_any(std::span<const std::byte> output, Arguments arguments) {
  const std::less<const std::byte*> before;
  return std::ranges::any_of(arguments, [&](const CallArgument& argument) {
    const auto* first = static_cast<const std::byte*>(argument.data);
    return before(first, output.data() + output.size()) && before(output.data(), first + argument.bytes().size());
  });
}

}  // namespace

struct Program::Instance {
  std::unique_ptr<Executable> executable;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  /// Elements that cannot be in the caller's memory: those of each input, then of each output. Made on first need.
  std::vector<Array> staging;
  std::int64_t bytes = 0;
  std::unique_ptr<Instance> next_idle;

  void count_memory(Program& program, std::int64_t more) {
    bytes += more;
    program.memory_bytes_ += more;
  }

  void* stage(Program& program, std::size_t index, const Value& value) {
    if (staging[index].data() == nullptr) {
      staging[index] = Array(DataType::UInt8, {program.graph().tensor(value).bytes()});
      count_memory(program, static_cast<std::int64_t>(staging[index].bytes()));
    }
    return staging[index].data();
  }
};

Program::Program(PlacedGraph placed, std::vector<std::size_t> slots, bool check_indices)
    : placed_(std::move(placed)), slots_(std::move(slots)), check_indices_(check_indices) {
  for (const Value& output : graph().outputs) output_shapes_.emplace_back(output.shape());
}

Program::~Program() {
  // One by one, since a long stack would otherwise be destroyed by recursion.
  while (idle_) idle_ = std::move(idle_->next_idle);
}

Program::Lease::Lease(Program& program) : program_(program) {
  {
    const std::lock_guard lock(program.mutex_);
    if (program.idle_) {
      instance_ = std::move(program.idle_);
      program.idle_ = std::move(instance_->next_idle);
      program.idle_bytes_ -= instance_->bytes;
      return;
    }
  }
  const Graph& graph = program.graph();
  instance_ = std::make_unique<Instance>();
  instance_->executable = program.placed_.backend->compile(program.placed_.graph, {}, program.check_indices_);
  instance_->inputs.resize(graph.inputs.size());
  instance_->outputs.resize(graph.outputs.size());
  instance_->staging.resize(graph.inputs.size() + graph.outputs.size());
  instance_->count_memory(program, instance_->executable->memory_bytes());
}

Program::Lease::Lease(Lease&&) noexcept = default;

Program::Lease::~Lease() {
  if (!instance_) return;
  const std::lock_guard lock(program_.mutex_);
  if (program_.idle_ && program_.idle_bytes_ + instance_->bytes > kIdleByteLimit) {
    program_.memory_bytes_ -= instance_->bytes;
    return;
  }
  program_.idle_bytes_ += instance_->bytes;
  instance_->next_idle = std::move(program_.idle_);
  program_.idle_ = std::move(instance_);
}

Executable& Program::Lease::executable() const { return *instance_->executable; }

void Program::Lease::run(Arguments arguments, std::span<void* const> outputs) {
  const Graph& graph = program_.graph();
  Instance& instance = *instance_;
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const CallArgument& argument = arguments[program_.slots_[input]];
    instance.inputs[input] = argument.data;
    if (is_usable_in_place(argument.type, argument.data)) continue;
    void* elements = instance.stage(program_, input, graph.inputs[input]);
    copy_to_elements(argument.type, argument.data, elements, argument.count);
    instance.inputs[input] = elements;
  }
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const Value& value = graph.outputs[output];
    const std::size_t bytes = graph.tensor(value).bytes();
    void* target = outputs[output];
    const bool is_direct = target != nullptr && is_usable_in_place(value.type, target) &&
                           !overlaps_any({static_cast<const std::byte*>(target), bytes}, arguments);
    instance.outputs[output] = is_direct ? target : instance.stage(program_, graph.inputs.size() + output, value);
  }

  instance.executable->run(instance.inputs, instance.outputs);

  for (std::size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output] == nullptr || outputs[output] == instance.outputs[output]) continue;
    const Value& value = graph.outputs[output];
    copy_from_elements(value.type, instance.outputs[output], outputs[output], graph.tensor(value).count);
  }
}

std::span<const std::byte> Program::Lease::unclaimed_output(std::size_t output) const {
  const Array& elements = instance_->staging[instance_->inputs.size() + output];
  return {static_cast<const std::byte*>(elements.data()), elements.bytes()};
}

void Program::Lease::upload(std::size_t input, const CallArgument& argument) const {
  copy_to_elements(argument.type, argument.data, executable().input_memory(input), argument.count);
  executable().upload(input);
}

}  // namespace recurra
