// libFuzzer's entry point for both importers: import a file, trace it for its declared shapes, and run it if it is
// small. Anything but a recurra::Error is a fault.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "cpu/cpu_backend.hpp"
#include "graph/text.hpp"
#include "import/common/model.hpp"

namespace recurra {
namespace {

// The engine's own limits allow gigabytes, which the fuzzer would report as a lack of memory or a hang.
constexpr std::int64_t kMostElements = 1 << 16;
constexpr std::int64_t kOpenSize = 2;

void expect_small(std::int64_t count) {
  if (count > kMostElements) fail("{} elements are too many to fuzz", count);
}

// Runs graphs on the CPU, with every input all ones.
class SmallHost final : public TraceHost {
 public:
  std::vector<ConstantPtr> fold(const Graph& graph) override {
    for (const Tensor& tensor : graph.tensors) expect_small(tensor.count);
    for (const Node& node : graph.nodes) {
      for (const Value& input : node.inputs) expect_small(input.count());
    }
    return cpu::evaluate(graph);
  }

  ConstantPtr read(Graph probe, bool /*speculative*/) override { return run(std::move(probe))[0]; }

  std::vector<ConstantPtr> run(Graph graph) {
    for (const Value& input : graph.inputs) {
      Tensor& tensor = graph.tensors[input.tensor];
      expect_small(tensor.count);
      tensor.role = Role::Constant;
      tensor.constant = ones(tensor);
    }
    graph.inputs.clear();
    return fold(graph);
  }

 private:
  static ConstantPtr ones(const Tensor& tensor) {
    const auto count = static_cast<std::size_t>(tensor.count);
    if (tensor.element == Element::F32)
      return Constant::from(DataType::Float32, std::vector<float>(count, 1).data(), tensor.count);
    if (tensor.element == Element::I32)
      return Constant::from(DataType::Int32, std::vector<std::int32_t>(count, 1).data(), tensor.count);
    return Constant::from(DataType::Int64, Dims(count, 1).data(), tensor.count);
  }
};

void import_and_run(std::span<const std::byte> contents) {
  const auto copy = std::make_shared<std::vector<std::byte>>(contents.begin(), contents.end());
  const std::shared_ptr<const Model> model = import_model({.bytes = *copy, .owner = copy, .writable = true});
  SmallHost host;
  Builder builder(host);
  std::vector<Value> values;
  for (const TensorInfo& input : model->inputs) {
    Dims shape;
    for (const Dimension& axis : input.shape.value_or(std::vector<Dimension>(1)))
      shape.push_back(axis.size.value_or(kOpenSize));
    values.push_back(builder.input(input.type, shape));
  }
  values.resize(values.size() + model->overridable.size());
  for (const Variable& variable : model->variables) values.push_back(builder.input(variable.type, variable.shape));
  host.run(builder.finish(model->trace(builder, values)));
}

}  // namespace
}  // namespace recurra

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    recurra::import_and_run(std::as_bytes(std::span(data, size)));
  } catch (const recurra::Error&) {
    return 0;
  }
  return 0;
}
