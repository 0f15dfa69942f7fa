// Gather and Scatter.
#include <cstring>
#include <optional>
#include <utility>

#include "cpu/expression/scalar_arithmetic.hpp"
#include "cpu/steps/map.hpp"
#include "graph/text.hpp"
#include "plan/node_label.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kTaskElements = 16384;
constexpr double kTaskMicroseconds = 10;

/// Moves `count` elements. Strides are in bytes.
using Move = void (*)(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
                      std::int64_t count);

template <class T>
void replace(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
             std::int64_t count) {
  if (to_stride == sizeof(T) && from_stride == sizeof(T)) return void(std::memcpy(to, from, count * sizeof(T)));
  for (std::int64_t index = 0; index < count; ++index) {
    std::memcpy(to + index * to_stride, from + index * from_stride, sizeof(T));
  }
}

template <ScalarOp kOp, class T>
void update(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
            std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    T& target = *reinterpret_cast<T*>(to + index * to_stride);
    target = combine<kOp>(target, *reinterpret_cast<const T*>(from + index * from_stride));
  }
}

Move find_move(Combine how, Element element) {
  return with_type(element, [&]<class T>(T) -> Move {
    if (how == Combine::Add) return update<ScalarOp::Add, T>;
    if (how == Combine::Mul) return update<ScalarOp::Mul, T>;
    if (how == Combine::Max) return update<ScalarOp::Max, T>;
    if (how == Combine::Min) return update<ScalarOp::Min, T>;
    return replace<T>;
  });
}

/// Pairs the elements of `plain` [shape...] with those that the indices pick from `picked` [shape..., indexed...].
class Pairing {
 public:
  Pairing(const StepRequest& request, const Value& plain, const Value& picked, std::span<const Value> indices)
      : node_(request.node), checks_(request.options.check_indices), values_{plain, picked} {
    if (indices.size() + kFirstIndex > kMaxExpressionValues) {
      fail("{} may index {} axes, but indexes {}", node_label(node_), kMaxExpressionValues - kFirstIndex,
           indices.size());
    }
    values_.insert(values_.end(), indices.begin(), indices.end());
    grid_ = Grid(values_, 0, plain.rank());
    const auto size = static_cast<std::int64_t>(byte_size(picked.element()));
    for (std::size_t index = 0; index < indices.size(); ++index) {
      const std::size_t axis = plain.rank() + index;
      axes_.push_back(
          {picked.shape()[axis], picked.view.strides[axis] * size, indices[index].element() == Element::I64});
      whole_runs_ = whole_runs_ && grid_.run_stride(kFirstIndex + index) == 0;
    }
  }

  std::int64_t count() const { return grid_.count(); }
  std::int64_t plain_stride() const { return grid_.run_stride(0); }
  std::int64_t picked_stride() const { return grid_.run_stride(1); }

  /// Calls visit(plain, picked, count) for runs of pairs. `picked` is null for a bad index that is no error.
  template <class Visit>
  void for_each_run(const Context& context, Range positions, const Visit& visit) const {
    std::array<std::byte*, kMaxExpressionValues> pointers;
    for (std::int64_t position = positions.first; position < positions.end();) {
      for (std::size_t value = 0; value < values_.size(); ++value) pointers[value] = context.start(values_[value]);
      grid_.advance(position, pointers.data());
      const std::int64_t length = std::min(positions.end() - position, grid_.rest_of_run(position));
      const std::int64_t piece = whole_runs_ ? length : 1;
      for (std::int64_t done = 0; done < length; done += piece) {
        const std::optional<std::int64_t> offset = locate(pointers.data(), done, position + done);
        visit(pointers[0] + done * plain_stride(), offset ? pointers[1] + done * picked_stride() + *offset : nullptr,
              piece);
      }
      position += length;
    }
  }

