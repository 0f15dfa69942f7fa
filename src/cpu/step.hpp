#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "cpu/platform/aligned_buffer.hpp"
#include "cpu/platform/thread_pool.hpp"
#include "graph/graph.hpp"

namespace recurra::cpu {

class WeightCache;

/// Positions [first, first + count).
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  /// Block `index` of `total` positions cut into blocks of `size`.
  static Range block(std::int64_t index, std::int64_t size, std::int64_t total) {
    return {index * size, std::min(size, total - index * size)};
  }
};

/// What all threads of a run share.
struct RunState {
  std::byte* const* tensors = nullptr;
  std::byte* shared_scratch = nullptr;
  std::byte* thread_scratch = nullptr;
  std::int64_t thread_scratch_bytes = 0;
  std::atomic<bool> abandoned = false;
  alignas(kCacheLine) double unpolled_us = 0;  ///< The caller's alone.
};

/// One thread's part in a run.
struct Context {
  RunState& run;
  int thread = 0;  ///< Zero is the caller.

  std::byte* tensor(TensorId id) const { return run.tensors[id]; }
  /// The element at a view's offset.
  template <class T = std::byte>
  T* start(const Value& value) const {
    return reinterpret_cast<T*>(tensor(value.tensor) + value.view.offset * byte_size(value.element()));
  }
  template <class T = std::byte>
  T* scratch(std::int64_t offset) const {
    return reinterpret_cast<T*>(run.thread_scratch + thread * run.thread_scratch_bytes + offset);
  }
  template <class T = std::byte>
  T* shared(std::int64_t offset) const {
    return reinterpret_cast<T*>(run.shared_scratch + offset);
  }

  /// Counts work of about this duration. Throws, in long runs, if the caller has been asked to stop.
  void spend(double microseconds) const {
    constexpr double kPollInterval = 20'000;
    if (thread == 0) run.unpolled_us += microseconds;
    if (thread == 0 ? run.unpolled_us > kPollInterval : run.abandoned.load()) poll();
  }

  /// Calls function(context, task) for every task, on up to `threads` threads. A task may itself use
  /// `threads_per_task` threads.
  template <class Function>
  void for_each(std::int64_t tasks, int threads, const Function& function, int threads_per_task = 1,
                bool backwards = false) const {
    if (threads <= 1 || tasks <= 1) {
      for (std::int64_t task = 0; task < tasks; ++task) function(*this, backwards ? tasks - 1 - task : task);
      return;
    }
    const int members = static_cast<int>(std::min<std::int64_t>(threads, tasks));
    run_teamwork({tasks, members, thread, threads_per_task, backwards}, [&](std::int64_t task, int member) {
      function(Context{run, thread + member * threads_per_task}, task);
    });
  }

 private:
  void poll() const;
};

/// An odd number of cache lines, so that rows fall into different sets of the cache.
inline std::int64_t padded_stride(std::int64_t floats) {
  constexpr std::int64_t kLine = kCacheLine / sizeof(float);
  return (ceil_div(floats, kLine) | 1) * kLine;
}

/// Hands out offsets in a block of scratch memory.
class ScratchLayout {
 public:
  std::int64_t reserve(std::int64_t bytes) {
    const std::int64_t offset = bytes_;
    bytes_ += round_up(bytes, kCacheLine);
    return offset;
  }
  template <class T>
  std::int64_t reserve(std::int64_t count) {
    return reserve(count * static_cast<std::int64_t>(sizeof(T)));
  }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

/// A node, with all that can be decided before a run decided. Running it allocates nothing.
class Step {
 public:
  virtual ~Step() = default;
  virtual void run(const Context& context) const = 0;
  /// The kernel's name and why it was chosen, for explain().
  virtual std::pair<std::string, std::string> describe() const = 0;

  /// Whether it has its own copy of this input of its node, and never reads the tensor.
  virtual bool has_packed(std::size_t /*input*/) const { return false; }

  int threads() const { return threads_; }
  std::int64_t thread_scratch_bytes() const { return scratch_.bytes(); }
  std::int64_t shared_scratch_bytes() const { return shared_.bytes(); }

 protected:
  int threads_ = 1;
  ScratchLayout scratch_;
  ScratchLayout shared_;
};

/// How to compile a graph.
struct StepOptions {
  /// Without one, a product treats its constants like any other operand, which suits a single run.
  WeightCache* weights = nullptr;
  Precision precision = Precision::Fp32;
  int threads = 1;
  /// Uses every thread however small the work, so that tests reach the ways of splitting it.
  bool always_split = false;
  bool check_indices = true;
  /// Whether the sums of gates may use crossed products.
  bool crosses = false;
  /// Recurrent weights of more bytes than this in fp32 may be held in fixed point. Negative leaves it to the cache's
  /// size.
  std::int64_t fixed_point_bytes = -1;

  /// How many threads are worth their cost. A thread's share should be at least `least_share_us`.
  int threads_for(double microseconds, double least_share_us = 15) const {
    return always_split ? threads : static_cast<int>(std::clamp<double>(microseconds / least_share_us, 1, threads));
  }
};

/// Where each tensor is. Steps may add constants of their own after the graph's tensors.
class TensorTable {
 public:
  explicit TensorTable(std::size_t count) : addresses_(count) {}

  /// Inputs and constants are only read.
  void bind(TensorId tensor, const void* memory) {
    addresses_[tensor] = static_cast<std::byte*>(const_cast<void*>(memory));
  }
  TensorId add(std::shared_ptr<const AlignedBuffer> constant) {
    addresses_.push_back(added_.emplace_back(std::move(constant))->data());
    return static_cast<TensorId>(addresses_.size() - 1);
  }
  std::span<std::byte* const> addresses() const { return addresses_; }

 private:
  std::vector<std::byte*> addresses_;
  std::vector<std::shared_ptr<const AlignedBuffer>> added_;
};

/// The node that a step is made for. The graph outlives the step.
struct StepRequest {
  const Graph& graph;
  const Node& node;
  const StepOptions& options;
  TensorTable& tensors;
  double microseconds;  ///< Estimated, on one thread.

  /// Whether a value is a constant that is worth laying out anew.
  bool is_weight(const Value& value) const { return options.weights != nullptr && graph.is_constant(value); }
};

/// Calls the overload below for the primitive of the request's node.
std::unique_ptr<Step> make_step(const StepRequest& request);

std::unique_ptr<Step> make_step(const Map& map, const StepRequest& request);
std::unique_ptr<Step> make_step(const Copy& copy, const StepRequest& request);
std::unique_ptr<Step> make_step(const Reduce& reduce, const StepRequest& request);
std::unique_ptr<Step> make_step(const MatMul& product, const StepRequest& request);
std::unique_ptr<Step> make_step(const Gather& gather, const StepRequest& request);
std::unique_ptr<Step> make_step(const Scatter& scatter, const StepRequest& request);
std::unique_ptr<Step> make_step(const Sort& sort, const StepRequest& request);
std::unique_ptr<Step> make_step(const Accumulate& accumulate, const StepRequest& request);
std::unique_ptr<Step> make_step(const Recurrence& stack, const StepRequest& request);

/// Calls function(T()) with the C++ type of an element.
template <class Function>
decltype(auto) with_type(Element element, const Function& function) {
  if (element == Element::F32) return function(float());
  if (element == Element::I32) return function(std::int32_t());
  return function(std::int64_t());
}

}  // namespace recurra::cpu
