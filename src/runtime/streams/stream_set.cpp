#include "runtime/streams/stream_set.hpp"

#include <algorithm>
#include <utility>

#include "graph/text.hpp"
#include "runtime/interrupt_timer.hpp"
#include "runtime/streams/placement.hpp"
#include "runtime/streams/visitors.hpp"

namespace recurra::streams {
namespace {

constexpr std::int64_t kMostStreams = std::int64_t{1} << 24;
constexpr std::size_t kMostTrees = 8;

std::int64_t checked_count(std::int64_t count) {
  if (count < 1) fail("expected at least 1 stream, got {}", count);
  if (count > kMostStreams) fail("{} streams do not fit in memory: the limit is {}", count, kMostStreams);
  return count;
}

/// Undoes what the rows' streams have advanced, unless it is committed.
class Transaction {
 public:
  Transaction(SlotTable& slots, std::span<const Row> rows) : slots_(slots), rows_(rows) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    for (const Row& row : rows_) slots_.abandon(row.stream);
  }

  void commit() {
    for (const Row& row : std::exchange(rows_, {})) slots_.commit(row.stream);
  }

 private:
  SlotTable& slots_;
  std::span<const Row> rows_;
};

/// Moves the rows that have frames left to the front, and returns them.
std::span<Row> unfinished(std::span<Row> rows) {
  return {rows.begin(), std::partition(rows.begin(), rows.end(), [](const Row& row) { return row.frames_left() > 0; })};
}

}  // namespace

StreamSet::StreamSet(std::shared_ptr<Engine> engine, std::int64_t file_bytes, std::int64_t count,
                     const std::optional<StatePairs>& state)
    : engine_(std::move(engine)),
      count_(checked_count(count)),
      rules_(*engine_, state),
      call_(engine_->signature, count) {
  make_store(likely_backend(engine_->devices, file_bytes, count), rules_.likely_layout());
}

void StreamSet::make_store(const std::shared_ptr<Backend>& backend, StateLayout layout) {
  if (store_ && store_->memory().backend == backend && store_->layout() == layout) return;
  const DeviceChooser& devices = engine_->devices;
  try {
    store_ = std::make_unique<StateStore>(backend, devices.options(), layout, count_, engine_->model->variables);
  } catch (const Error&) {
    if (is_device_settled_ || backend == devices.primary()) throw;
    // "auto" chose a GPU that has no room for the state.
    make_store(devices.primary(), std::move(layout));
  }
}

std::string StreamSet::device() {
  const std::lock_guard lock(mutex_);
  is_device_settled_ = true;
  return store_->memory().backend->device().id;
}

Trace StreamSet::settle(const Row& row, std::int64_t frames) {
  const StateLayout layout = rules_.layout_for(call_.first_frame());
  call_.expect_feeds_beside(layout);
  std::optional<Trace> trace;
  try {
    trace = trace_row(*engine_, call_, row, layout, first_state(layout, engine_->model->variables));
  } catch (const Error& error) {
    fail("{} (the state is {})", error.what(), describe(layout));
  }
  const Frame frame(trace->graph, trace->slots, layout, rules_.outputs_for(layout, trace->graph));
  make_store(is_device_settled_ ? store_->memory().backend : best_backend(engine_->devices, frame, count_, frames),
             layout);
  return std::move(*trace);
}

Branches& StreamSet::branches(const Row& row, std::int64_t frames) {
  const auto found = std::ranges::find_if(trees_, [&](const Branches& tree) { return tree.has_shapes_of(call_); });
  if (found != trees_.end() && !found->is_overgrown()) {
    trees_.splice(trees_.begin(), trees_, found);
    return *found;
  }
  if (found != trees_.end()) trees_.erase(found);
  if (is_layout_settled_) call_.expect_feeds_beside(store_->layout());
  Trace trace = is_layout_settled_ ? trace_row(*engine_, call_, row, *store_) : settle(row, frames);
  trees_.emplace_front(*engine_, rules_, *store_, call_, std::move(trace));
  is_layout_settled_ = is_device_settled_ = true;
  if (trees_.size() > kMostTrees) trees_.pop_back();
  return trees_.front();
}

/// With no frame to trace, the shapes are those of the last call, or else the declared ones.
void StreamSet::give_empty_outputs(OutputAllocator& outputs, std::span<const OutputBuffer> named) {
  if (!trees_.empty()) return Advancer(*engine_, call_, outputs, named).prepare(trees_.front().frame());
  for (std::size_t output = 0; output < engine_->model->outputs.size(); ++output) {
    if (rules_.is_likely_state(output, store_->layout())) continue;
    const TensorInfo& info = engine_->model->outputs[output];
    Shape shape = call_.outer_shape();
    for (const Dimension& axis : info.shape.value_or(std::vector<Dimension>{})) shape.push_back(axis.size.value_or(1));
    outputs.allocate(output, info.type, shape);
  }
}

