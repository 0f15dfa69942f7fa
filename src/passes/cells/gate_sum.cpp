#include "passes/cells/gate_sum.hpp"

#include <algorithm>
#include <functional>

namespace recurra::cells {
namespace {

class SumReader {
 public:
  SumReader(const Links& links, const Value& state, GateSum& sum) : links_(links), state_(state), sum_(sum) {}

  bool add(const Quantity& quantity, const Row& scale) {
    if (--budget_ < 0) return false;
    if (const std::optional<Row> row = constant_row(quantity)) {
      accumulate(sum_.bias, combined(scale, *row, std::multiplies()));
      return true;
    }
    if (state_ && same_elements(quantity.value, state_)) {
      accumulate(sum_.peephole, scale);
      return true;
    }
    if (const std::optional<Product> product = product_of(links_, quantity.value)) {
      for (Product& part : split_product(links_, *product)) sum_.products.push_back({std::move(part), scale});
      return true;
    }
    const std::optional<Operation> operation = operation_of(links_, quantity.value);
    return operation && add(*operation, scale);
  }

 private:
  template <class Function>
  static Row combined(Row row, const Row& other, Function function) {
    std::ranges::transform(row, other, row.begin(), function);
    return row;
  }
  static void accumulate(Row& total, const Row& row) { total = combined(std::move(total), row, std::plus()); }
  static Row negated(const Row& row) { return combined(Row(row.size()), row, std::minus()); }

  /// A constant that is the same for every row of the batch.
  std::optional<Row> constant_row(const Quantity& quantity) const {
    if (!quantity.value) return Row(sum_.bias.size(), quantity.number);
    if (!links_.graph().is_constant(quantity.value)) return std::nullopt;
    const Weights matrix{links_.graph().tensor(quantity.value).constant, quantity.value.view};
    const std::int64_t rows = matrix.view.strides[0] == 0 ? 1 : matrix.view.shape[0];
    Row row(sum_.bias.size());
    for (std::int64_t unit = 0; unit < std::ssize(row); ++unit) {
      row[unit] = matrix.at(0, unit);
      for (std::int64_t other = 1; other < rows; ++other) {
        if (matrix.at(other, unit) != row[unit]) return std::nullopt;
      }
    }
    return row;
  }

  bool add(const Operation& operation, const Row& scale) {
    const auto& [first, second] = operation.arguments;
    switch (operation.op) {
      case ScalarOp::Add:
        return add(first, scale) && add(second, scale);
      case ScalarOp::Sub:
        return add(first, scale) && add(second, negated(scale));
      case ScalarOp::Neg:
        return add(first, negated(scale));
      case ScalarOp::Mul:
        return add_product(first, second, scale);
      case ScalarOp::Div: {
        const std::optional<Row> divisor = constant_row(second);
        return divisor && std::ranges::count(*divisor, 0) == 0 && add(first, combined(scale, *divisor, std::divides()));
      }
      default:
        return false;
    }
  }

  bool add_product(const Quantity& first, const Quantity& second, const Row& scale) {
    for (const auto& [factor, other] : {std::tie(first, second), std::tie(second, first)}) {
      const bool is_state = state_ && same_elements(factor.value, state_);
      if (is_state || !activation_of(links_, factor.value)) continue;
      // A reset gate on a zero state leaves nothing.
      if (other.is(0)) return true;
      if (sum_.reset || std::ranges::count(scale, 1) != std::ssize(scale)) return false;
      sum_.reset = factor.value;
      sum_.behind_reset = other;
      return true;
    }
    if (const std::optional<Row> row = constant_row(second))
      return add(first, combined(scale, *row, std::multiplies()));
    const std::optional<Row> row = constant_row(first);
    return row && add(second, combined(scale, *row, std::multiplies()));
  }

  const Links& links_;
  const Value& state_;
  GateSum& sum_;
  int budget_ = 32;  ///< Of values to visit. No cell comes near it, and a long residual sum stops early.
};

}  // namespace

std::optional<GateSum> gate_sum_of(const Links& links, const Quantity& quantity, std::int64_t width, float scale,
                                   float shift, const Value& state) {
  GateSum sum{{}, Row(width, shift), Row(width)};
  if (!SumReader(links, state, sum).add(quantity, Row(width, scale))) return std::nullopt;
  return sum;
}

}  // namespace recurra::cells
