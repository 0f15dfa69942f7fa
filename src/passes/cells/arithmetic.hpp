#pragma once

#include <array>
#include <optional>
#include <vector>

#include "passes/cells/links.hpp"

// What computed a value. Every value here is a float matrix [batch, width], whatever shape its node gave it.

namespace recurra::cells {

/// A Value, or else a number. A constant full of zeros is the number.
struct Quantity {
  Value value;
  float number = 0;

  bool is(float expected) const { return !value && number == expected; }
};

struct Operation {
  ScalarOp op = ScalarOp::Literal;
  std::array<Quantity, 2> arguments;
};

/// The unary or binary operation that gave the value, with its arguments for the same elements.
std::optional<Operation> operation_of(const Links& links, const Value& value);

/// A value that is `op` of another value and a number.
struct WithNumber {
  Value value;
  float number = 0;
};
/// `op` commutes, or has the number second.
std::optional<WithNumber> with_number(const Links& links, const Value& value, ScalarOp op);

struct Clamp {
  Value value;
  float low = 0;
  float high = 0;
};
std::optional<Clamp> clamp_of(const Links& links, const Value& value);

/// activation(scale * argument + shift).
struct Activated {
  Activation activation;
  Value argument;
  float scale = 1;
  float shift = 0;
};
/// Every hard sigmoid is given as the one with a slope of 1, so that gates agree however it was spelled.
std::optional<Activated> activation_of(const Links& links, const Value& value);

/// source [batch, depth] times the transpose of constant weights [width, depth].
struct Product {
  Value source;
  Value weights;
};
std::optional<Product> product_of(const Links& links, const Value& value);
/// The product as a sum of products, one for each part of a concatenated source that is not zero.
std::vector<Product> split_product(const Links& links, const Product& product);

}  // namespace recurra::cells
