#pragma once

#include <optional>

#include "cpu/product/product_layout.hpp"

// Winograd's F(2, 3): two neighbouring windows of three taps take four products instead of six. Each result still
// depends on its own window alone, which the larger forms of the method do not promise.

namespace recurra::cpu {

/// A row axis and a depth axis of size 3 that step through a's memory alike: a convolution of stride 1.
struct SlidingAxes {
  int position;
  int tap;
};

/// Finds none where the method would not pay.
std::optional<SlidingAxes> find_sliding_axes(const ProductLayout& layout, const StepRequest& request);

/// `unpaired` computes the last position, if there is an odd number.
std::unique_ptr<Step> make_paired_windows(const MatMul& product, const ProductLayout& layout, SlidingAxes axes,
                                          std::unique_ptr<Step> unpaired, const StepRequest& request);

}  // namespace recurra::cpu
