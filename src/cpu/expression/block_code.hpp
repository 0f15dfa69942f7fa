#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/kernels/elementwise.hpp"

namespace recurra::cpu {

/// Where an expression finds its operands and Result, and puts its results, for a block of up to `width` columns.
struct BlockPlaces {
  std::span<const Place> operands;
  std::span<const Place> outputs;
  Place result;
  std::int64_t width = 0;
};

/// An expression as a list of routines, each of which runs over a whole block while it is in the first-level cache.
class BlockCode {
 public:
  /// The most elements that a block may have when the code needs scratch memory.
  static constexpr std::int64_t kCapacity = 1024;
  // The code's own entries in the table of pointers.
  static constexpr std::int64_t kScratchPointer = 0;
  static constexpr std::int64_t kLiteralPointer = 1;
  static constexpr std::int64_t kFirstFreePointer = 2;

  BlockCode() = default;
  BlockCode(const Expression& expression, const BlockPlaces& places);

  std::int64_t scratch_bytes() const { return scratch_bytes_; }

  void run(std::byte** pointers, std::byte* scratch, std::int64_t rows, std::int64_t columns) const {
    pointers[kScratchPointer] = scratch;
    pointers[kLiteralPointer] = const_cast<std::byte*>(literals_.data());  // Only read.
    for (const Instruction& instruction : instructions_) {
      const bool as_one_row = instruction.gapless_width == columns;
      instruction.routine(instruction.places, pointers, as_one_row ? 1 : rows, as_one_row ? rows * columns : columns);
    }
  }

 private:
  struct Instruction {
    Routine routine = nullptr;
    std::int64_t gapless_width = 0;  ///< With this many columns, the rows of every place join up.
    Places places;
  };
  class Compiler;

  std::vector<Instruction> instructions_;
  std::vector<std::byte> literals_;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace recurra::cpu