void StreamSet::advance(OutputAllocator& outputs, std::span<const OutputBuffer> named) {
  if (call_.outer_shape().count() == 0) return give_empty_outputs(outputs, named);
  std::span<Row> rows = unfinished(call_.rows);
  Branches* tree = &branches(call_.rows[0], call_.frames());
  Advancer advancer(*engine_, call_, outputs, named);
  if (rows.empty()) return advancer.prepare(tree->frame());

  Transaction transaction(store_->memory().slots, rows);
  advancer.to_end = call_.frames() > 1;
  InterruptTimer timer;
  for (;;) {
    tree->route(call_, rows, advancer.to_end, advancer);
    rows = unfinished(rows);
    if (rows.empty()) break;
    // The way that these go depends on their state or changes with their feeds, so the host decides at each frame.
    advancer.to_end = false;
    timer.poll();
    tree = &branches(rows[0], 1);
  }
  transaction.commit();
}

void StreamSet::step(std::span<const Feed> feeds, const OptionalIntegers& ids, OutputAllocator& outputs,
                     std::span<const OutputBuffer> named) {
  const std::lock_guard lock(mutex_);
  call_.select(ids);
  call_.feed_step(feeds);
  advance(outputs, named);
}

void StreamSet::scan(std::span<const StridedFeed> feeds, const OptionalIntegers& ids, const OptionalIntegers& lengths,
                     OutputAllocator& outputs, std::span<const OutputBuffer> named) {
  const std::lock_guard lock(mutex_);
  call_.select(ids);
  call_.feed_scan(feeds, lengths);
  advance(outputs, named);
}

void StreamSet::feed_sample(std::span<const Feed> feeds) {
  const bool tells_rows = !feeds.empty() && feeds[0].shape && feeds[0].shape->size() > 0;
  const std::int64_t rows = tells_rows ? (*feeds[0].shape)[0] : count_;
  if (rows < 1 || rows > count_) {
    fail("input {:?}: expected a first axis of 1 to {} streams, got {}", feeds[0].name, count_, rows);
  }
  call_.select_first(rows);
  call_.feed_step(feeds);
}

void StreamSet::warm(std::span<const Feed> feeds) {
  const std::lock_guard lock(mutex_);
  feed_sample(feeds);
  Branches& tree = branches(call_.rows[0], 1);
  Warmer warmer(call_);
  tree.route(call_, call_.rows, false, warmer);
  store_->warm();
}

std::string StreamSet::explain(std::span<const Feed> feeds, std::int64_t frames) {
  if (frames < 1) fail("expected at least 1 frame, got {}", frames);
  const std::lock_guard lock(mutex_);
  feed_sample(feeds);
  Branches& tree = branches(call_.rows[0], frames);
  Explainer explainer(store_->memory().backend->device(), frames);
  tree.route(call_, call_.rows, false, explainer);
  return std::move(explainer.lines);
}

void StreamSet::reset(const OptionalIntegers& ids) {
  const std::lock_guard lock(mutex_);
  call_.select(ids);
  for (const Row& row : call_.rows) store_->memory().slots.reset(row.stream);
}

NamedArrays StreamSet::get_state(const OptionalIntegers& ids) {
  const std::lock_guard lock(mutex_);
  call_.select(ids);
  const std::vector<Array> arrays = store_->read(call_.rows);
  NamedArrays state;
  for (std::size_t entry = 0; entry < arrays.size(); ++entry) state[store_->layout()[entry].name] = arrays[entry];
  return state;
}

void StreamSet::set_state(std::span<const Feed> state, const OptionalIntegers& ids) {
  const std::lock_guard lock(mutex_);
  call_.select(ids);
  if (call_.rows.empty() && state.empty()) return;
  std::vector<Feed> saved;
  for (const Feed& feed : state) saved.push_back(inner_feed(feed, call_.outer_shape()));
  const StateLayout layout = is_layout_settled_ ? store_->layout() : rules_.layout_of(saved);
  const std::vector<const void*> data = match_saved_state(layout, saved);
  if (call_.rows.empty()) return;
  make_store(store_->memory().backend, layout);
  Transaction transaction(store_->memory().slots, call_.rows);
  store_->write(call_.rows, data);
  transaction.commit();
  is_layout_settled_ = is_device_settled_ = true;
}

}  // namespace recurra::streams
