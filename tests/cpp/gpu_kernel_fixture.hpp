// Runs graphs of primitives over random layouts on a GPU, and compares every output with the CPU's.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>

#include "cpu/cpu_backend.hpp"
#include "gpu/execution/gpu_executable.hpp"
#include "gpu/gpu_backend.hpp"

namespace recurra::gpu {

struct Setting {
  const char* api;
  Storage storage;
  bool is_small;
};

inline std::string setting_name(const testing::TestParamInfo<Setting>& info) {
  return info.param.api + std::string(info.param.storage == Storage::Image ? "_image" : "_buffer") +
         (info.param.is_small ? "_small" : "");
}

/// RECURRA_TEST_ROUNDS=20 runs every combination of settings, and that many times the random cases.
inline int test_rounds() {
  const char* rounds = std::getenv("RECURRA_TEST_ROUNDS");
  return rounds != nullptr ? std::stoi(rounds) : 1;
}

/// By default each API meets both storages and the mask.
inline std::vector<Setting> settings() {
  std::vector<Setting> all;
  for (const std::string_view api : {"vulkan", "opencl"}) {
    for (const Storage storage : {Storage::Buffer, Storage::Image}) {
      for (const bool is_small : {false, true}) {
        const bool is_quick = is_small == ((api == "vulkan") == (storage == Storage::Image));
        if (is_quick || test_rounds() > 1) all.push_back({api.data(), storage, is_small});
      }
    }
  }
  return all;
}

inline std::vector<Setting> each_api() {
  return {{"vulkan", Storage::Buffer, false}, {"opencl", Storage::Buffer, false}};
}

/// Each input in turn is an operand, and then comes `op` of the first three.
inline Expression applying(ScalarOp op, const std::vector<Value>& inputs, Element result) {
  Expression expression;
  for (const Value& input : inputs)
    expression.terms.push_back({ScalarOp::Operand, input.element(), {}, std::ssize(expression.terms)});
  expression.results = {static_cast<std::int32_t>(inputs.size())};
  expression.terms.push_back({op, result, {0, 1, 2}});
  return expression;
}

/// Adds the one further operand to the result.
inline Expression adding_epilogue(Element element) {
  return {{{ScalarOp::Result, element}, {ScalarOp::Operand, element}, {ScalarOp::Add, element, {0, 1}}}, {2}};
}

class GpuTest : public testing::TestWithParam<Setting> {
 protected:
  using Array = std::vector<std::byte>;
  static constexpr std::uint32_t kMark = 0x7B7B7B7B;

  std::int64_t pick(std::int64_t low, std::int64_t high) { return std::uniform_int_distribution(low, high)(random_); }
  template <class T>
  T pick_from(std::initializer_list<T> choices) {
    return choices.begin()[pick(0, std::ssize(choices) - 1)];
  }
  DataType any_type() { return pick_from({DataType::Float32, DataType::Float32, DataType::Int32, DataType::Int64}); }

  Dims random_shape(std::int64_t rank, std::int64_t most_elements) {
    for (Dims shape(rank);;) {
      for (std::int64_t& size : shape) size = pick_from({1, 2, 3, 4, 4, 5, 8, 16, 17, 33, 64, 100, 1100});
      if (element_count(shape) <= most_elements) return shape;
    }
  }

  /// Random cases for one graph. PoCL takes several times as long as lavapipe to compile each.
  static int cases() { return test_rounds() * (std::string_view(GetParam().api) == "vulkan" ? 4 : 1); }

  Value dense(Role role, const Dims& shape, DataType type = DataType::Float32) {
    const Value whole = {static_cast<TensorId>(graph_.tensors.size()), type, View::dense(shape)};
    graph_.tensors.push_back({element_of(type), whole.count(), role});
    if (role == Role::Input) graph_.inputs.push_back(whole);
    if (role == Role::Output) graph_.outputs.push_back(whole);
    if (role == Role::Persistent) graph_.persistent.push_back(whole.tensor);
    return whole;
  }

  /// A new tensor, viewed with shuffled, spaced, reversed or broadcast axes.
  Value strided(Role role, const Dims& shape, DataType type) {
    // An image's gaps would come back unspecified.
    const bool has_gaps = pick(0, 1) == 0 && (role != Role::Output || GetParam().storage != Storage::Image);
    Dims order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    if (pick(0, 2) == 0) std::shuffle(order.begin(), order.end(), random_);
    View view = {shape, Dims(shape.size()), has_gaps ? pick_from({0, 1, 4}) : 0};
    std::int64_t step = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      if (role != Role::Output && pick(0, 5) == 0) continue;
      if (has_gaps && pick(0, 3) == 0) step += pick_from({1, 4});
      const bool reversed = shape[*axis] > 0 && pick(0, 9) == 0;
      view.strides[*axis] = reversed ? -step : step;
      view.offset += reversed ? step * (shape[*axis] - 1) : 0;
      step *= std::max<std::int64_t>(shape[*axis], 1);
    }
    return {dense(role, {view.count() > 0 ? extent(view).highest + 1 : 0}, type).tensor, type, view};
  }

