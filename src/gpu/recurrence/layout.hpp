#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpu/recurrence/segment.hpp"

// How a kernel that runs a whole sequence spreads a group of cells over a device.

namespace recurra::gpu {

inline int divide_up(std::int64_t value, std::int64_t divisor) { return static_cast<int>(ceil_div(value, divisor)); }
inline double ceiling(double count, double size) { return std::ceil(count / size); }

enum class SequenceKernel : std::uint8_t {
  Workgroup,   // kernels/workgroup.kernel
  Lanes,       // kernels/resident.kernel with resident_lanes.h
  Matrices,    // kernels/resident.kernel with resident_matrices.h
  SingleStep,  // kernels/single_step.kernel
};

/// The kernel files say what each size means.
struct Layout {
  // What is chosen.
  SequenceKernel kernel = SequenceKernel::Workgroup;
  bool projected = true;
  int units = 0;   ///< Of a workgroup.
  int rows = 1;    ///< Of a turn.
  int slices = 1;  ///< Of the depth: one a thread, or with matrices one a subgroup.
  int lanes = 1;
  int weight_tiles = 0;

  // What follows from that.
  int groups = 1;  ///< Of a cell.
  int blocks = 0;
  int planes = 0;
  int threads = 0;
  int turns = 1;
  int ahead = 1;
  int input_run = 0;
  int hidden_run = 0;
  int input_stage = 0;
  int hidden_stage = 0;
  int gate_rows = 0;
  int input_kept = 0;
  int hidden_kept = 0;
  int streamed = 1;   ///< Quads or tiles that are read together when not kept.
  int registers = 0;  ///< The likely number that a thread uses.
  int prefetch_steps = 0;
  std::int64_t group_rows = 1;
  std::int64_t launch_rows = 0;  ///< The most that one launch takes.
  bool exchanges = false;        ///< A cell's workgroups wait for each other's h.
  bool waits = false;            ///< They exchange, or layers wait for the one below.

  bool alternates = false;
  double step_us = 0;   ///< Of one launch.
  double start_us = 0;  ///< Of one launch, its steps aside.

  bool uses_matrices() const { return planes > 0; }
  /// "workgroup", "workgroup_matrix", "resident", "resident_matrix" or "single_step_matrix".
  std::string_view name() const;
  std::vector<std::pair<std::string, int>> parameters() const;
};

/// Every layout in the search space that the device can run.
std::vector<Layout> sequence_layouts(const CellGroup& group, const Target& target);

/// Sets alternates, step_us and start_us.
void estimate(Layout& layout, const CellGroup& group, const Capabilities& device);

/// Works out the rest of a SingleStep layout whose runs are set. False if it does not fit the device, on which a
/// wavefront may have `together` workgroups.
bool fit_single_step(Layout& layout, const CellGroup& group, const Capabilities& device, int together);
/// The time of one of its launches.
double single_step_us(const Layout& layout, const CellGroup& group, const Capabilities& device);

/// A thread's addresses, counters and the gates' own values.
constexpr int kBaseRegisters = 44;
/// The most that each of a workgroup's threads can have.
int register_limit(const Layout& layout, const Capabilities& device);
/// What a thread needs to hold one quad or tile of a run's weights, and the sums of a turn.
int weight_registers(const Layout& layout, const CellGroup& group, const Capabilities& device);
int sum_registers(const Layout& layout, const Capabilities& device);

/// The number of values that one quad or tile of a run covers.
int run_depth(const Layout& layout, const Capabilities& device);
/// The hidden units that are passed round, padding included, and the vectors that they fill.
std::int64_t passed_units(const Layout& layout, const CellGroup& group, const Capabilities& device);
std::int64_t passed_vectors(const Layout& layout, const CellGroup& group, const Capabilities& device);

/// The sectors of 32 bytes in which a workgroup finds one row's input, or its own part of the projection.
std::int64_t line_sectors(const Layout& layout, const CellGroup& group);

struct SharedVectors {
  std::int64_t inputs = 0;
  std::int64_t hidden = 0;
  std::int64_t partial = 0;
  std::int64_t states = 0;
  std::int64_t staged = 0;

  std::int64_t bytes() const { return 16 * (inputs + hidden + partial + states + staged); }
};
SharedVectors shared_vectors(const Layout& layout, const CellGroup& group, const Capabilities& device);

/// The weights, biases and peepholes of a group, as the layout's kernel reads them.
Value pack_weights(const Layout& layout, const CellGroup& group, const Capabilities& device, Schedule& schedule);

/// Gives a launch the layout's kernel files, constants and shared memory.
void add_layout_kernel(Launch& launch, const Layout& layout, const Segment& segment, const Capabilities& device);

void run_sequence(const Segment& segment, const Layout& layout, Workspace& workspace);

}  // namespace recurra::gpu
