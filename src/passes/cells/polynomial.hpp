#pragma once

#include <optional>
#include <vector>

#include "passes/cells/arithmetic.hpp"

namespace recurra::cells {

/// How a cell mixes its gates and its state, multiplied out: `(1 - z) * n + z * h` and `n + z * (h - n)` are equal.
class Polynomial {
 public:
  /// Stands for no variable, and for a state that is zero.
  static constexpr int kNone = -1;
  /// coefficient * first * second, over positions in variables().
  struct Monomial {
    float coefficient = 1;
    int first = kNone;
    int second = kNone;
  };

  /// Nothing if it has fewer than two variables, or more than any cell.
  static std::optional<Polynomial> of(const Links& links, const Value& value);

  const std::vector<Value>& variables() const { return variables_; }
  /// Absent for kNone.
  Value variable(int position) const { return position == kNone ? Value{} : variables_[position]; }

  /// Whether it is a * b + c * d. Here and below, a product with kNone is zero.
  bool is_two_products(int a, int b, int c, int d) const;
  /// Whether it is weight * chosen + (1 - weight) * other.
  bool is_blend(int weight, int chosen, int other) const;

 private:
  using Terms = std::vector<Monomial>;

  Terms expand(const Links& links, const Quantity& quantity, bool is_factor, int depth);
  Terms variable_for(const Value& value);
  bool equals(Terms expected) const;

  std::vector<Value> variables_;
  Terms terms_;
};

}  // namespace recurra::cells
