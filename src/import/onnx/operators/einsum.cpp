#include "import/onnx/operators/einsum.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

constexpr std::string_view kEllipsis = "...";

// A letter's code names an axis. The axes under an ellipsis count back from -1, so they align as in broadcasting.
using Labels = std::vector<int>;

struct Factor {
  Value value;
  Labels labels;
};

bool contains(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

int letter_count(std::string_view term) {
  return static_cast<int>(term.size() - (term.find(kEllipsis) == std::string_view::npos ? 0 : kEllipsis.size()));
}

Labels parse_term(std::string_view term, int ellipsis_rank) {
  Labels labels;
  const std::size_t ellipsis = term.find(kEllipsis);
  for (std::size_t k = 0; k < term.size(); ++k) {
    if (k == ellipsis) {
      for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
      k += kEllipsis.size() - 1;
    } else if ((term[k] >= 'a' && term[k] <= 'z') || (term[k] >= 'A' && term[k] <= 'Z')) {
      labels.push_back(static_cast<unsigned char>(term[k]));
    } else {
      fail("expected letters and at most one ellipsis in the term {:?}", term);
    }
  }
  return labels;
}

std::vector<Factor> parse_factors(std::string_view terms, std::span<const Value> operands) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands))
    fail("expected {} terms in {:?}", operands.size(), terms);
  std::vector<Factor> factors;
  for (const Value& operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
    factors.push_back({operand, parse_term(term, operand.rank() - letter_count(term))});
    if (std::ssize(factors.back().labels) != operand.rank())
      fail("the term {:?} does not fit {} axes", term, operand.rank());
  }
  return factors;
}

Factor take_diagonals(Factor factor) {
  for (auto axis = std::ssize(factor.labels) - 1; axis > 0; --axis) {
    const auto first = std::ranges::find(factor.labels, factor.labels[axis]) - factor.labels.begin();
    if (first == axis) continue;
    factor.value = diagonal(factor.value, first, axis);
    factor.labels.erase(factor.labels.begin() + axis);
  }
  return factor;
}

Factor sum_all_but(Builder& builder, const Factor& factor, const Labels& kept) {
  Dims axes;
  Labels labels;
  for (int axis = 0; axis < factor.value.rank(); ++axis) {
    if (contains(kept, factor.labels[axis])) {
      labels.push_back(factor.labels[axis]);
    } else {
      axes.push_back(axis);
    }
  }
  return {axes.empty() ? factor.value : builder.reduce(Reduction::Sum, factor.value, axes), labels};
}

Value arranged(const Factor& factor, const Labels& order) {
  Dims axes;
  for (const int label : order) axes.push_back(std::ranges::find(factor.labels, label) - factor.labels.begin());
  return transpose(factor.value, axes);
}

// Sums over every label that is not `kept`.
Factor multiply_pair(Builder& builder, Factor a, Factor b, const Labels& kept) {
  a = sum_all_but(builder, a, joined(kept, b.labels));
  b = sum_all_but(builder, b, joined(kept, a.labels));
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
  for (const int label : a.labels) {
    Labels& shared = contains(kept, label) ? batch : depth;
    (contains(b.labels, label) ? shared : rows).push_back(label);
  }
  for (const int label : b.labels) {
    if (!contains(a.labels, label)) columns.push_back(label);
  }
  const Value product = builder.contract(arranged(a, joined(joined(batch, rows), depth)),
                                         arranged(b, joined(joined(batch, depth), columns)),
                                         static_cast<int>(batch.size()), static_cast<int>(depth.size()));
  return {product, joined(joined(batch, rows), columns)};
}

// Gives each label one size in all factors.
void broadcast_factors(std::vector<Factor>& factors) {
  std::map<int, Dims> sizes;
  for (const Factor& factor : factors) {
    for (int axis = 0; axis < factor.value.rank(); ++axis) {
      Dims& size = sizes[factor.labels[axis]];
      size = broadcast_shapes(size, {factor.value.shape()[axis]});
    }
  }
  for (Factor& factor : factors) {
    Dims shape;
    for (const int label : factor.labels) shape.push_back(sizes[label][0]);
    factor.value = broadcast_to(factor.value, shape);
  }
}

// Without an arrow, the result has the ellipsis and then the letters that appear once, in their order as codes.
Labels result_labels(const std::vector<Factor>& factors, std::optional<std::string_view> term) {
  std::map<int, int> uses;
  for (const Factor& factor : factors) {
    for (const int label : factor.labels) ++uses[label];
  }
  Labels labels;
  if (!term) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = parse_term(*term, uses.empty() ? 0 : -uses.begin()->first);
  for (const int label : labels) {
    if (uses.erase(label) == 0) fail("each letter of the result {:?} must appear once, and in an operand too", *term);
  }
  return labels;
}

}  // namespace

Value einsum(Builder& builder, std::string_view equation, std::span<const Value> operands) {
  std::string letters(equation);
  std::erase(letters, ' ');
  const std::string_view whole = letters;
  const std::size_t arrow = whole.find("->");
  std::vector<Factor> factors = parse_factors(whole.substr(0, arrow), operands);
  const Labels result =
      result_labels(factors, arrow == std::string_view::npos ? std::nullopt : std::optional(whole.substr(arrow + 2)));
  broadcast_factors(factors);

  std::map<int, std::size_t> last_use;
  for (std::size_t k = 0; k < factors.size(); ++k) {
    for (const int label : factors[k].labels) last_use[label] = k;
  }
  Factor product = take_diagonals(factors[0]);
  for (std::size_t k = 1; k < factors.size(); ++k) {
    Labels kept = result;
    for (const auto& [label, last] : last_use) {
      if (last > k) kept.push_back(label);
    }
    product = multiply_pair(builder, product, take_diagonals(factors[k]), kept);
  }
  return arranged(sum_all_but(builder, product, result), result);
}

}  // namespace recurra::onnx
