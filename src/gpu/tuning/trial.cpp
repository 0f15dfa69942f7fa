#include "gpu/tuning/trial.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>

#include "cpu/cpu_backend.hpp"
#include "cpu/parallel_copy.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// Of the largest result. They tell a wrong kernel from a right one; the tests hold kernels to far less.
constexpr double kFp32Tolerance = 1e-3;
constexpr double kFp16Tolerance = 2e-2;
/// About 1e19 as a float.
constexpr std::uint32_t kUnwritten = 0x5F5F5F5F;
constexpr int kFewestRuns = 3;
constexpr int kMostRuns = 50;
constexpr std::chrono::milliseconds kTimingBudget(10);

// Integers may be lengths or indices. Lengths are full, since that is the time that matters, and indices zero.
void fill_input(std::byte* memory, const Graph& graph, TensorId id, std::minstd_rand& random) {
  std::int64_t integer = 0;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<Recurrence>(node.primitive) && node.inputs[Recurrence::kLengths].tensor == id) {
      integer = node.inputs[Recurrence::kX].shape()[0];
    }
  }
  const Tensor& tensor = graph.tensors[id];
  if (tensor.element == Element::F32) {
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::generate_n(reinterpret_cast<float*>(memory), tensor.count, [&] { return uniform(random); });
  } else if (tensor.element == Element::I32) {
    std::fill_n(reinterpret_cast<std::int32_t*>(memory), tensor.count, static_cast<std::int32_t>(integer));
  } else {
    std::fill_n(reinterpret_cast<std::int64_t*>(memory), tensor.count, integer);
  }
}

/// Of the expected numbers, and of their differences from the actual ones.
struct Largest {
  double expected = 0;
  double difference = 0;
};

template <class Number>
void compare(const std::byte* expected, const std::byte* actual, const View& view, int axis, std::int64_t offset,
             Largest& largest) {
  const std::int64_t size = axis < view.rank() ? view.shape[axis] : 1;
  const std::int64_t stride = axis < view.rank() ? view.strides[axis] : 0;
  for (std::int64_t k = 0; k < size; ++k, offset += stride) {
    if (axis + 1 < view.rank()) {
      compare<Number>(expected, actual, view, axis + 1, offset, largest);
      continue;
    }
    const auto wanted = static_cast<double>(reinterpret_cast<const Number*>(expected)[offset]);
    const auto got = static_cast<double>(reinterpret_cast<const Number*>(actual)[offset]);
    if (std::isfinite(got - wanted)) {
      largest = {std::max(largest.expected, std::abs(wanted)), std::max(largest.difference, std::abs(got - wanted))};
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      largest.difference = HUGE_VAL;
    }
  }
}

double fastest_run_us(Executable& executable) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + kTimingBudget;
  Clock::duration fastest = Clock::duration::max();
  for (int run = 0; run < kFewestRuns || (run < kMostRuns && Clock::now() < deadline); ++run) {
    const Clock::time_point start = Clock::now();
    executable.start(Transfers::None);
    executable.finish();
    fastest = std::min(fastest, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(fastest).count();
}

}  // namespace

Trial Trial::of_node(const Node& node, const Graph& graph) {
  auto alone = std::make_shared<Graph>();
  Node& copy = alone->nodes.emplace_back(node);
  std::vector<Value> compared;
  for (const Role role : {Role::Input, Role::Output}) {
    std::map<TensorId, TensorId> renamed;
    for (Value& value : role == Role::Input ? copy.inputs : copy.outputs) {
      if (!value) continue;
      const auto [name, is_new] = renamed.try_emplace(value.tensor, alone->tensors.size());
      Tensor tensor = graph.tensor(value);
      value.tensor = name->second;
      if (role == Role::Output) compared.push_back(value);
      if (!is_new) continue;
      if (tensor.role != Role::Constant) {
        tensor.role = role;
        const DataType type = tensor.element == value.element() ? value.type : DataType::Int32;
        (role == Role::Input ? alone->inputs : alone->outputs)
            .push_back({value.tensor, type, View::dense({tensor.count})});
      }
      alone->tensors.push_back(std::move(tensor));
    }
  }
  return {std::move(alone), std::move(compared)};
}

Trial Trial::of_graph(std::shared_ptr<const Graph> graph) {
  std::vector<Value> compared = graph->outputs;
  return {std::move(graph), std::move(compared)};
}

Trial::Trial(std::shared_ptr<const Graph> graph, std::vector<Value> compared)
    : graph_(std::move(graph)), compared_(std::move(compared)) {
  const std::shared_ptr<Backend> host = cpu::make_backend({});
  std::vector<std::shared_ptr<PersistentMemory>> state;
  for (const TensorId id : graph_->persistent) state.push_back(host->allocate(graph_->tensors[id].bytes()));
  trusted_ = host->compile(graph_, std::move(state), false);
  std::minstd_rand random;  // The same every time, so that a failed check can be repeated.
  for (std::size_t k = 0; k < graph_->inputs.size(); ++k) {
    fill_input(trusted_->input_memory(k), *graph_, graph_->inputs[k].tensor, random);
  }
  trusted_->start(Transfers::All);
  trusted_->finish();
}

std::string Trial::check(GpuExecutable& executable, Precision precision) const {
  for (std::size_t k = 0; k < graph_->inputs.size(); ++k) {
    const std::int64_t bytes = graph_->tensor(graph_->inputs[k]).bytes();
    if (bytes > 0) cpu::parallel_copy(executable.input_memory(k), trusted_->input_memory(k), bytes);
  }
  // The memory may still hold the last candidate's results.
  executable.fill_outputs(kUnwritten);
  executable.start(Transfers::All);
  executable.finish();
  for (const Value& value : compared_) {
    const auto k = std::ranges::find(graph_->outputs, value.tensor, &Value::tensor) - graph_->outputs.begin();
    constexpr std::array kByElement = {compare<float>, compare<std::int32_t>, compare<std::int64_t>};
    Largest largest;
    kByElement[static_cast<std::size_t>(value.element())](trusted_->output_memory(k), executable.output_memory(k),
                                                          value.view, 0, value.view.offset, largest);
    if (largest.difference > largest.expected * (precision == Precision::Fp16 ? kFp16Tolerance : kFp32Tolerance)) {
      return text("wrong by {:.3g} in results of up to {:.3g}", largest.difference, largest.expected);
    }
  }
  return {};
}

Trial::Outcome Trial::measure(const std::shared_ptr<Context>& context, const PlanRequest& request) const {
  try {
    std::vector<Location> state;
    for (const TensorId id : graph_->persistent) {
      state.push_back(PersistentBuffer(*context->device, graph_->tensors[id].bytes()).location);
    }
    GpuExecutable executable(context, graph_, std::move(state), request, Recovery::None);
    std::string fault = check(executable, context->options.precision);
    return {fault.empty() ? fastest_run_us(executable) : 0, std::move(fault)};
  } catch (const Error& error) {
    return {0, error.what()};
  }
}

}  // namespace recurra::gpu
