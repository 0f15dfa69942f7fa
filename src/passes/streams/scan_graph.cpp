#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "passes/streams/lift.hpp"
#include "passes/streams/scan_plan.hpp"

namespace recurra::streams {
namespace {

/// A tensor with a history lies as [history + frames, rows, elements], and its place is that of the first frame.
/// The state that the streams start with fills the history, so state at any frame is a view of its sources.
class ScanWriter {
 public:
  ScanWriter(const ScanPlan& plan, std::int64_t frames, std::int64_t rows, std::int64_t slots)
      : plan_(plan),
        frames_(frames),
        rows_(rows),
        assembler_(plan.frame, plan.links, frames, rows, slots),
        places_(assembler_.places()),
        one_frame_(places_.size()),
        leaves_stage_(places_.size()) {}

  Graph write() && {
    for (std::size_t link = 0; link < plan_.links.size(); ++link) {
      places_[state_of(link).tensor] = assembler_.load_state(link);
    }
    for (TensorId tensor = 0; tensor < std::ssize(places_); ++tensor) {
      if (places_[tensor].tensor != kNoTensor) add_history(tensor);
    }
    find_what_leaves_stages();
    for (const Stage& stage : plan_.stages) {
      if (stage.pace == Pace::FrameByFrame) {
        repeat(stage);
      } else {
        run_whole(plan_.frame.nodes[stage.nodes[0]], stage.pace);
      }
    }
    for (std::size_t link = 0; link < plan_.links.size(); ++link) store_last_state(link);
    return std::move(assembler_).finish();
  }

 private:
  const Value& state_of(std::size_t link) const { return plan_.frame.inputs[plan_.links[link].input]; }

  const Rows& place_of(const Box& box) const {
    const auto found = further_lanes_.find({box.source, box.lane});
    return found == further_lanes_.end() ? places_[box.source] : found->second;
  }

  /// Where a box's elements are in its source's place, for the first row of the first frame.
  View source_view(const Box& box) const {
    const std::int64_t frame_stride = rows_ * place_of(box).stride;
    View view = box.index;
    view.offset -= box.delay.offset * frame_stride;
    for (int axis = 0; axis < view.rank(); ++axis) view.strides[axis] -= box.delay.strides[axis] * frame_stride;
    return view;
  }

  Value box_at(const Box& box, std::int64_t frame, std::int64_t count) const {
    return place_of(box).from(frame * rows_).lift(state_of(box.link).type, source_view(box), count);
  }

  /// Copies `count` rows of a tensor into each of its timelines, from `frame` on.
  void record(TensorId tensor, const Rows& computed, std::int64_t frame, std::int64_t count) {
    const Tensor& original = plan_.frame.tensors[tensor];
    const DataType integer = original.element == Element::I64 ? DataType::Int64 : DataType::Int32;
    const DataType type = original.element == Element::F32 ? DataType::Float32 : integer;
    const View whole = View::dense({original.count});
    const auto copy_to = [&](const Rows& timeline) {
      assembler_.copy(computed.lift(type, whole, count), timeline.from(frame * rows_).lift(type, whole, count));
    };
    copy_to(places_[tensor]);
    const auto end = further_lanes_.lower_bound({tensor + 1, 0});
    for (auto lane = further_lanes_.lower_bound({tensor, 0}); lane != end; ++lane) copy_to(lane->second);
  }

  /// Gives a tensor room for every frame, after its history.
  void open_timeline(TensorId tensor) {
    const Tensor& original = plan_.frame.tensors[tensor];
    const std::int64_t history = plan_.history[tensor];
    const auto allocate = [&] {
      return assembler_.allocate(original.element, original.count, (history + frames_) * rows_).from(history * rows_);
    };
    places_[tensor] = allocate();
    if (history == 0) return;
    for (const Box& box : plan_.flow.boxes()) {
      if (box.source != tensor) continue;
      if (box.lane > 0 && !further_lanes_.contains({tensor, box.lane})) further_lanes_[{tensor, box.lane}] = allocate();
      const Value& state = state_of(box.link);
      assembler_.copy(places_[state.tensor].lift(state.type, box.region, rows_), box_at(box, 0, rows_));
    }
  }

  void add_history(TensorId tensor) {
    if (plan_.history[tensor] == 0) return;
    const Rows computed = places_[tensor];
    open_timeline(tensor);
    record(tensor, computed, 0, frames_ * rows_);
  }

