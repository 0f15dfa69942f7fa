// Sort and Accumulate, which work on whole lines along the last axis.
#include "cpu/expression/scalar_arithmetic.hpp"
#include "cpu/grid.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {
namespace {

template <class T>
struct Line {
  T* start;
  std::int64_t stride;

  Line(std::byte* first, const Value& value) : start(reinterpret_cast<T*>(first)), stride(value.view.strides.back()) {}
  T& operator[](std::int64_t index) const { return start[index * stride]; }
};

class LineStep : public Step {
 public:
  explicit LineStep(const StepRequest& request) : values_(request.node.inputs) {
    for (const Value& output : request.node.outputs) {
      if (output) values_.push_back(output);
    }
    lines_ = Grid(values_, 0, values_[0].rank() - 1);
    length_ = values_[0].shape().back();
    threads_ = request.options.threads_for(request.microseconds);
    line_us_ = request.microseconds / static_cast<double>(lines_.count());
  }

  void run(const Context& context) const final {
    const std::int64_t task_lines = ceil_div(1024, length_);
    context.for_each(ceil_div(lines_.count(), task_lines), threads_, [&](const Context& own, std::int64_t task) {
      const Range lines = Range::block(task, task_lines, lines_.count());
      for (std::int64_t line = lines.first; line < lines.end(); ++line) {
        Starts starts = {};
        for (std::size_t value = 0; value < values_.size(); ++value) starts[value] = own.start(values_[value]);
        lines_.advance(line, starts.data());
        run_line(own, starts);
        own.spend(line_us_);
      }
    });
  }

  std::pair<std::string, std::string> describe() const final { return {"lines", "the only kernel"}; }

 protected:
  using Starts = std::array<std::byte*, 3>;
  virtual void run_line(const Context& context, const Starts& starts) const = 0;

  std::vector<Value> values_;  ///< The input, then the outputs that are present.
  std::int64_t length_ = 0;

 private:
  Grid lines_;
  double line_us_ = 0;
};

template <class T>
class SortStep final : public LineStep {
 public:
  SortStep(const Sort& sort, const StepRequest& request)
      : LineStep(request),
        descending_(sort.descending),
        gives_values_(request.node.outputs[0]),
        gives_positions_(request.node.outputs.size() > 1 && request.node.outputs[1]) {
    scratch_.reserve<Entry>(length_);
  }

 private:
  struct Entry {
    T value;
    std::int64_t position;
  };

  void run_line(const Context& context, const Starts& starts) const override {
    const Line<const T> input(starts[0], values_[0]);
    auto* entries = context.scratch<Entry>(0);
    for (std::int64_t position = 0; position < length_; ++position) entries[position] = {input[position], position};
    const auto comes_first = [&](const Entry& a, const Entry& b) {
      if (is_larger(a.value, b.value)) return descending_;
      return is_larger(b.value, a.value) ? !descending_ : a.position < b.position;
    };
    const std::int64_t count = values_[1].shape().back();
    std::nth_element(entries, entries + count, entries + length_, comes_first);
    std::sort(entries, entries + count, comes_first);
    const Line<T> values(starts[1], values_[1]);
    const Line<std::int64_t> positions(starts[values_.size() - 1], values_.back());
    for (std::int64_t rank = 0; rank < count; ++rank) {
      if (gives_values_) values[rank] = entries[rank].value;
      if (gives_positions_) positions[rank] = entries[rank].position;
    }
  }

  bool descending_;
  bool gives_values_;
  bool gives_positions_;
};

template <ScalarOp kOp, class T>
class AccumulateStep final : public LineStep {
 public:
  using LineStep::LineStep;

 private:
  void run_line(const Context& /*context*/, const Starts& starts) const override {
    const Line<const T> input(starts[0], values_[0]);
    const Line<T> output(starts[1], values_[1]);
    T total = output[0] = input[0];
    for (std::int64_t index = 1; index < length_; ++index) output[index] = total = combine<kOp>(total, input[index]);
  }
};

}  // namespace

std::unique_ptr<Step> make_step(const Sort& sort, const StepRequest& request) {
  return with_type(request.node.inputs[0].element(),
                   [&]<class T>(T) -> std::unique_ptr<Step> { return std::make_unique<SortStep<T>>(sort, request); });
}

std::unique_ptr<Step> make_step(const Accumulate& accumulate, const StepRequest& request) {
  return with_type(request.node.inputs[0].element(), [&]<class T>(T) -> std::unique_ptr<Step> {
    if (accumulate.reduction == Reduction::Sum) return std::make_unique<AccumulateStep<ScalarOp::Add, T>>(request);
    return std::make_unique<AccumulateStep<ScalarOp::Mul, T>>(request);
  });
}

}  // namespace recurra::cpu
