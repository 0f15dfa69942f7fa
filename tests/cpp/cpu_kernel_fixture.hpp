// Runs single nodes on the CPU, over random layouts in guarded memory, for each compiled target.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <random>

#include "cpu/cpu_backend.hpp"
#include "cpu/grid.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {

/// A tensor's memory. It ends at a page that cannot be touched, and all that no view addresses holds a mark.
class GuardedMemory {
 public:
  static constexpr unsigned char kMark = 0xFF;  // As floats, NaN.

  explicit GuardedMemory(std::int64_t bytes) : bytes_(bytes), usable_(round_up(bytes + 256, sysconf(_SC_PAGESIZE))) {
    pages_ = static_cast<std::byte*>(mmap(nullptr, 2 * usable_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages_, usable_, PROT_READ | PROT_WRITE);
    std::memset(pages_, kMark, usable_);
  }
  ~GuardedMemory() { munmap(pages_, 2 * usable_); }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return pages_ + usable_ - bytes_; }
  bool holds_only_marks() const {
    return std::all_of(pages_, pages_ + usable_, [](std::byte value) { return value == std::byte{kMark}; });
  }

 private:
  std::int64_t bytes_;
  std::int64_t usable_;
  std::byte* pages_;
};

inline void for_each_index(const Dims& shape, const std::function<void(const Dims&)>& visit) {
  Dims index(shape.size());
  for (std::int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (auto axis = std::ssize(shape) - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
}

inline std::int64_t position_in(const View& view, const Dims& index) {
  std::int64_t position = view.offset;
  for (int axis = 0; axis < view.rank(); ++axis) position += index[axis] * view.strides[axis];
  return position;
}

inline Term operand(std::int64_t number, Element element = Element::F32) {
  return {ScalarOp::Operand, element, {}, number};
}
inline Term literal(float value) { return {ScalarOp::Literal, Element::F32, {}, std::bit_cast<std::uint32_t>(value)}; }
inline Term term(ScalarOp op, std::array<std::int32_t, 3> arguments, Element element = Element::F32) {
  return {op, element, arguments};
}
/// Its result is the last term.
inline Expression expression(std::vector<Term> terms) {
  const auto last = static_cast<std::int32_t>(terms.size() - 1);
  return {std::move(terms), {last}};
}

struct Machine {
  std::int64_t target;
  int threads;
};

// A build for one target has no Highway library to ask.
#ifdef HWY_COMPILE_ONLY_STATIC
inline std::int64_t supported_targets() { return HWY_STATIC_TARGET; }
inline void use_target(std::int64_t /*target*/) {}
#else
inline std::int64_t supported_targets() { return hwy::SupportedTargets(); }
/// Zero allows every target again.
inline void use_target(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
#endif

/// Every target that is both compiled and supported here, on one thread. The best also splits all work five ways.
inline std::vector<Machine> machines() {
  std::vector<Machine> found;
  for (std::int64_t rest = supported_targets(); rest != 0; rest &= rest - 1) {
    const std::int64_t target = rest & -rest;
    use_target(target);
    if (std::string_view(product_kernels().target) == hwy::TargetName(target)) found.push_back({target, 1});
  }
  use_target(0);
  found.push_back({found.at(0).target, 5});
  return found;
}

inline std::string machine_name(const testing::TestParamInfo<Machine>& info) {
  return hwy::TargetName(info.param.target) + std::string(info.param.threads > 1 ? "_threads" : "");
}

class KernelTest : public testing::TestWithParam<Machine> {
 protected:
  using Formula = std::function<double(const Dims&)>;

  KernelTest() { use_target(GetParam().target); }
  ~KernelTest() override { use_target(0); }

  std::int64_t pick(std::int64_t low, std::int64_t high) { return std::uniform_int_distribution(low, high)(random_); }
  std::int64_t pick_from(const Dims& choices) { return choices[pick(0, std::ssize(choices) - 1)]; }
  double uniform(double limit = 1) { return std::uniform_real_distribution(-limit, limit)(random_); }
  /// Mostly short axes, with a long one now and then.
  Dims random_shape(std::int64_t rank, std::int64_t most_elements) {
    for (Dims shape(rank);;) {
      for (std::int64_t& size : shape) size = pick_from({1, 2, 3, 4, 5, 8, 16, 17, 33, 64, 100, 1100});
      if (element_count(shape) <= most_elements) return shape;
    }
  }

  /// Starts a new graph.
  void clear() {
    graph_ = {};
    memory_.clear();
    is_dense_ = pick(0, 2) == 0;
  }

  /// A new tensor, viewed densely or with shuffled, spaced and reversed axes. An input may also be a broadcast.
  Value add(Role role, const Dims& shape, DataType type = DataType::Float32, bool may_broadcast = false) {
    Dims order = axis_range(0, std::ssize(shape));
    if (!is_dense_ && pick(0, 1) == 0) std::shuffle(order.begin(), order.end(), random_);
    View view = {shape, Dims(shape.size()), 0};
    std::int64_t count = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      if (may_broadcast && pick(0, 4) == 0) continue;
      if (!is_dense_ && pick(0, 5) == 0) ++count;
      const bool reversed = !is_dense_ && shape[*axis] > 0 && pick(0, 7) == 0;
      view.strides[*axis] = reversed ? -count : count;
      view.offset += reversed ? count * (shape[*axis] - 1) : 0;
      count *= std::max<std::int64_t>(shape[*axis], 1);
    }
    const auto id = static_cast<TensorId>(graph_.tensors.size());
    Tensor& tensor = graph_.tensors.emplace_back(Tensor{element_of(type), count, role});
    const std::byte* data = memory_.emplace_back(tensor.bytes()).data();
    if (role == Role::Constant) {
      tensor.constant = std::make_shared<Constant>(tensor.element, count, data, nullptr);
    } else {
      (role == Role::Input ? graph_.inputs : graph_.outputs).push_back({id, type, View::dense({count})});
    }
    return {id, type, view};
  }

  Value filled(Value value, const Formula& formula) {
    for_each_index(value.shape(), [&](const Dims& index) {
      with_type(value.element(), [&]<class T>(T) { element<T>(value, index) = static_cast<T>(formula(index)); });
    });
    return value;
  }
  /// Floats within `limit` of zero.
  Value random_values(const Dims& shape, Role role = Role::Input, double limit = 1, bool may_broadcast = false) {
    return filled(add(role, shape, DataType::Float32, may_broadcast), [&](const Dims&) { return uniform(limit); });
  }
  Value random_broadcast(const Dims& shape) { return random_values(shape, Role::Input, 1, true); }
  Value random_integers(const Dims& shape, DataType type, std::int64_t low, std::int64_t high) {
    return filled(add(Role::Input, shape, type, true), [&](const Dims&) { return pick(low, high); });
  }
  Value output(const Dims& shape, DataType type = DataType::Float32) { return add(Role::Output, shape, type); }

  template <class T>
  T& element(const Value& value, const Dims& index) {
    return reinterpret_cast<T*>(memory_[value.tensor].data())[position_in(value.view, index)];
  }
  double at(const Value& value, const Dims& index) {
    return with_type(value.element(), [&]<class T>(T) { return static_cast<double>(element<T>(value, index)); });
  }

  std::unique_ptr<Executable> compile(Node node, Precision precision = Precision::Fp32, bool check_indices = true) {
    graph_.nodes = {std::move(node)};
    setenv("RECURRA_DEBUG", ("cpu_split=" + std::to_string(GetParam().threads) + "," + switches_).c_str(), 1);
    return make_backend({.precision = precision, .debug = DebugSettings::from_environment()})
        ->compile(std::make_shared<Graph>(graph_), {}, check_indices);
  }
  void run(Executable& executable) {
    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    for (const Value& value : graph_.inputs) inputs.push_back(memory_[value.tensor].data());
    for (const Value& value : graph_.outputs) outputs.push_back(memory_[value.tensor].data());
    executable.run(inputs, outputs);
  }
  void run(Node node) { run(*compile(std::move(node))); }

  /// Compares an output with a formula, and checks that nothing else in or before its tensor was written.
  testing::AssertionResult matches(const Value& value, const Formula& formula, double relative, double absolute) {
    testing::AssertionResult result = testing::AssertionSuccess();
    for_each_index(value.shape(), [&](const Dims& index) {
      const double actual = at(value, index);
      const double wanted = formula(index);
      const bool close = std::isfinite(wanted) && std::abs(actual - wanted) <= absolute + relative * std::abs(wanted);
      if (result && actual != wanted && !close && !(std::isnan(actual) && std::isnan(wanted))) {
        result = testing::AssertionFailure()
                 << actual << " for " << wanted << " at " << to_string(index) << " of " << to_string(value.shape());
      }
      with_type(value.element(),
                [&]<class T>(T) { std::memset(&element<T>(value, index), GuardedMemory::kMark, sizeof(T)); });
    });
    if (result && !memory_[value.tensor].holds_only_marks()) return testing::AssertionFailure() << "a stray write";
    return result;
  }
  testing::AssertionResult matches(const Value& value, const Formula& formula, double tolerance = 0) {
    return matches(value, formula, tolerance, tolerance);
  }

  Graph graph_;
  bool is_dense_ = false;
  std::string switches_;  ///< More of RECURRA_DEBUG.

 private:
  std::deque<GuardedMemory> memory_;
  std::mt19937_64 random_{7};
};

}  // namespace recurra::cpu
