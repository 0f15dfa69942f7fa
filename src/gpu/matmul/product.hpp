#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpu/schedule/candidate.hpp"

// Matrix products, for MatMul nodes and for the input projections and steps of a recurrence.

namespace recurra::gpu {

/// What a product may do to its operands. Sums are always fp32.
enum class Operands : std::uint8_t {
  Exact,
  /// Fp32 accuracy relative to 1, but not to tiny operands: enough for a gate's sum. Matrix units take two halves each.
  TwoHalves,
  Half,
};

struct Product {
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  Operands operands = Operands::Exact;
  /// Whether the right operand is packed. Depth and columns are then compile-time constants.
  bool has_weights = true;
  bool ends_in_gates = false;
  /// Whether there is room for the left operand as halves.
  bool may_pack_values = false;

  /// The halves that stand for one operand on matrix units.
  int planes() const { return operands == Operands::Half ? 1 : 2; }
};

enum class ProductKernel : std::uint8_t { Skinny, Tiled, Matrix };
std::string_view kernel_name(ProductKernel kernel);

struct Tiling {
  ProductKernel kernel = ProductKernel::Tiled;
  int tile_rows = 0;
  int tile_columns = 0;
  /// The share of a thread (Tiled) or of a subgroup (Matrix).
  int own_rows = 0;
  int own_columns = 0;
  /// How much of the depth is staged at once. In Skinny, how much each thread takes at once.
  int stage_depth = 0;
  int threads = 0;
  /// A launch of its own first turns the left operand into halves, which all tiles of its rows then read.
  bool packs_values = false;
  double estimate_us = 0;

  std::vector<std::pair<std::string, int>> parameters() const;
};

/// The tilings that the device can run, best first. The order is the same for all row counts of one size class.
std::vector<Tiling> product_tilings(const Product& product, const Target& target);
/// The likely number that a thread uses.
int registers_of(const Product& product, const Tiling& tiling, const Capabilities& device);
double estimate_us(const Product& product, const Tiling& tiling, const Capabilities& device);
/// The shared memory that a tiling needs.
std::vector<SharedArray> shared_arrays(const Product& product, const Tiling& tiling, const Capabilities& device);

/// Operands in the blocks of kernels/blocks.h have whole tiles of lines. Weights are padded to suit every tiling.
constexpr std::int64_t kBlockDepth = 32;
constexpr std::int64_t kWidestTile = 256;
inline std::int64_t padded_columns(const Product& product) { return round_up(product.columns, kWidestTile); }

/// A right operand that is known at plan time.
struct WeightColumns {
  Digest key;
  /// Writes the `depth` values of one column into zeroed memory.
  std::function<void(std::int64_t batch, std::int64_t column, float* values)> read;
};

/// Packs the weights as the tiling's kernel reads them, and gives them to the launch as `b`.
void add_weights(Launch& launch, const Product& product, const Tiling& tiling, const WeightColumns& weights,
                 Schedule& schedule);

/// Turns a launch that has the files and operands for fetch_values and emit_sums, and `b`, into the whole product.
void add_product_kernel(Launch& launch, const Product& product, const Tiling& tiling, const Capabilities& device);

/// The ends of kernels/plain_values.h and plain_sums.h. Indices are [batch, row, depth] and [batch, row, column].
void add_plain_values(Launch& launch, Loader a);
void add_plain_sums(Launch& launch, const Product& product, Storer c);

/// The words of scratch that pack_values() needs.
std::int64_t packed_words(const Product& product, const Tiling& tiling);
/// For a tiling that packs_values. `launch` has the files and operands for fetch_values.
void pack_values(Launch launch, const Product& product, const Tiling& tiling, const Value& scratch, Schedule& schedule,
                 const Capabilities& device);
/// In place of fetch_values, the product's batches are those in `scratch` from `first_batch` on. One serves any number.
void add_packed_values(Launch& launch, const Product& product, const Tiling& tiling, const Value& scratch,
                       std::int64_t first_batch = 0, Access access = Access::Read);
/// Without the launch.
double packing_us(const Product& product, const Capabilities& device);

}  // namespace recurra::gpu
