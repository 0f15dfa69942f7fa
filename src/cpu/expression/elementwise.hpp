#pragma once

#include <span>
#include <vector>

#include "cpu/expression/block_code.hpp"
#include "cpu/grid.hpp"
#include "cpu/step.hpp"

namespace recurra::cpu {

/// The most inputs and outputs of one expression.
constexpr int kMaxExpressionValues = 48;

/// Scratch memory that holds a piece of an epilogue's Result, or takes a piece of an expression that has no output.
struct TileShape {
  Element element = Element::F32;
  std::int64_t width = 0;  ///< The distance between its rows, which no piece is wider than.
};

/// Evaluates an expression over pieces of its values, whose axes are split into rows and columns.
class Elementwise {
 public:
  Elementwise() = default;
  /// `values` are the operands, then any outputs. An empty expression stands for Result.
  Elementwise(const Expression& expression, std::span<const Value> values, std::size_t operands, int row_rank,
              TileShape tile = {});

  std::int64_t rows() const { return rows_.count(); }
  std::int64_t columns() const { return columns_.count(); }
  std::int64_t scratch_bytes() const { return code_.scratch_bytes(); }

  void run(const Context& context, std::byte* scratch, Range rows, Range columns, void* tile = nullptr) const;

 private:
  struct Start {
    TensorId tensor;
    std::int64_t offset;
  };
  std::vector<Start> starts_;
  Grid rows_;
  Grid columns_;
  Place tile_;
  std::int64_t block_rows_ = 0;
  std::int64_t block_columns_ = 0;
  BlockCode code_;
};

/// The expression that gives operand 0.
const Expression& identity_expression(Element element);
/// One operation on the float operands 0 and 1.
Expression binary_expression(ScalarOp op);

}  // namespace recurra::cpu