 private:
  static constexpr std::size_t kFirstIndex = 2;
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
    bool wide_index;
  };

  std::optional<std::int64_t> locate(std::byte* const* pointers, std::int64_t along_run, std::int64_t position) const {
    std::int64_t offset = 0;
    for (std::size_t number = 0; number < axes_.size(); ++number) {
      const Axis& axis = axes_[number];
      const std::byte* at = pointers[kFirstIndex + number] + along_run * grid_.run_stride(kFirstIndex + number);
      const std::int64_t index =
          axis.wide_index ? *reinterpret_cast<const std::int64_t*>(at) : *reinterpret_cast<const std::int32_t*>(at);
      if (index < -axis.size || index >= axis.size) {
        if (checks_) refuse(index, axis.size, position);
        return {};
      }
      offset += (index < 0 ? index + axis.size : index) * axis.stride;
    }
    return offset;
  }

  [[noreturn]] void refuse(std::int64_t index, std::int64_t size, std::int64_t position) const {
    Dims coordinates = values_[0].shape();
    for (std::size_t axis = coordinates.size(); axis-- > 0;) {
      position /= std::exchange(coordinates[axis], position % coordinates[axis]);
    }
    fail("{}: index {} at position {} is out of range: expected {} to {} for an axis of size {}", node_label(node_),
         index, to_string(coordinates), -size, size - 1, size);
  }

  const Node& node_;
  bool checks_;
  std::vector<Value> values_;
  Grid grid_;
  std::vector<Axis> axes_;
  bool whole_runs_ = true;  ///< No index changes along a run.
};

template <class Visit>
void visit_in_tasks(const Pairing& pairing, const Context& context, int threads, const Visit& visit) {
  context.for_each(ceil_div(pairing.count(), kTaskElements), threads, [&](const Context& own, std::int64_t task) {
    pairing.for_each_run(own, Range::block(task, kTaskElements, pairing.count()), visit);
    own.spend(kTaskMicroseconds);
  });
}

class GatherStep final : public Step {
 public:
  explicit GatherStep(const StepRequest& request)
      : pairing_(request, request.node.outputs[0], request.node.inputs[0], std::span(request.node.inputs).subspan(1)),
        move_(find_move(Combine::Replace, request.node.outputs[0].element())) {
    threads_ = request.options.threads_for(request.microseconds);
  }

  void run(const Context& context) const override {
    visit_in_tasks(pairing_, context, threads_, [&](std::byte* to, const std::byte* from, std::int64_t count) {
      static constexpr std::array<std::byte, sizeof(std::int64_t)> kZero = {};
      move_(to, pairing_.plain_stride(), from ? from : kZero.data(), from ? pairing_.picked_stride() : 0, count);
    });
  }

  std::pair<std::string, std::string> describe() const override { return {"runs", "the only kernel"}; }

 private:
  Pairing pairing_;
  Move move_;
};

/// Updates go in order on one thread, since indices may repeat.
class ScatterStep final : public Step {
 public:
  ScatterStep(const Scatter& scatter, const StepRequest& request)
      : pairing_(request, request.node.inputs[1],
                 {request.node.outputs[0].tensor, request.node.outputs[0].type, scatter.target},
                 std::span(request.node.inputs).subspan(2)),
        move_(find_move(scatter.combine, request.node.outputs[0].element())) {
    if (const Value& data = request.node.inputs[0]) {
      copy_ = WholeMap::copy(data, request.node.outputs[0]);
      threads_ = request.options.threads_for(request.microseconds);
    }
  }

  void run(const Context& context) const override {
    const auto apply = [&](const std::byte* from, std::byte* to, std::int64_t count) {
      if (to != nullptr) move_(to, pairing_.picked_stride(), from, pairing_.plain_stride(), count);
    };
    if (copy_) {
      copy_->run(context, threads_);
      visit_in_tasks(pairing_, context, 1, apply);
    } else {
      // Neither a bad index nor an interrupt may leave a persistent tensor half updated.
      pairing_.for_each_run(context, {0, pairing_.count()}, [](const std::byte*, const std::byte*, std::int64_t) {});
      pairing_.for_each_run(context, {0, pairing_.count()}, apply);
    }
  }

  std::pair<std::string, std::string> describe() const override { return {"runs", "the only kernel"}; }

 private:
  Pairing pairing_;
  Move move_;
  std::optional<WholeMap> copy_;
};

}  // namespace

std::unique_ptr<Step> make_step(const Gather& /*gather*/, const StepRequest& request) {
  return std::make_unique<GatherStep>(request);
}

std::unique_ptr<Step> make_step(const Scatter& scatter, const StepRequest& request) {
  return std::make_unique<ScatterStep>(scatter, request);
}

}  // namespace recurra::cpu
