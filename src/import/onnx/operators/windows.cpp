#include "import/onnx/operators/windows.hpp"

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {

Dims spatial_sizes(const Value& x) {
  if (x.rank() < 3) fail("expected at least one spatial axis, got shape {}", to_string(x.shape()));
  return sizes_between(x, 2, x.rank());
}

bool pads_to_same(const Call& call) { return call.word("auto_pad").starts_with("SAME"); }

std::vector<Window> read_windows(const Call& call, const Dims& sizes) {
  const std::int64_t rank = std::ssize(sizes);
  const Dims strides = call.integers("strides", rank, 1);
  const Dims dilations = call.integers("dilations", rank, 1);
  const Dims pads = call.word("auto_pad", "NOTSET") == "NOTSET" ? call.integers("pads", 2 * rank, 0) : Dims(2 * rank);
  std::vector<Window> windows;
  for (std::int64_t k = 0; k < rank; ++k) {
    windows.push_back({sizes[k], strides[k], dilations[k], pads[k], pads[rank + k]});
    windows.back().check();
  }
  return windows;
}

std::vector<Window> windows_over(const Call& call, const Value& x, const Dims& sizes) {
  const Dims lengths = spatial_sizes(x);
  std::vector<Window> windows = read_windows(call, sizes);
  for (std::size_t k = 0; k < windows.size() && pads_to_same(call); ++k) {
    windows[k].pad_same(lengths[k], call.word("auto_pad") == "SAME_LOWER");
  }
  return windows;
}

std::int64_t spread_length(std::int64_t positions, const Window& window) {
  return (bounded(positions, "an axis") - 1) * window.stride + window.span();
}

}  // namespace recurra::onnx