  /// Sets every element of the value's tensor.
  template <class Source>
  Value filled(const Value& value, const Source& next) {
    Tensor& tensor = graph_.tensors[value.tensor];
    const auto array = std::make_shared<Array>(tensor.bytes());
    for (std::int64_t k = 0; k < tensor.count; ++k) {
      const auto put = [&](auto number) { std::memcpy(array->data() + k * sizeof number, &number, sizeof number); };
      if (tensor.element == Element::F32) put(static_cast<float>(next(k)));
      if (tensor.element == Element::I32) put(static_cast<std::int32_t>(next(k)));
      if (tensor.element == Element::I64) put(static_cast<std::int64_t>(next(k)));
    }
    if (tensor.role == Role::Constant)
      tensor.constant = std::make_shared<Constant>(tensor.element, tensor.count, array->data(), array);
    feeds_[value.tensor] = array;
    return value;
  }

  /// Whole numbers, whose sums are exact in any order.
  Value whole_numbers(const Value& value, std::int64_t low = -9, std::int64_t high = 9) {
    return filled(value, [&](std::int64_t) { return pick(low, high); });
  }
  Value random_input(const Dims& shape, DataType type = DataType::Float32, std::int64_t low = -9,
                     std::int64_t high = 9) {
    return whole_numbers(strided(pick(0, 3) == 0 ? Role::Constant : Role::Input, shape, type), low, high);
  }
  Value dense_input(const Dims& shape, DataType type = DataType::Float32) {
    return whole_numbers(dense(Role::Input, shape, type));
  }
  template <class T>
  Value listed(const std::vector<T>& numbers, DataType type) {
    return filled(dense(Role::Input, {std::ssize(numbers)}, type), [&](std::int64_t k) { return numbers[k]; });
  }

  void add(Node node) { graph_.nodes.push_back(std::move(node)); }
  Value add_map(ScalarOp op, const std::vector<Value>& inputs, const Value& output) {
    add({Map{applying(op, inputs, output.element())}, inputs, {output}});
    return output;
  }

  static BackendOptions options(const std::string& switches = "") {
    setenv("RECURRA_DEBUG", (switches + (GetParam().is_small ? ",mask=small" : "")).c_str(), 1);
    return {.storage = GetParam().storage, .debug = DebugSettings::from_environment()};
  }
  static DeviceDescription device() { return describe_devices(GetParam().api).at(0); }
  std::unique_ptr<Executable> compile(Backend& backend) const {
    return backend.compile(std::make_shared<Graph>(graph_));
  }
  std::unique_ptr<Executable> compile(const std::string& switches = "") const {
    return compile(*make_backend(device(), options(switches)));
  }

  std::vector<Array> run(Executable& executable) {
    if (auto* on_gpu = dynamic_cast<GpuExecutable*>(&executable)) on_gpu->fill_outputs(kMark);
    std::vector<Array> outputs;
    std::vector<const void*> sources;
    std::vector<void*> destinations;
    outputs.reserve(graph_.outputs.size());
    for (const Value& input : graph_.inputs) sources.push_back(feeds_.at(input.tensor)->data());
    for (const Value& output : graph_.outputs) {
      destinations.push_back(outputs.emplace_back(graph_.tensor(output).bytes(), std::byte{kMark & 0xFF}).data());
    }
    executable.run(sources, destinations);
    return outputs;
  }

  /// Whole tensors are compared, so a write outside a view shows. Floats may differ by `tolerance`, relatively.
  void expect_as_on_cpu(Executable& executable, double tolerance = 0) {
    const std::vector<Array> expected = run(*compile(*cpu::make_backend({.threads = 1})));
    const std::vector<Array> actual = run(executable);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      const Value& output = graph_.outputs[k];
      for (std::size_t at = 0; at < expected[k].size(); at += 4) {
        if (std::memcmp(&expected[k][at], &actual[k][at], 4) == 0) continue;
        std::array<float, 2> pair = {};
        std::memcpy(pair.data(), &expected[k][at], 4);
        std::memcpy(pair.data() + 1, &actual[k][at], 4);
        const auto [wanted, got] = pair;
        // Devices may flush what is below the smallest normal float.
        const bool close = std::isnan(wanted) ? std::isnan(got)
                                              : std::isfinite(wanted) &&
                                                    std::abs(got - wanted) <= tolerance * std::abs(wanted) + 2e-38;
        if (close && output.element() == Element::F32) continue;
        ADD_FAILURE() << got << " (" << std::bit_cast<int>(got) << ") for " << wanted << " ("
                      << std::bit_cast<int>(wanted) << ") at word " << at / 4 << " of output " << k << ":\n"
                      << writers_of(output.tensor);
        break;
      }
    }
  }
  void expect_as_on_cpu(const std::string& switches = "", double tolerance = 0) {
    expect_as_on_cpu(*compile(switches), tolerance);
  }

  Graph graph_;

 private:
  std::string writers_of(TensorId tensor) const {
    Graph writers = graph_;
    writers.inputs = writers.outputs = {};
    std::erase_if(writers.nodes,
                  [&](const Node& node) { return std::ranges::count(node.outputs, tensor, &Value::tensor) == 0; });
    return to_string(writers);
  }

  std::map<TensorId, std::shared_ptr<Array>> feeds_;
  // Each setting meets other cases.
  std::mt19937_64 random_{std::hash<std::string>()(setting_name({GetParam(), 0}))};
};

}  // namespace recurra::gpu
