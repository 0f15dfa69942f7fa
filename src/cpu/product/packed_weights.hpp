#pragma once

#include <memory>
#include <vector>

#include "cpu/product/packed_matrix.hpp"
#include "cpu/product/product_layout.hpp"

namespace recurra::cpu {

using PackedWeights = std::vector<PackedMatrix>;

/// The constant b of a product: a matrix for each batch.
std::shared_ptr<const PackedWeights> pack_weights(const ProductLayout& layout, const StepRequest& request);

/// How much of each of three taps goes into a matrix.
using TapMix = std::array<float, 3>;
/// For each batch, a matrix for each mix of the taps along one of the depth axes, which the matrices then lack.
std::shared_ptr<const PackedWeights> pack_mixed_taps(const ProductLayout& layout, int tap_axis,
                                                     std::span<const TapMix> mixes, const StepRequest& request);

}  // namespace recurra::cpu
