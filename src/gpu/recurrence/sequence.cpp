#include <algorithm>

#include "gpu/recurrence/layout.hpp"
#include "gpu/recurrence/projection.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

// A poll takes a few tenths of a microsecond, so a wait ends after some tens of milliseconds.
constexpr std::int64_t kPollLimit = 100000;
// lavapipe silently ends an invocation's loops after 65,535 rounds in all.
constexpr std::int64_t kSoftwareLoopRounds = 16000;
// A wavefront's slots should stay in the cache, beside the input and the output.
constexpr std::int64_t kWavefrontBytes = std::int64_t{4} << 20;
// A larger exchange belongs to a launch so long that a fill before it costs little.
constexpr std::int64_t kLargestHalfBytes = std::int64_t{1} << 20;

class SequenceRunner {
 public:
  SequenceRunner(const CellGroup& group, const Layout& layout, Workspace& workspace)
      : group_(group),
        layout_(layout),
        workspace_(workspace),
        device_(workspace.target.device),
        weights_(pack_weights(layout, group, device_, workspace.schedule)) {}

  void run(const Segment& segment) {
    const std::int64_t scratch_floats = layout_.projected ? group_.directions * projected_width(group_) : 0;
    const Piece piece = largest_piece(segment, {layout_.launch_rows, most_steps()}, scratch_floats, workspace_);
    const std::int64_t chunk = ceil_div(group_.steps, ceil_div(group_.steps, piece.steps));
    for (std::int64_t row = 0; row < segment.batch(); row += piece.rows) {
      const Segment part = segment.rows(row, std::min(piece.rows, segment.batch() - row));
      // Beside the segment's own: the weights, the exchange and the mailbox.
      StateCarrier states(part, chunk == group_.steps && can_bind_states(part, 3, device_), workspace_);
      for (std::int64_t first = 0; first < group_.steps; first += chunk) {
        run_chunk(part, first, std::min(chunk, group_.steps - first), states);
        states.advance();
      }
      states.finish();
    }
  }

 private:
  // In vectors. Rows start on cache sectors.
  std::int64_t exchange_stride() const { return round_up(passed_vectors(layout_, group_, device_), 2); }

  // Each workgroup has whole turns.
  std::int64_t exchange_lines(std::int64_t rows) const {
    return ceil_div(rows, layout_.group_rows) * layout_.turns * layout_.rows;
  }

  std::int64_t most_steps() const {
    auto steps = static_cast<std::int64_t>(device_.watchdog_ms * 1000 / 20 / layout_.step_us);
    if (device_.is_software) {
      const std::int64_t rounds = layout_.input_run + layout_.hidden_run + layout_.slices + 8;
      steps = std::min(steps, kSoftwareLoopRounds / (rounds * layout_.turns * group_.phases()));
    }
    if (group_.layers > 1) {
      const std::int64_t rows = exchange_lines(std::min(group_.batch, layout_.launch_rows));
      const std::int64_t step_bytes = 16 * exchange_stride() * rows * group_.layers * group_.phases();
      steps = std::min(steps,
                       std::min(std::max(kWavefrontBytes, 128 * step_bytes), workspace_.scratch_limit()) / step_bytes);
    }
    return steps;
  }

  void run_chunk(const Segment& segment, std::int64_t first, std::int64_t steps, const StateCarrier& states) {
    Launch launch = cell_launch(segment, layout_.projected, first + steps == group_.steps);
    launch.files.insert(launch.files.end(), {"gpu/matmul/kernels/quads.h", "gpu/recurrence/kernels/sequence.h"});
    launch.groups = {layout_.groups, ceil_div(segment.batch(), layout_.group_rows), std::ssize(group_.cells)};
    if (layout_.waits) add_exchange(launch, exchange_lines(segment.batch()), steps);
    add_sequences(launch, segment, first, steps);
    add_states(launch, states.before(), states.after());
    launch.buffers.push_back({"weights", weights_});
    add_layout_kernel(launch, layout_, segment, device_);

    launch.arguments.insert(launch.arguments.end(), {{"first_step", first},
                                                     {"chunk_steps", steps},
                                                     {"batch_rows", segment.batch()},
                                                     {"group_rows", layout_.group_rows}});
    launch.constants.emplace_back("REVERSED_CELLS", group_.reversed_directions());
    launch.estimate_us = layout_.start_us + layout_.step_us * static_cast<double>(steps);
    launch.detail =
        text("{} workgroups of {} units and {} rows{}", element_count(launch.groups), layout_.units, layout_.group_rows,
             group_.layers > 1 ? text(", {} layers as a wavefront", group_.layers) : "");
    workspace_.schedule.launch(std::move(launch));
  }

  void add_sequences(Launch& launch, const Segment& segment, std::int64_t first, std::int64_t steps) {
    // Two directions work at both ends, so they bind every time.
    std::int64_t origin = 0;
    std::int64_t times = group_.steps;
    if (group_.directions == 1) {
      origin = group_.first_time(0, first, steps);
      times = steps;
    }
    launch.arguments.emplace_back("time_origin", origin);
    launch.constants.emplace_back("HAS_Y", static_cast<bool>(segment.y));
    if (segment.y) launch.storers.push_back({"y", slice(segment.y, 0, origin, times), {1, 1, 1, 1}});
    if (layout_.projected) {
      const Value projected = project_inputs(segment, first, steps, workspace_);
      launch.loaders.push_back({"projected", projected, {3, 1}});
    } else {
      launch.loaders.push_back({"x", slice(segment.x, 0, origin, times), {1, 1, 1}});
    }
  }

  void add_exchange(Launch& launch, std::int64_t rows, std::int64_t steps) {
    const std::int64_t slots = group_.layers > 1 ? steps * group_.phases() + 1 : 2;
    const std::int64_t words = std::ssize(group_.cells) * slots * rows * 4 * exchange_stride();
    const std::int64_t workgroups = element_count(launch.groups);
    const bool has_halves = 4 * words <= kLargestHalfBytes;
    const Value exchange =
        has_halves ? workspace_.schedule.kept(text("exchange {} {}", words, workgroups), 2 * words + workgroups)
                   : workspace_.scratch("exchange", DataType::Int32, {words});
    if (!has_halves) workspace_.schedule.fill(exchange, 0);
    launch.buffers.push_back({"exchange", exchange, Access::Exchange});
    launch.constants.emplace_back("EXCHANGE_HALVES", has_halves);
    launch.constants.emplace_back("EXCHANGE_STRIDE", exchange_stride());
    const std::int64_t limit = device_.is_software ? kSoftwareLoopRounds / 4 : kPollLimit;
    launch.arguments.insert(
        launch.arguments.end(),
        {{"exchange_slots", slots},
         {"exchange_lines", rows},
         {"row_groups", launch.groups[1]},
         {"poll_limit", std::max<std::int64_t>(1, workspace_.target.options.debug.integer("poll_limit", limit))}});
    launch.files.emplace_back("gpu/recurrence/kernels/exchange.h");
    launch.reports_failures = true;
  }

  const CellGroup& group_;
  const Layout& layout_;
  Workspace& workspace_;
  const Capabilities& device_;
  Value weights_;
};

}  // namespace

void run_sequence(const Segment& segment, const Layout& layout, Workspace& workspace) {
  SequenceRunner(*segment.group, layout, workspace).run(segment);
}

}  // namespace recurra::gpu
