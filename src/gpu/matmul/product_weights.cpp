#include <algorithm>
#include <cstring>

#include "gpu/matmul/halves.hpp"
#include "gpu/matmul/product.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

// Weights in halves follow one vector that holds their scale.
constexpr std::int64_t kHeaderWords = 4;

/// Calls `use(batch, column, values)` for every column, padded with zeros to whole blocks.
template <class Use>
void for_each_column(const Product& product, const WeightColumns& weights, const Use& use) {
  std::vector<float> values(round_up(product.depth, kBlockDepth));
  for (std::int64_t batch = 0; batch < product.batch; ++batch) {
    for (std::int64_t column = 0; column < product.columns; ++column) {
      std::ranges::fill(values, 0.0F);
      weights.read(batch, column, values.data());
      use(batch, column, std::span<const float>(values));
    }
  }
}

float write_scale(const Product& product, const WeightColumns& weights, std::byte* memory) {
  float largest = 0;
  for_each_column(product, weights, [&](auto, auto, auto values) { largest = largest_magnitude(largest, values); });
  const float scale = half_scale(largest);
  std::memcpy(memory, &scale, sizeof scale);
  return scale;
}

std::uint16_t* halves_in(std::byte* memory) { return reinterpret_cast<std::uint16_t*>(memory + 4 * kHeaderWords); }

// [batch][depth][columns in whole quads].
template <class T>
void place_column(const Product& product, std::int64_t batch, std::int64_t column, const T* values, T* packed) {
  const std::int64_t width = round_up(product.columns, 4);
  for (std::int64_t k = 0; k < product.depth; ++k) packed[(batch * product.depth + k) * width + column] = values[k];
}

void pack_floats(const Product& product, const WeightColumns& weights, std::byte* memory) {
  for_each_column(product, weights, [&](auto batch, auto column, auto values) {
    place_column(product, batch, column, values.data(), reinterpret_cast<float*>(memory));
  });
}

void pack_halves(const Product& product, const WeightColumns& weights, std::byte* memory) {
  const float scale = write_scale(product, weights, memory);
  std::vector<std::uint16_t> halves(round_up(product.depth, kBlockDepth));
  for_each_column(product, weights, [&](auto batch, auto column, auto values) {
    to_halves(values, scale, halves, {});
    place_column(product, batch, column, halves.data(), halves_in(memory));
  });
}

// As kernels/blocks.h lays down.
void pack_blocks(const Product& product, const WeightColumns& weights, std::byte* memory) {
  const std::int64_t planes = product.planes();
  const float scale = write_scale(product, weights, memory);
  const std::int64_t blocks = ceil_div(product.depth, kBlockDepth);
  std::vector<std::uint16_t> high(blocks * kBlockDepth);
  std::vector<std::uint16_t> low((planes - 1) * high.size());
  for_each_column(product, weights, [&](auto batch, auto column, auto values) {
    to_halves(values, scale, high, low);
    const std::int64_t spread = column ^ ((column ^ column >> 2) & 1) * 5;
    for (std::int64_t run = 0; run < blocks * planes; ++run) {
      const std::uint16_t* from = (run % planes == 0 ? high : low).data() + run / planes * kBlockDepth;
      const std::int64_t to = ((batch * blocks * planes + run) * padded_columns(product) + spread) * kBlockDepth;
      std::copy_n(from, kBlockDepth, halves_in(memory) + to);
    }
  });
}

}  // namespace

void add_weights(Launch& launch, const Product& product, const Tiling& tiling, const WeightColumns& weights,
                 Schedule& schedule) {
  const auto key = [&](std::string_view layout) {
    return digest_of(text("{} {} {} {} {} {}", layout, weights.key.low, weights.key.high, product.batch, product.depth,
                          product.columns));
  };
  const std::int64_t width = round_up(product.columns, 4);
  if (tiling.kernel == ProductKernel::Matrix) {
    const std::int64_t planes = product.planes();
    const std::int64_t words =
        product.batch * round_up(product.depth, kBlockDepth) * planes * padded_columns(product) / 2;
    const Value packed =
        schedule.weights(key(planes == 1 ? "blocks" : "split blocks"), DataType::Int32, {kHeaderWords + words},
                         [=](std::byte* memory) { pack_blocks(product, weights, memory); });
    launch.buffers.push_back({"b", packed});
  } else if (product.operands == Operands::Half) {
    const Value packed =
        schedule.weights(key("halves"), DataType::Int32, {kHeaderWords + product.batch * product.depth * width / 2},
                         [=](std::byte* memory) { pack_halves(product, weights, memory); });
    launch.buffers.push_back({"b", packed});
  } else {
    const Value packed = schedule.weights(key("floats"), DataType::Float32, {product.batch, product.depth, width},
                                          [=](std::byte* memory) { pack_floats(product, weights, memory); });
    launch.loaders.push_back({"b", packed, {1, 1, 1}});
  }
}

}  // namespace recurra::gpu