  /// `count` rows of a view of state, from the first row of `frame`.
  Value read_state(const Value& state, std::int64_t frame, std::int64_t count) {
    const std::vector<Box>& boxes = plan_.flow.boxes();
    const std::vector<std::size_t> touched = plan_.flow.boxes_under(state);
    if (touched.empty()) return places_[state.tensor].lift(state, count);
    if (const Box& box = boxes[touched[0]]; touched.size() == 1) {
      if (const std::optional<View> view = rebase(state.view, box.region, source_view(box))) {
        return place_of(box).from(frame * rows_).lift(state.type, *view, count);
      }
    }
    Extent span{std::numeric_limits<std::int64_t>::max(), 0};
    for (const std::size_t box : touched) {
      const Extent own = extent(boxes[box].region);
      span = {std::min(span.lowest, own.lowest), std::max(span.highest, own.highest)};
    }
    Rows gathered = assembler_.allocate(state.element(), span.highest - span.lowest + 1, count);
    gathered.offset = -span.lowest;
    for (const std::size_t box : touched) {
      assembler_.copy(box_at(boxes[box], frame, count), gathered.lift(state.type, boxes[box].region, count));
    }
    return gathered.lift(state, count);
  }

  static std::set<TensorId> written_by(const Node& node) {
    std::set<TensorId> tensors;
    for (const Value& output : node.outputs) {
      if (output) tensors.insert(output.tensor);
    }
    return tensors;
  }

  void run_whole(const Node& node, Pace pace) {
    const std::int64_t count = frames_ * rows_;
    std::vector<Value> inputs = lift_inputs(node, places_, pace == Pace::MoreSteps ? rows_ : count);
    for (std::size_t slot = 0; slot < (pace == Pace::MoreSteps ? 1 : inputs.size()); ++slot) {
      const Value& input = node.inputs[slot];
      if (!input) continue;
      inputs[slot] =
          plan_.flow.is_state(input) ? read_state(input, 0, count) : places_[input.tensor].lift(input, count);
    }
    if (pace == Pace::MoreSteps) {
      lift_recurrence(assembler_, node, std::move(inputs), frames_, rows_, places_);
      // Final states exist for the last frame alone, and are read for no other.
      for (const TensorId tensor : written_by(node)) {
        if (tensor != node.outputs[Recurrence::kY].tensor) places_[tensor] = places_[tensor].from(rows_ - count);
      }
    } else {
      lift_node(assembler_, node, std::move(inputs), count, places_);
    }
    for (const TensorId tensor : written_by(node)) add_history(tensor);
  }

  void find_what_leaves_stages() {
    for (const Value& output : visible_outputs(plan_.frame, plan_.links)) leaves_stage_[output.tensor] = 1;
    for (const Box& box : plan_.flow.boxes()) leaves_stage_[box.source] = 1;
    std::vector<const Stage*> writers(places_.size());
    for (const Stage& stage : plan_.stages) {
      for (const int position : stage.nodes) {
        const Node& node = plan_.frame.nodes[position];
        for (const Value& input : node.inputs) {
          if (input && writers[input.tensor] != &stage) leaves_stage_[input.tensor] = 1;
        }
        for (const TensorId tensor : written_by(node)) writers[tensor] = &stage;
      }
    }
  }

  void repeat(const Stage& stage) {
    std::set<TensorId> own;
    for (const int position : stage.nodes) own.merge(written_by(plan_.frame.nodes[position]));
    for (const TensorId tensor : own) {
      if (leaves_stage_[tensor] != 0) open_timeline(tensor);
    }
    for (std::int64_t frame = 0; frame < frames_; ++frame) {
      for (const int position : stage.nodes) run_frame(plan_.frame.nodes[position], frame, own);
    }
  }

  void run_frame(const Node& node, std::int64_t frame, const std::set<TensorId>& own) {
    std::vector<Value> inputs;
    for (const Value& input : node.inputs) {
      if (!input) {
        inputs.emplace_back();
      } else if (plan_.flow.is_state(input)) {
        inputs.push_back(read_state(input, frame, rows_));
      } else {
        const Rows place =
            own.contains(input.tensor) ? one_frame_[input.tensor] : places_[input.tensor].from(frame * rows_);
        inputs.push_back(place.lift(input, rows_));
      }
    }
    lift_node(assembler_, node, std::move(inputs), rows_, one_frame_);
    for (const TensorId tensor : written_by(node)) {
      if (leaves_stage_[tensor] != 0) record(tensor, one_frame_[tensor], frame, rows_);
    }
  }

  void store_last_state(std::size_t link) {
    const Value& state = state_of(link);
    const Rows last = assembler_.allocate(state.element(), state.count(), rows_);
    for (const Box& box : plan_.flow.boxes()) {
      if (box.link == link) assembler_.copy(box_at(box, frames_, rows_), last.lift(state.type, box.region, rows_));
    }
    assembler_.store_state(link, last);
  }

  const ScanPlan& plan_;
  std::int64_t frames_;
  std::int64_t rows_;
  Assembler assembler_;
  std::vector<Rows>& places_;  ///< That of a state input holds what the streams start with.
  std::map<std::pair<TensorId, int>, Rows> further_lanes_;
  std::vector<Rows> one_frame_;
  std::vector<char> leaves_stage_;
};

}  // namespace

Graph scan_graph(const ScanPlan& plan, std::int64_t frames, std::int64_t rows, std::int64_t slots) {
  return ScanWriter(plan, frames, rows, slots).write();
}

}  // namespace recurra::streams
