#include "gpu/tuning/trial.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "cpu/cpu_backend.hpp"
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

template <class Number, class Source>
void fill_with(std::vector<std::byte>& array, const Source& next) {
  for (std::size_t offset = 0; offset < array.size(); offset += sizeof(Number)) {
    const auto number = static_cast<Number>(next());
    std::memcpy(&array[offset], &number, sizeof number);
  }
}

// Integers may be lengths or indices. Lengths are full, since that is the time that matters, and indices zero.
std::vector<std::byte> random_input(const Graph& graph, TensorId id, std::minstd_rand& random) {
  std::int64_t integer = 0;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<Recurrence>(node.primitive) && node.inputs[Recurrence::kLengths].tensor == id) {
      integer = node.inputs[Recurrence::kX].shape()[0];
    }
  }
  const Tensor& tensor = graph.tensors[id];
  std::vector<std::byte> array(tensor.bytes());
  std::uniform_real_distribution<float> uniform(-1, 1);
  if (tensor.element == Element::F32) fill_with<float>(array, [&] { return uniform(random); });
  if (tensor.element == Element::I32) fill_with<std::int32_t>(array, [&] { return integer; });
  return array;
}

double number_at(const std::vector<std::byte>& array, Element element, std::int64_t offset) {
  const auto read = [&](auto number) {
    std::memcpy(&number, &array[offset * sizeof number], sizeof number);
    return static_cast<double>(number);
  };
  if (element == Element::F32) return read(float{});
  return element == Element::I32 ? read(std::int32_t{}) : read(std::int64_t{});
}

template <class Visit>
void for_each_offset(const View& view, int axis, std::int64_t offset, const Visit& visit) {
  if (axis == view.rank()) return visit(offset);
  for (std::int64_t k = 0; k < view.shape[axis]; ++k)
    for_each_offset(view, axis + 1, offset + k * view.strides[axis], visit);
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
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp): a failed check should be repeatable.
  for (const Value& input : graph_->inputs) inputs_.push_back(random_input(*graph_, input.tensor, random));
  const std::shared_ptr<Backend> trusted = cpu::make_backend({});
  std::vector<std::shared_ptr<PersistentMemory>> state;
  for (const TensorId id : graph_->persistent) state.push_back(trusted->allocate(graph_->tensors[id].bytes()));
  expected_ = run(*trusted->compile(graph_, std::move(state), false));
}

std::vector<Trial::Array> Trial::run(Executable& executable) const {
  std::vector<Array> outputs;
  outputs.reserve(graph_->outputs.size());
  std::vector<const void*> sources;
  std::vector<void*> destinations;
  for (const Array& input : inputs_) sources.push_back(input.data());
  for (const Value& output : graph_->outputs)
    destinations.push_back(outputs.emplace_back(graph_->tensor(output).bytes()).data());
  executable.run(sources, destinations);
  return outputs;
}

std::string Trial::difference(const std::vector<Array>& outputs, Precision precision) const {
  for (const Value& value : compared_) {
    const auto k = std::ranges::find(graph_->outputs, value.tensor, &Value::tensor) - graph_->outputs.begin();
    double largest = 0;
    double worst = 0;
    for_each_offset(value.view, 0, value.view.offset, [&](std::int64_t offset) {
      const double expected = number_at(expected_[k], value.element(), offset);
      const double actual = number_at(outputs[k], value.element(), offset);
      if (std::isfinite(expected)) largest = std::max(largest, std::abs(expected));
      if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return;
      worst = std::isfinite(actual - expected) ? std::max(worst, std::abs(actual - expected)) : HUGE_VAL;
    });
    if (worst > largest * (precision == Precision::Fp16 ? kFp16Tolerance : kFp32Tolerance)) {
      return text("wrong by {:.3g} in results of up to {:.3g}", worst, largest);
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
    // The memory may still hold the last candidate's results.
    executable.fill_outputs(kUnwritten);
    if (std::string fault = difference(run(executable), context->options.precision); !fault.empty())
      return {0, std::move(fault)};
    return {fastest_run_us(executable), {}};
  } catch (const Error& error) {
    return {0, error.what()};
  }
}

}  // namespace recurra::gpu
