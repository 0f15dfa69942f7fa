#pragma once

#include <cstdint>

#include "graph/builder.hpp"

namespace recurra {

/// The discrete Fourier transform along `axis`, which is cropped or padded with zeros to `length` first.
/// The last axis of x has size 1 (real) or 2 (real, imaginary), and the result's has size 2. The inverse divides by
/// `length`. `one_sided` keeps the first length / 2 + 1 bins. With `inverse` too, x holds those bins of a real
/// signal of `length` samples, and the result's last axis has size 1.
Value fourier_transform(Builder& builder, const Value& x, std::int64_t axis, std::int64_t length, bool inverse,
                        bool one_sided);

}  // namespace recurra
