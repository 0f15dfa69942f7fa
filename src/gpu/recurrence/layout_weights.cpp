#include <algorithm>

#include "gpu/matmul/halves.hpp"
#include "gpu/recurrence/cell_weights.hpp"
#include "gpu/recurrence/layout.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// Writes the order that kernels/sequence.h, lane_product.h and cell_matrices.h lay down.
class WeightPacker {
 public:
  WeightPacker(const Layout& layout, const CellGroup& group, const Capabilities& device)
      : layout_(layout),
        group_(group),
        matrix_(device.matrix.value_or(MatrixShape{})),
        depth_(run_depth(layout, device)),
        runs_(layout.input_run + layout.hidden_run),
        padded_units_(std::int64_t{layout.groups} * layout.units) {}

  std::int64_t words() const { return std::ssize(group_.cells) * (8 * padded_units_ + cell_words()); }

  void operator()(std::byte* memory) const {
    auto* parameters = reinterpret_cast<float*>(memory);
    float* weights = parameters + 8 * padded_units_ * std::ssize(group_.cells);
    for (std::size_t index = 0; index < group_.cells.size(); ++index) {
      const float scale = pack_cell(index, weights);
      for (std::int64_t unit = 0; unit < group_.first().hidden_size; ++unit) {
        write_unit_parameters(*group_.cells[index], unit, parameters + 8 * unit);
        parameters[8 * unit + 7] = scale;
      }
      parameters += 8 * padded_units_;
      weights += cell_words();
    }
  }

 private:
  std::int64_t cell_words() const {
    const std::int64_t row = runs_ * layout_.slices * depth_;
    if (!layout_.uses_matrices()) return padded_units_ * group_.gates() * row;
    return row * layout_.groups * layout_.blocks * layout_.weight_tiles * matrix_.rows * layout_.planes / 2;
  }

  /// Calls `use(unit, gate, row)` with each gate row's weights: the input's, then those for h, both padded.
  template <class Use>
  void for_each_row(std::size_t index, const Use& use) const {
    const Cell& cell = *group_.cells[index];
    const bool multiplies_input = !layout_.projected || (group_.layers > 1 && index > 0);
    std::vector<float> row(runs_ * layout_.slices * depth_);
    for (std::int64_t unit = 0; unit < cell.hidden_size; ++unit) {
      for (int gate = 0; gate < group_.gates(); ++gate) {
        std::ranges::fill(row, 0.0F);
        if (multiplies_input) read_row(cell.gates[gate].input, unit, row.data());
        read_row(cell.gates[gate].recurrent, unit, row.data() + depth_ * layout_.input_run * layout_.slices);
        use(unit, gate, std::span<const float>(row));
      }
    }
  }

  /// Returns the scale.
  float pack_cell(std::size_t index, float* weights) const {
    if (!layout_.uses_matrices()) {
      for_each_row(index, [&](auto unit, auto gate, auto row) { place_quads(unit, gate, row, weights); });
      return 1;
    }
    float largest = 0;
    for_each_row(index, [&](auto, auto, auto row) { largest = largest_magnitude(largest, row); });
    const float scale = half_scale(largest);
    std::vector<std::uint16_t> high(runs_ * layout_.slices * depth_);
    std::vector<std::uint16_t> low((layout_.planes - 1) * high.size());
    for_each_row(index, [&](auto unit, auto gate, auto row) {
      to_halves(row, scale, high, low);
      place_tiles(unit, gate, high, 0, reinterpret_cast<std::uint16_t*>(weights));
      if (!low.empty()) place_tiles(unit, gate, low, 1, reinterpret_cast<std::uint16_t*>(weights));
    });
    return scale;
  }

  void place_quads(std::int64_t unit, int gate, std::span<const float> row, float* weights) const {
    const std::int64_t threads = std::int64_t{layout_.units} * layout_.slices;
    for (std::int64_t slice = 0; slice < layout_.slices; ++slice) {
      const std::int64_t part = slice / layout_.lanes;
      const std::int64_t thread = (part * layout_.units + unit % layout_.units) * layout_.lanes + slice % layout_.lanes;
      for (std::int64_t quad = 0; quad < runs_; ++quad) {
        const std::int64_t vector = ((unit / layout_.units * runs_ + quad) * group_.gates() + gate) * threads + thread;
        std::copy_n(&row[4 * (quad * layout_.slices + slice)], 4, weights + 4 * vector);
      }
    }
  }

  void place_tiles(std::int64_t unit, int gate, std::span<const std::uint16_t> row, int plane,
                   std::uint16_t* weights) const {
    const std::int64_t gate_row = unit % layout_.units * group_.gates() + gate;
    const std::int64_t tile = gate_row / matrix_.rows;
    for (std::int64_t part = 0; part < layout_.slices; ++part) {
      const std::int64_t subgroup =
          (unit / layout_.units * layout_.slices + part) * layout_.blocks + tile / layout_.weight_tiles;
      for (std::int64_t step = 0; step < runs_; ++step) {
        const std::int64_t matrix =
            ((subgroup * runs_ + step) * layout_.weight_tiles + tile % layout_.weight_tiles) * layout_.planes + plane;
        std::copy_n(&row[depth_ * (step * layout_.slices + part)], depth_,
                    weights + (matrix * matrix_.rows + gate_row % matrix_.rows) * depth_);
      }
    }
  }

  Layout layout_;
  CellGroup group_;
  MatrixShape matrix_;
  std::int64_t depth_;
  std::int64_t runs_;
  std::int64_t padded_units_;
};

}  // namespace

Value pack_weights(const Layout& layout, const CellGroup& group, const Capabilities& device, Schedule& schedule) {
  const Digest cells = group.digest();
  const Digest key = digest_of(text("sequence {} {} {} {} {} {} {} {}", cells.low, cells.high, layout.projected,
                                    layout.units, layout.slices, layout.lanes, layout.weight_tiles, layout.planes));
  const WeightPacker packer(layout, group, device);
  return schedule.weights(key, DataType::Int32, {packer.words()}, packer);
}

}  // namespace recurra::gpu
