#include <cmath>
#include <numbers>

#include "graph/operations/fourier.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

Value lower_dft(Call& call) {
  const Value& x = call.input_of_least_rank(0, 2);
  const int axis = normalize_axis(call.opset() < 20 ? call.integer("axis", 1) : call.read_integer(2, -2), x.rank());
  const bool inverse = call.flag("inverse");
  const bool one_sided = call.flag("onesided");
  const std::int64_t given = bounded(x.shape()[axis], "an axis");
  const std::int64_t length = call.read_integer(1, inverse && one_sided ? 2 * (given - 1) : given);
  return fourier_transform(call.builder, x, axis, length, inverse, one_sided);
}

Value lower_stft(Call& call) {
  Builder& builder = call.builder;
  // PyTorch leaves out the last axis of a real signal.
  const Value signal = call.input(0).rank() == 2 ? unsqueeze(call.input(0), 2) : call.input_of_rank(0, 3);
  const Value& window = call.optional_input(2);
  const std::int64_t length = call.read_integer(3, window ? window.count() : signal.shape()[1]);
  Value frames = move_axis(windows(signal, 1, length, call.read_integer(1)), -1, 2);
  if (window) {
    expect_shape(window, {length}, "the window");
    frames = multiply(builder, frames, unsqueeze(window, 1));
  }
  return fourier_transform(builder, frames, 2, length, /*inverse=*/false, call.flag("onesided", true));
}

// constant - first * cos(angle) + second * cos(2 * angle), where the angle makes one turn.
Value cosine_window(const Call& call, double constant, double first, double second) {
  Builder& builder = call.builder;
  const std::int64_t size = bounded(call.read_integer(0), "size");
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  const auto wave = [&](double turns, double height) {
    const Value angles =
        multiply(builder, iota(builder, size, DataType::Float32), turns * 2 * std::numbers::pi / period);
    return multiply(builder, builder.apply(ScalarOp::Cos, angles), height);
  };
  const Value window = add(builder, subtract(builder, constant, wave(1, first)), wave(2, second));
  return builder.cast(window, call.type("output_datatype", DataType::Float32));
}

Value lower_hann(Call& call) { return cosine_window(call, 0.5, 0.5, 0); }
Value lower_blackman(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

Value lower_hamming(Call& call) {
  if (call.opset() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.number("alpha", 0.54F), call.number("beta", 0.46F), 0);
}

// Triangles whose corners are evenly spaced in mels and rounded down to bins.
Value lower_mel_weight_matrix(Call& call) {
  constexpr double kBreakHertz = 700;
  constexpr std::int64_t kMostBands = 65536;
  Builder& builder = call.builder;
  const std::int64_t bands = call.read_integer(0);
  if (bands < 1 || bands > kMostBands) fail("expected 1 to {} mel bins, got {}", kMostBands, bands);
  const std::int64_t length = bounded(call.read_integer(1), "dft_length");
  const double bins_per_hertz = static_cast<double>(length + 1) / static_cast<double>(call.read_integer(2));
  const double lowest = std::log1p(call.read_number(3) / kBreakHertz);
  const double spacing = (std::log1p(call.read_number(4) / kBreakHertz) - lowest) / static_cast<double>(bands + 2);
  std::vector<float> corner_bins;
  for (std::int64_t k = 0; k < bands + 2; ++k) {
    const double hertz = kBreakHertz * std::expm1(lowest + spacing * static_cast<double>(k));
    corner_bins.push_back(static_cast<float>(std::floor(hertz * bins_per_hertz)));
  }
  const Value corners = builder.floats(corner_bins, {bands + 2});
  const Value bins = unsqueeze(iota(builder, length / 2 + 1, DataType::Float32), 1);
  const Value peak = slice(corners, 0, 1, bands);
  const Value foot =
      where(builder, less(builder, bins, peak), slice(corners, 0, 0, bands), slice(corners, 0, 2, bands));
  const Value slope = where(builder, equal(builder, foot, peak), 0,
                            divide(builder, subtract(builder, bins, foot), subtract(builder, peak, foot)));
  return builder.cast(where(builder, equal(builder, bins, peak), 1, relu(builder, slope)),
                      call.type("output_datatype", DataType::Float32));
}

constexpr Operator kOperators[] = {
    {"BlackmanWindow", {1}, "output_datatype=type periodic", lower_blackman},
    {"DFT", {1, 3}, "axis inverse onesided", lower_dft},
    {"HammingWindow", {1}, "alpha beta output_datatype=type periodic", lower_hamming},
    {"HannWindow", {1}, "output_datatype=type periodic", lower_hann},
    {"MelWeightMatrix", {5}, "output_datatype=type", lower_mel_weight_matrix},
    {"STFT", {2, 4}, "onesided", lower_stft},
};

}  // namespace

Operators signal_operators() { return kOperators; }

}  // namespace recurra::onnx
