#include "cpu/expression/elementwise.hpp"

#include <limits>

#include "graph/text.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kTilePointer = BlockCode::kFirstFreePointer;
constexpr std::int64_t kFirstValuePointer = kTilePointer + 1;

template <ScalarOp kOp>
const Expression& single_term(Element element) {
  static const std::array<Expression, 3> expressions = {Expression{{{kOp, Element::F32}}, {0}},
                                                        Expression{{{kOp, Element::I32}}, {0}},
                                                        Expression{{{kOp, Element::I64}}, {0}}};
  return expressions[static_cast<std::size_t>(element)];
}

}  // namespace

const Expression& identity_expression(Element element) { return single_term<ScalarOp::Operand>(element); }

Expression binary_expression(ScalarOp op) {
  return {{{ScalarOp::Operand}, {.op = ScalarOp::Operand, .immediate = 1}, {op, Element::F32, {0, 1}}}, {2}};
}

Elementwise::Elementwise(const Expression& expression, std::span<const Value> values, std::size_t operands,
                         int row_rank, TileShape tile)
    : rows_(values, 0, row_rank), columns_(values, row_rank, values[0].rank() - row_rank) {
  if (values.size() > kMaxExpressionValues) {
    fail("an expression may have {} inputs and outputs, but one has {}", kMaxExpressionValues, values.size());
  }
  block_columns_ = std::min(columns_.run_length(), BlockCode::kCapacity);
  if (tile.width > 0) block_columns_ = std::min(block_columns_, tile.width);
  block_rows_ = BlockCode::kCapacity / block_columns_;

  // A stride that is never used is given the value that is best for the code.
  const auto place = [&](std::int64_t pointer, Element element, std::int64_t row_stride, std::int64_t column_stride) {
    if (columns_.run_length() == 1) column_stride = static_cast<std::int64_t>(byte_size(element));
    return Place{pointer, 0, rows_.run_length() == 1 ? column_stride * block_columns_ : row_stride, column_stride};
  };
  std::vector<Place> places;
  places.reserve(values.size());
  starts_.reserve(values.size());
  for (const Value& value : values) {
    const auto index = std::ssize(places);
    starts_.push_back({value.tensor, value.view.offset * static_cast<std::int64_t>(byte_size(value.element()))});
    places.push_back(
        place(kFirstValuePointer + index, value.element(), rows_.run_stride(index), columns_.run_stride(index)));
  }
  const auto size = static_cast<std::int64_t>(byte_size(tile.element));
  tile_ = {kTilePointer, 0, tile.width * size, size};
  const Place tile_place = place(kTilePointer, tile.element, tile_.row_stride, size);
  const std::span<const Place> outputs =
      operands < places.size() ? std::span<const Place>(places).subspan(operands) : std::span(&tile_place, 1);
  code_ = BlockCode(expression.empty() ? single_term<ScalarOp::Result>(tile.element) : expression,
                    {std::span(places).first(operands), outputs, tile_place, block_columns_});
  if (code_.scratch_bytes() == 0 && expression.terms.size() <= 1) {
    block_rows_ = block_columns_ = std::numeric_limits<std::int64_t>::max();
  }
}

void Elementwise::run(const Context& context, std::byte* scratch, Range rows, Range columns, void* tile) const {
  std::array<std::byte*, kFirstValuePointer + kMaxExpressionValues> pointers;
  std::byte** values = pointers.data() + kFirstValuePointer;
  for (std::int64_t row = rows.first; row < rows.end();) {
    const std::int64_t height = std::min({block_rows_, rows.end() - row, rows_.rest_of_run(row)});
    for (std::int64_t column = columns.first; column < columns.end();) {
      const std::int64_t width = std::min({block_columns_, columns.end() - column, columns_.rest_of_run(column)});
      for (std::size_t index = 0; index < starts_.size(); ++index) {
        values[index] = context.tensor(starts_[index].tensor) + starts_[index].offset;
      }
      rows_.advance(row, values);
      columns_.advance(column, values);
      if (tile != nullptr) {
        pointers[kTilePointer] = static_cast<std::byte*>(tile) + (row - rows.first) * tile_.row_stride +
                                 (column - columns.first) * tile_.column_stride;
      }
      code_.run(pointers.data(), scratch, height, width);
      column += width;
    }
    row += height;
  }
}

}  // namespace recurra::cpu
