#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

// The typed description of one launch. The compiler gets the language's prelude (dialect/), a header generated from
// this description, and the kernel file. Names are the kernel author's, never a model's.
//
// A kernel file is in the C subset that GLSL and OpenCL C share, and its entry point is `KERNEL ... }`.
// A function that uses buffers, arguments or accessors is declared `f(CONTEXT uint i)` and called `f(PASS i)`.

namespace recurra::gpu {

/// How a view's axes make up the indices that a kernel counts in: index k runs over the next ranks[k] axes in
/// row-major order. Rank zero gives an index that is always 0.
using IndexRanks = std::vector<int>;

/// Gives the kernel, in the value's element type:
///   uint NAME_offset_K(uint index)   index K's share of an offset; shares add up, wrapping
///   NAME_load(offset)
///   NAME_load4(offset)               F32 only: that element and the next three in memory; offset is a multiple of 4
///   NAME_VECTOR_K                    1 if index K, in fours from a multiple of 4, can go through load4, else 0
/// An absent value loads zeros.
struct Loader {
  std::string name;
  Value value;
  IndexRanks indices;
  bool written = false;  ///< Also gives NAME_put(offset, value), and NAME_put4 as load4.

  bool operator==(const Loader&) const = default;
};

/// Gives the kernel:
///   NAME_store(i, j, ..., result)    applies the epilogue and stores
///   NAME_store4(i, j, ..., results)  F32 results for four of the last index, from a multiple of 4; all in range
/// An absent value ignores stores.
struct Storer {
  std::string name;
  Value value;
  IndexRanks indices;
  Expression epilogue;
  std::vector<Value> epilogue_operands;
  Element result = Element::F32;
  /// The kernel promises to use only store4 when the last index's size is a multiple of 4, which images need.
  bool in_fours = false;
  /// Leaves store4 out, so that the kernel is the same whatever the alignment.
  bool singly = false;

  bool operator==(const Storer&) const = default;
};

/// An expression over views of one shape. NAME_apply(i, j, ...) stores its results, or without outputs returns the one.
struct Formula {
  std::string name;
  std::vector<Value> inputs;
  Expression expression;
  std::vector<Value> outputs;
  IndexRanks indices;
  /// With an index here, a call covers four of that index from a multiple of 4, and NAME_WIDTH is 4, not 1. Those past
  /// the end change no element. A returned result must then be F32.
  std::optional<int> in_fours;

  bool operator==(const Formula&) const = default;
};

/// Gives NAME(F), which is F(member) for each member: how a kernel goes through a varying number of accessors.
struct NameList {
  std::string name;
  std::vector<std::string> members;

  bool operator==(const NameList&) const = default;
};

/// F32 matrices of which the kernel picks one at run time. An absent one loads zeros and ignores stores.
///   NAME_load(which, row, column)  or  NAME_store(which, row, column, value)
///   NAME_load4(which, row, column)  if NAME_VECTOR is 1: four columns from a multiple of 4
struct MatrixList {
  std::string name;
  std::vector<Value> values;
  bool written = false;

  bool operator==(const MatrixList&) const = default;
};

enum class Access : std::uint8_t {
  Read,
  Write,     // Or both.
  Exchange,  // Read and written past every cache that workgroups do not share, and never kept in a register.
};

/// A contiguous value, aligned for binding, as plain memory. It is never an image. Indices count the unit moved:
///   read_word(NAME, i), read_word2, read_word4, write_word(NAME, i, uint), write_word2, write_word4,
///   and with half_storage write_half(NAME, i, float)
struct RawBuffer {
  std::string name;
  Value value;
  Access access = Access::Read;

  bool operator==(const RawBuffer&) const = default;
};

struct SharedArray {
  std::string name;
  std::string_view type;  ///< Any of the dialect's, such as "float4".
  std::int64_t count = 0;

  bool operator==(const SharedArray&) const = default;
};

/// What report_failure(kind, value, position) takes. Any report makes failure_reported() true for the whole run.
/// After a Stall, or an operand OutOfRange for matrix units, the run is repeated with kernels that have no such limit.
enum class Failure : std::uint8_t { None, Stall, BadIndex, BadLength, OutOfRange };

struct Launch {
  std::vector<std::string_view> files;             ///< Under src/, in order. The last has the entry point.
  int threads = 64;                                ///< THREADS in the kernel.
  std::array<std::int64_t, 3> groups = {1, 1, 1};  ///< A grid past the device's limits takes several dispatches.

  std::vector<std::pair<std::string, std::int64_t>> constants;   ///< Macros.
  std::vector<std::pair<std::string, float>> float_constants;    ///< Macros, exact to the bit.
  std::vector<std::pair<std::string, std::uint32_t>> arguments;  ///< Read at run time, as `uint`s of those names.
  std::vector<Loader> loaders;
  std::vector<Storer> storers;
  std::vector<Formula> formulas;
  std::vector<NameList> name_lists;
  std::vector<MatrixList> matrix_lists;
  std::vector<RawBuffer> buffers;
  std::vector<SharedArray> shared;

  /// Gives shuffle_xor(float, mask): from the thread whose local id differs by `mask`, below SUBGROUP_SIZE.
  /// Every thread of the workgroup must call it. The device must have subgroups, and `threads` be whole ones.
  bool uses_shuffles = false;
  /// Adds dialect/matrix_*.h, with MATRIX_ROWS, MATRIX_COLUMNS and MATRIX_DEPTH from the device, and real subgroups.
  bool uses_matrices = false;
  /// Gives report_failure and failure_reported, at the cost of one binding.
  bool reports_failures = false;

  std::string detail;      ///< What explain() adds to the kernel's name.
  double estimate_us = 0;  ///< Decides where a plan is cut into submissions.
};

}  // namespace recurra::gpu
