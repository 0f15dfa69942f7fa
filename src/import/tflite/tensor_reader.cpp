#include "import/tflite/tensor_reader.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/text.hpp"
#include "import/common/limits.hpp"

namespace recurra::tflite {
namespace {

using file::TensorType;
using Bytes = std::span<const std::byte>;

std::optional<DataType> data_type(TensorType type) {
  switch (type) {
    case TensorType::FLOAT32:
    case TensorType::COMPLEX64:
      return DataType::Float32;
    case TensorType::FLOAT16:
      return DataType::Float16;
    case TensorType::FLOAT64:
      return DataType::Float64;
    case TensorType::BOOL:
      return DataType::Bool;
    case TensorType::INT4:
    case TensorType::INT8:
      return DataType::Int8;
    case TensorType::INT16:
      return DataType::Int16;
    case TensorType::INT32:
    case TensorType::RESOURCE:
    case TensorType::VARIANT:
      return DataType::Int32;
    case TensorType::INT64:
      return DataType::Int64;
    case TensorType::UINT8:
      return DataType::UInt8;
    case TensorType::UINT16:
      return DataType::UInt16;
    case TensorType::UINT32:
      return DataType::UInt32;
    case TensorType::UINT64:
      return DataType::UInt64;
    default:
      return std::nullopt;
  }
}

Quantization read_quantization(const Tensor& tensor, LoadBudget& budget) {
  const file::Quantization* source = tensor.source->quantization();
  if (source == nullptr || is_float(tensor.stored_type) || tensor.stored_type == DataType::Bool) return {};
  const std::vector<std::int64_t> zero_points = items(source->zero_points());
  Quantization result = {items(source->scales()), {zero_points.begin(), zero_points.end()}, source->axis()};
  const std::int64_t count = std::ssize(result.scales);
  budget.spend(count + std::ssize(result.zero_points));
  if (count == 0 || (count == 1 && result.scales[0] == 0)) return {};

  if (!std::ranges::all_of(result.scales, [](float scale) { return std::isfinite(scale); }))
    fail("a scale is not finite");
  if (result.zero_points.size() <= 1)
    result.zero_points.resize(count, result.zero_points.empty() ? 0 : result.zero_points[0]);
  if (std::ssize(result.zero_points) != count) fail("{} scales have {} zero points", count, result.zero_points.size());
  // Some converters give a bias the axis of its weights.
  if (count == 1 || tensor.shape.size() == 1) result.axis = 0;
  if (count > 1 && (result.axis < 0 || result.axis >= std::ssize(tensor.shape) || tensor.shape[result.axis] != count)) {
    fail("{} scales do not fit axis {} of shape {}", count, result.axis, to_string(tensor.shape));
  }
  return result;
}

Bytes buffer_bytes(const Program& program, std::uint32_t index) {
  // Buffer 0 is the empty one, whether or not the file has it.
  if (index == 0) return {};
  const auto* buffers = program.source->buffers();
  if (index >= flatbuffers::VectorLength(buffers))
    fail("buffer {} is not among the {}", index, flatbuffers::VectorLength(buffers));
  const file::Buffer& buffer = *buffers->Get(index);
  if (buffer.offset() <= 1)
    return buffer.data() ? std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size())) : Bytes();
  const Bytes whole = program.bytes.bytes;
  if (buffer.offset() > whole.size() || buffer.size() > whole.size() - buffer.offset()) {
    fail("{} bytes at offset {} lie outside the file of {} bytes", buffer.size(), buffer.offset(), whole.size());
  }
  return whole.subspan(buffer.offset(), buffer.size());
}

// Two to a byte, the first in the low half.
std::vector<std::int8_t> unpack_nibbles(Bytes bytes) {
  std::vector<std::int8_t> values;
  for (const std::byte pair : bytes) {
    for (const int shift : {0, 4})
      values.push_back(static_cast<std::int8_t>((std::to_integer<int>(pair >> shift & std::byte{15}) ^ 8) - 8));
  }
  return values;
}

/// How many elements in a row have one scale.
std::int64_t run_length(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  return element_count(std::span(tensor.shape).subspan(quantization.scales.size() == 1 ? 0 : quantization.axis + 1));
}

// Done once at load, not in each trace, so that the integers are never held at four bytes each.
template <class Integer>
ConstantPtr dequantized(const Tensor& tensor, const std::byte* stored, std::int64_t count) {
  const auto& [scales, zero_points, axis] = tensor.quantization;
  const std::int64_t run = run_length(tensor);
  const auto reals = std::make_shared<std::vector<float>>(count);
  constexpr std::int64_t kBlock = 4096;
  std::vector<Integer> block(std::min(run, kBlock));
  for (std::int64_t first = 0; first < count;) {
    const std::int64_t length = std::min(kBlock, run - first % run);
    const std::size_t channel = static_cast<std::size_t>(first / run) % scales.size();
    const auto zero = static_cast<float>(zero_points[channel]);
    const float scale = scales[channel];
    to_elements(tensor.stored_type, stored + first * byte_size(tensor.stored_type), block.data(), length);
    std::transform(block.begin(), block.begin() + length, reals->begin() + first,
                   [=](Integer value) { return (static_cast<float>(value) - zero) * scale; });
    first += length;
  }
  return Constant::from(DataType::Float32, reals->data(), count, reals);
}

