#include "cpu/product/crossed_product.hpp"

#include "cpu/grid.hpp"

namespace recurra::cpu {
namespace {

/// The most that a row's size times a column's may be. Crossing then rounds no worse than a plain sum of this
/// magnitude.
constexpr float kLargestSizes = 4;
constexpr std::int64_t kLeastRows = 5;

Product one_row(Product product, std::int64_t row) {
  product.a.rows += row;
  product.rows = 1;
  if (product.addend != nullptr) product.addend += row * product.addend_stride;
  product.out += row * product.out_stride;
  return product;
}

}  // namespace

CrossedColumns::CrossedColumns(const PackedMatrix& weights)
    : excesses(weights.vectors() * product_kernels().lanes),
      size(crossed_kernels().measure_columns(weights.columns_from(0), weights.depth(), weights.vectors(),
                                             excesses.data())) {}

bool CrossedProduct::pays(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  constexpr std::int64_t kLeastDepth = 30;
  constexpr std::int64_t kLeastColumns = 192;
  return rows >= kLeastRows && depth >= kLeastDepth && columns >= kLeastColumns;
}

CrossedProduct::CrossedProduct(const PackedMatrix& weights, const CrossedColumns& columns, std::int64_t most_rows)
    : weights_(weights),
      columns_(columns),
      largest_factor_(kLargestSizes / (columns_.size * columns_.size)),
      row_stride_(padded_stride(weights.depth())),
      row_offsets_(multiples(most_rows, row_stride_)),
      scaled_rows_(scratch_.reserve<float>(most_rows * row_stride_)),
      factors_(scratch_.reserve<float>(most_rows)),
      excesses_(scratch_.reserve<float>(most_rows)) {}

void CrossedProduct::prepare(const LeftMatrix& a, std::int64_t rows, std::byte* scratch) const {
  if (rows < kLeastRows) return;
  const auto at = [&](std::int64_t offset) { return reinterpret_cast<float*>(scratch + offset); };
  kernels_.scale_rows(a, rows, weights_.depth(), columns_.size, at(scaled_rows_), row_stride_, at(factors_),
                      at(excesses_));
}

void CrossedProduct::multiply(Product& product, std::int64_t first_vector, const std::byte* scratch) const {
  if (product.rows < kLeastRows) return weights_.multiply(product, first_vector);
  const auto at = [&](std::int64_t offset) { return reinterpret_cast<const float*>(scratch + offset); };
  const std::span factors(at(factors_), product.rows);
  const auto fits = [&](float factor) { return factor < largest_factor_; };
  // A few misfits are multiplied again afterwards. More would cost more than crossing saves.
  const std::int64_t misfits = product.rows - std::ranges::count_if(factors, fits);
  if (misfits > 1 + product.rows / 8) return weights_.multiply(product, first_vector);

  Product crossed = product;
  crossed.a = {at(scaled_rows_), row_offsets_.data(), product.a.depths, factors.data(), at(excesses_)};
  crossed.b = weights_.columns_from(first_vector);
  crossed.b.excesses = columns_.excesses.data() + first_vector * lanes_;
  crossed.depth = weights_.depth();
  kernels_.multiply(crossed);
  for (std::int64_t row = 0; misfits > 0 && row < product.rows; ++row) {
    if (fits(factors[row])) continue;
    Product plain = one_row(product, row);
    weights_.multiply(plain, first_vector);
  }
}

}  // namespace recurra::cpu
