#pragma once

#include <span>

#include "runtime/streams/host_arrays.hpp"
#include "runtime/streams/stream_program.hpp"

// Takes rows through a program. Where it writes state, their streams advance in its SlotTable, to be committed or
// abandoned by the caller. Nothing is left running on return, even after an Error.

namespace recurra::streams {

struct HostArrays {
  std::span<const Source> sources;  ///< By the slots that the frame's `fed` names.
  std::span<const Sink> sinks;      ///< For each of its visible outputs.
};

/// Each row's next frame, which stays its next.
void run_frame(StreamProgram& program, std::span<const Row> rows, const HostArrays& arrays);

/// All the frames that each row has left. It reorders the rows.
void run_to_end(StreamProgram& program, std::span<Row> rows, const HostArrays& arrays);

/// The frames of the longest run that `rows` rows with `frames` frames left can take.
std::int64_t chunk_frames(StreamProgram& program, std::int64_t rows, std::int64_t frames);

/// Compiles every executable that run_frame() can need, and runs each on this row.
void warm_up(StreamProgram& program, const Row& row, const HostArrays& arrays);

}  // namespace recurra::streams
