#include "passes/cells/polynomial.hpp"

#include <algorithm>

namespace recurra::cells {
namespace {

using Monomial = Polynomial::Monomial;

constexpr int kDeepest = 4;
constexpr std::size_t kMostVariables = 4;

/// Sorts each term's variables, and adds up like terms.
std::vector<Monomial> collected(const std::vector<Monomial>& terms) {
  std::vector<Monomial> result;
  for (Monomial term : terms) {
    if (term.first < term.second) std::swap(term.first, term.second);
    const auto like = std::ranges::find_if(
        result, [&](const Monomial& other) { return other.first == term.first && other.second == term.second; });
    if (like == result.end()) {
      result.push_back(term);
    } else {
      like->coefficient += term.coefficient;
    }
  }
  std::erase_if(result, [](const Monomial& term) { return term.coefficient == 0; });
  return result;
}

std::vector<Monomial> scaled(std::vector<Monomial> terms, float factor) {
  for (Monomial& term : terms) term.coefficient *= factor;
  return terms;
}

}  // namespace

std::optional<Polynomial> Polynomial::of(const Links& links, const Value& value) {
  Polynomial polynomial;
  polynomial.terms_ = collected(polynomial.expand(links, {value}, false, 0));
  if (polynomial.variables_.size() > kMostVariables || polynomial.variables_.size() < 2) return std::nullopt;
  return polynomial;
}

Polynomial::Terms Polynomial::variable_for(const Value& value) {
  const auto known = std::ranges::find_if(variables_, [&](const Value& other) { return same_elements(value, other); });
  const auto position = static_cast<int>(known - variables_.begin());
  if (known == variables_.end()) variables_.push_back(value);
  return {{1, position}};
}

Polynomial::Terms Polynomial::expand(const Links& links, const Quantity& quantity, bool is_factor, int depth) {
  const Value& value = quantity.value;
  if (!value) return {{quantity.number}};
  // A state has other uses than this one, which keeps the expansion out of the step before.
  const bool is_own = depth == 0 || (depth <= kDeepest && links.has_one_use(value));
  const std::optional<Operation> operation = is_own ? operation_of(links, value) : std::nullopt;
  if (!operation) return variable_for(value);
  const Quantity& first = operation->arguments[0];
  const Quantity& second = operation->arguments[1];
  const auto part = [&](const Quantity& argument, bool factor) { return expand(links, argument, factor, depth + 1); };

  if (operation->op == ScalarOp::Neg) return scaled(part(first, is_factor), -1);
  // No cell multiplies by a sum of two values, so that is a state which something else has mixed.
  if (operation->op == ScalarOp::Add && is_factor && first.value && second.value) return variable_for(value);
  if (operation->op == ScalarOp::Add || operation->op == ScalarOp::Sub) {
    Terms terms = part(first, is_factor);
    std::ranges::copy(scaled(part(second, is_factor), operation->op == ScalarOp::Add ? 1 : -1),
                      std::back_inserter(terms));
    return terms;
  }
  if (operation->op != ScalarOp::Mul) return variable_for(value);
  if (first.is(0) || second.is(0)) return {};
  if (first.is(-1) || second.is(-1)) return scaled(part(first.value ? first : second, is_factor), -1);
  if (is_factor || !first.value || !second.value) return variable_for(value);
  Terms terms;
  const Terms right = part(second, true);
  for (const Monomial& a : part(first, true)) {
    for (const Monomial& b : right) terms.push_back({a.coefficient * b.coefficient, a.first, b.first});
  }
  return terms;
}

bool Polynomial::equals(Terms expected) const {
  expected = scaled(std::move(expected), -1);
  expected.insert(expected.end(), terms_.begin(), terms_.end());
  return collected(expected).empty();
}

bool Polynomial::is_two_products(int a, int b, int c, int d) const {
  const auto product = [](int x, int y) { return Monomial{x == kNone || y == kNone ? 0.0F : 1.0F, x, y}; };
  return equals({product(a, b), product(c, d)});
}

bool Polynomial::is_blend(int weight, int chosen, int other) const {
  const float has_chosen = chosen == kNone ? 0 : 1;
  const float has_other = other == kNone ? 0 : 1;
  return equals({{has_chosen, weight, chosen}, {has_other, other}, {-has_other, weight, other}});
}

}  // namespace recurra::cells
