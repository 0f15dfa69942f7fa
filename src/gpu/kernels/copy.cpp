#include <algorithm>
#include <map>

#include "gpu/codegen/header_writer.hpp"
#include "gpu/codegen/terms.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"

namespace recurra::gpu {
namespace {

/// More would cost more to compile than the launches that they save.
constexpr std::size_t kMostPieces = 16;
/// A transposition this large repays a launch of its own, in tiles.
constexpr std::int64_t kTiledCount = 1 << 18;

using Pieces = std::vector<Formula>;

const Value& source(const Formula& piece) { return piece.inputs[0]; }
const Value& destination(const Formula& piece) { return piece.outputs[0]; }

/// A piece's place in its tensor: planes of rows of consecutive elements.
std::optional<View> as_box(const Formula& piece) {
  View box = destination(piece).view;
  coalesce({&box, 1});
  if (box.rank() == 0 || box.strides.back() != 1) {
    box.shape.push_back(1);
    box.strides.push_back(1);
  }
  if (box.rank() > 3) return std::nullopt;
  for (int axis = 0; axis + 1 < box.rank(); ++axis) {
    if (box.strides[axis] <= extent(box.axes(axis + 1, box.rank() - axis - 1)).highest - box.offset)
      return std::nullopt;
  }
  box.strides.insert(box.strides.begin(), 3 - box.rank(), std::int64_t{1} << 31);
  box.shape.insert(box.shape.begin(), 3 - box.rank(), 1);
  return box;
}

class CopyEmitter {
 public:
  CopyEmitter(const Target& target, Schedule& schedule) : target_(target), schedule_(schedule) {}

  void emit(const Node& node) {
    std::map<TensorId, Pieces> by_tensor;
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      const Value& output = node.outputs[k];
      if (output.count() == 0) continue;
      by_tensor[output.tensor].push_back(
          in_memory_order({"", {node.inputs[k]}, identity_expression(output.element()), {output}}, target_.graph));
    }
    for (auto& [tensor, pieces] : by_tensor) {
      if (cuts_texels(pieces)) {
        fill_texels(pieces);
        continue;
      }
      for (Formula& piece : pieces) add(std::move(piece));
    }
    flush();
  }

 private:
  bool fits(const Value& value) const { return fits_binding(value, target_.device); }

  // Whether the pieces make up a tensor that could be an image if it were written texel by texel.
  bool cuts_texels(const Pieces& pieces) const {
    if (target_.options.storage != Storage::Image || pieces.size() > kMostPieces) return false;
    const Tensor& tensor = target_.graph.tensor(destination(pieces[0]));
    if (tensor.element != Element::F32 || padded_bytes(tensor.bytes()) > binding_limit(target_.device)) return false;
    std::int64_t covered = 0;
    for (const Formula& piece : pieces) {
      if (!as_box(piece) || !fits(source(piece))) return false;
      covered += destination(piece).count();
    }
    return covered == tensor.count && !std::ranges::all_of(pieces, [](auto& piece) { return piece.in_fours == 0; });
  }

  void fill_texels(const Pieces& pieces) {
    Value whole = destination(pieces[0]);
    whole.view = View::dense({round_up(target_.graph.tensor(whole).count, 4)});
    Launch launch = open("gpu/kernels/copy_texels.kernel");
    launch.groups[0] = ceil_div(whole.count() / 4, launch.threads);
    launch.detail = "in whole texels";
    launch.estimate_us += 3 * traffic_us({&whole, 1}, target_.device);
    add_argument(launch, "count", whole.count());
    launch.storers.push_back({.name = "whole", .value = whole, .indices = {1}, .in_fours = true});
    for (const Formula& piece : pieces) {
      const std::string name = enlist(launch);
      const View box = as_box(piece).value_or(View{});
      launch.loaders.push_back({name, source(piece), piece.indices});
      add_argument(launch, name + "_start", box.offset);
      add_argument(launch, name + "_columns", box.shape[2]);
      for (const int axis : {0, 1}) {
        const std::string level = name + (axis == 0 ? "_plane" : "_row");
        add_argument(launch, level + "s", box.shape[axis]);
        add_argument(launch, level + "_stride", box.strides[axis]);
        add_argument(launch, level + "_multiplier", divisor_of(box.strides[axis]).multiplier);
        add_argument(launch, level + "_shift", divisor_of(box.strides[axis]).shift);
      }
    }
    schedule_.launch(std::move(launch));
  }

  void add(Formula piece) {
    const bool wants_tiles = destination(piece).count() >= kTiledCount && transposes(piece);
    if (wants_tiles || !fits(source(piece)) || !fits(destination(piece))) {
      schedule_.run({Map{piece.expression}, piece.inputs, piece.outputs});
      return;
    }
    waiting_.push_back(std::move(piece));
    if (waiting_.size() > 1 && !share_a_launch()) {
      Formula last = std::move(waiting_.back());
      waiting_.pop_back();
      flush();
      waiting_.push_back(std::move(last));
    }
  }

  bool share_a_launch() const {
    const Launch together = {.formulas = waiting_};
    return waiting_.size() <= kMostPieces &&
           (2 * std::ssize(waiting_) <= target_.device.max_buffers ||
            std::ssize(bindings_of(together, target_.graph.tensors, {}, target_.device)) <= target_.device.max_buffers);
  }

  void flush() {
    if (waiting_.empty()) return;
    Launch launch = open("gpu/kernels/copy.kernel");
    launch.groups[0] = 0;
    for (Formula& piece : waiting_) {
      const std::int64_t count = destination(piece).count();
      piece.name = enlist(launch);
      launch.groups[0] += ceil_div(count, std::int64_t{launch.threads} * (piece.in_fours ? 4 : 1));
      launch.estimate_us += 2 * traffic_us(piece.outputs, target_.device);
      add_argument(launch, piece.name + "_count", count);
      add_argument(launch, piece.name + "_end", launch.groups[0]);
    }
    launch.formulas = std::exchange(waiting_, {});
    schedule_.launch(std::move(launch));
  }

  Launch open(std::string_view file) const {
    return {.files = {file},
            .threads = usual_threads(target_.device),
            .name_lists = {{"FOR_EACH_PIECE", {}}},
            .estimate_us = target_.device.launch_us};
  }

  static std::string enlist(Launch& launch) {
    std::vector<std::string>& names = launch.name_lists[0].members;
    return names.emplace_back(text("piece{}", names.size()));
  }

  const Target& target_;
  Schedule& schedule_;
  Pieces waiting_;
};

}  // namespace

Node copy_node(const Value& source, const Value& destination) { return {Copy{}, {source}, {destination}}; }

std::vector<Candidate> copy_candidates(const Node& node, const Target& target) {
  const double estimate = target.device.launch_us + 2 * traffic_us(node.outputs, target.device);
  return {{"pieces", {}, {}, estimate, false, [&](Schedule& schedule) { CopyEmitter(target, schedule).emit(node); }}};
}

}  // namespace recurra::gpu
