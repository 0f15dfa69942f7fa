#include "runtime/streams/runner.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "runtime/interrupt_timer.hpp"

namespace recurra::streams {
namespace {

/// Runs blocks in order. While a GPU works on one, the host empties the one before and fills the one after.
class Pipeline {
 public:
  Pipeline(StreamProgram& program, const HostArrays& arrays) : program_(program), arrays_(arrays) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  ~Pipeline() {
    try {
      if (running_.executable != nullptr) running_.executable->finish();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the call is already failing with an earlier error.
    }
  }

  void submit(Executable& executable, const Block& block) {
    const Job job{&executable, block};
    const std::vector<std::size_t>& fed = program_.frame().fed;
    for (std::size_t input = 0; input < fed.size(); ++input) {
      arrays_.sources[fed[input]].copy_to(job.executable->input_memory(input), block, program_.has_indices());
    }
    const Job finished = finish();
    write_slots(job);
    job.executable->start(Transfers::All);
    running_ = job;
    copy_outputs(finished);
    if (!program_.sizes().is_asynchronous()) drain();
  }

  /// `chunks` runs of `frames` frames for each of the rows.
  void submit(std::span<const Row> rows, std::int64_t frames, std::int64_t chunks) {
    while (!rows.empty()) {
      const std::int64_t capacity = program_.sizes().capacity(std::ssize(rows), frames);
      const auto taken = static_cast<std::size_t>(std::min(capacity, std::ssize(rows)));
      for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
        submit(program_.executable(frames, capacity, running_.executable),
               {rows.first(taken), chunk * frames, frames, capacity});
        if (chunk + 1 < chunks || taken < rows.size()) allow_interrupt();
      }
      rows = rows.subspan(taken);
    }
    drain();
  }

  void drain() { copy_outputs(finish()); }
  void allow_interrupt() { timer_.poll(); }

 private:
  struct Job {
    Executable* executable = nullptr;
    Block block;
  };

  void write_slots(const Job& job) const {
    if (program_.frame().links.empty()) return;
    const SlotTable& slots = program_.slots();
    auto* const to_read = reinterpret_cast<std::int32_t*>(job.executable->input_memory(program_.frame().fed.size()));
    std::int32_t* const to_write = to_read + job.block.capacity;
    const std::span<const Row> rows = job.block.rows;
    for (std::int64_t row = 0; row < job.block.capacity; ++row) {
      const std::int32_t stream = rows[std::min(row, std::ssize(rows) - 1)].stream;
      to_read[row] = slots.to_read(stream);
      to_write[row] = row < std::ssize(rows) ? slots.to_write(stream, row) : slots.spare(row);
    }
  }

  Job finish() {
    const Job job = std::exchange(running_, {});
    if (job.executable == nullptr) return job;
    job.executable->finish();
    for (std::int64_t row = 0; program_.frame().writes_state && row < std::ssize(job.block.rows); ++row) {
      program_.slots().advance(job.block.rows[row].stream, row);
    }
    return job;
  }

  void copy_outputs(const Job& job) const {
    for (std::size_t output = 0; job.executable != nullptr && output < arrays_.sinks.size(); ++output) {
      arrays_.sinks[output].copy_from(job.executable->output_memory(output), job.block);
    }
  }

  StreamProgram& program_;
  const HostArrays& arrays_;
  Job running_;
  InterruptTimer timer_;
};

void sort_longest_first(std::span<Row> rows) {
  std::ranges::sort(rows, {}, [](const Row& row) { return std::tuple(-row.frames_left(), row.index); });
}

/// The first of `rows`, which are sorted, that have `frames` frames left.
std::span<Row> with_frames_left(std::span<Row> rows, std::int64_t frames) {
  return {rows.begin(),
          std::ranges::partition_point(rows, [&](const Row& row) { return row.frames_left() >= frames; })};
}

}  // namespace

void run_frame(StreamProgram& program, std::span<const Row> rows, const HostArrays& arrays) {
  Pipeline(program, arrays).submit(rows, 1, 1);
}

std::int64_t chunk_frames(StreamProgram& program, std::int64_t rows, std::int64_t frames) {
  const RunSizes& sizes = program.sizes();
  std::int64_t chunk = 1;
  while (chunk * sizes.frame_factor() <= frames &&
         sizes.holds(rows, chunk * sizes.frame_factor(), program.scan_plan().repeated_nodes())) {
    chunk *= sizes.frame_factor();
  }
  return chunk;
}

// Each row is cut into chunks from its own position, so no frame is ever padded and a row past its end costs nothing.
void run_to_end(StreamProgram& program, std::span<Row> rows, const HostArrays& arrays) {
  Pipeline pipeline(program, arrays);
  sort_longest_first(rows);
  while (!rows.empty()) {
    std::span<Row> group = rows.first(std::min(std::ssize(rows), program.sizes().scan_rows()));
    rows = rows.subspan(group.size());
    while (!(group = with_frames_left(group, 1)).empty()) {
      const std::int64_t frames = chunk_frames(program, std::ssize(group), group[0].frames_left());
      const std::span<Row> taken = with_frames_left(group, frames);
      const std::int64_t chunks = taken.back().frames_left() / frames;
      pipeline.submit(taken, frames, chunks);
      for (Row& row : taken) row.frame += chunks * frames;
      sort_longest_first(group);
      pipeline.allow_interrupt();
    }
  }
}

void warm_up(StreamProgram& program, const Row& row, const HostArrays& arrays) {
  const auto run = [&](std::int64_t capacity, const Executable* busy) {
    Executable& executable = program.executable(1, capacity, busy);
    Pipeline pipeline(program, arrays);
    pipeline.submit(executable, {.rows = {&row, 1}, .capacity = capacity});
    pipeline.drain();
    program.slots().abandon(row.stream);
    return &executable;
  };
  const RunSizes& sizes = program.sizes();
  const Executable* largest = run(sizes.largest(), nullptr);
  // Only the largest size ever follows itself, and needs a second executable.
  if (sizes.is_asynchronous() && program.streams() > sizes.largest()) run(sizes.largest(), largest);
  for (std::int64_t capacity = sizes.largest(); (capacity = sizes.smaller_capacity(capacity)) > 0;)
    run(capacity, nullptr);
}

}  // namespace recurra::streams