ConstantPtr decode(const Tensor& tensor, Bytes bytes, const Program& program, LoadBudget& budget) {
  const std::int64_t count = element_count(tensor.shape);
  if (count > kMaxStoredElements) fail("{} elements are above the limit of {}", count, kMaxStoredElements);
  const bool packed = tensor.source->type() == TensorType::INT4;
  const std::int64_t size =
      packed ? ceil_div(count, 2) : count * static_cast<std::int64_t>(byte_size(tensor.stored_type));
  if (std::ssize(bytes) != size)
    fail("shape {} needs {} bytes, but its buffer has {}", to_string(tensor.shape), size, bytes.size());
  budget.spend(count);

  const std::vector<std::int8_t> unpacked = packed ? unpack_nibbles(bytes) : std::vector<std::int8_t>();
  if (packed) bytes = std::as_bytes(std::span(unpacked));
  if (!tensor.quantization)
    return Constant::from(tensor.stored_type, bytes.data(), count, packed ? nullptr : program.bytes.owner);
  const Dims& zeros = tensor.quantization.zero_points;
  if (tensor.stored_type == DataType::Int8 && !packed && count > 0 &&
      std::ranges::count(zeros, 0) == std::ssize(zeros)) {
    Quantized stored = {reinterpret_cast<const std::int8_t*>(bytes.data()), tensor.quantization.scales,
                        run_length(tensor)};
    return std::make_shared<const Constant>(std::move(stored), count, program.bytes.owner);
  }
  return element_of(tensor.stored_type) == Element::I64 ? dequantized<std::int64_t>(tensor, bytes.data(), count)
                                                        : dequantized<std::int32_t>(tensor, bytes.data(), count);
}

// What the tensor needs that is not supported, if anything.
std::string missing_feature(const file::Tensor& source, bool has_data) {
  const bool opaque = source.type() == TensorType::RESOURCE || source.type() == TensorType::VARIANT;
  if (!data_type(source.type())) return "type " + type_label(source.type());
  if (has_data && (opaque || source.type() == TensorType::COMPLEX64))
    return "constants of type " + type_label(source.type());
  if (source.sparsity() != nullptr) return "sparse tensors";
  if (source.external_buffer() != 0) return "weights in another file";
  if (source.quantization() != nullptr && source.quantization()->scheme() != 0)
    return "blockwise or custom quantisation";
  return {};
}

}  // namespace

std::string type_label(TensorType type) {
  const std::string name = file::EnumNameTensorType(type);
  return name.empty() ? text("number {}", static_cast<int>(type)) : name;
}

void reread_as_signed(Tensor& tensor, const Program& program, LoadBudget& budget) {
  tensor.stored_type = DataType::Int8;
  std::ranges::fill(tensor.quantization.zero_points, 0);
  tensor.constant = decode(tensor, buffer_bytes(program, tensor.source->buffer()), program, budget);
}

Tensor read_tensor(const file::Tensor& source, const Program& program, LoadBudget& budget, Refusals& refusals) {
  Tensor tensor = {.source = &source, .name = name_of(source.name())};
  try {
    const std::size_t rank =
        std::max(flatbuffers::VectorLength(source.shape()), flatbuffers::VectorLength(source.open_shape()));
    if (rank > kMaxStoredRank) fail("{} axes are above the limit of {}", rank, kMaxStoredRank);
    tensor.shape = dims_of(source.shape());
    budget.spend(std::ssize(tensor.name));

    const Bytes bytes = buffer_bytes(program, source.buffer());
    if (std::string feature = missing_feature(source, !bytes.empty()); !feature.empty()) {
      refusals.add(std::move(feature));
      return tensor;
    }
    tensor.stored_type = data_type(source.type()).value_or(DataType::Float32);
    tensor.quantization = read_quantization(tensor, budget);
    // An empty constant cannot be told from a computed tensor. If an operator writes it, that value counts.
    if (!bytes.empty() || std::ranges::count(tensor.shape, 0) > 0)
      tensor.constant = decode(tensor, bytes, program, budget);
    return tensor;
  } catch (const Error& error) {
    fail("tensor '{}': {}", tensor.name, error.what());
  }
}

}  // namespace recurra::tflite
