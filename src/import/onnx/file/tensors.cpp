#include "import/onnx/file/tensors.hpp"

#include <cstring>

#include "graph/text.hpp"
#include "import/common/limits.hpp"
#include "import/onnx/types.hpp"

namespace recurra::onnx {
namespace {

constexpr int kExternalLocation = 1;
// From this size on, a field's tag and length take at least three bytes.
constexpr std::size_t kSmallestAliasedBytes = 128;

template <class Wanted, class Stored>
ConstantPtr from_list(DataType type, std::span<const Stored> values, std::int64_t count) {
  if (std::ssize(values) != count) fail("its shape needs {} values, but it holds {}", count, values.size());
  const auto narrowed = std::make_shared<const std::vector<Wanted>>(values.begin(), values.end());
  return Constant::from(type, narrowed->data(), count, narrowed);
}

ConstantPtr read_typed(const recurra_wire_Tensor* tensor, DataType type, std::int64_t count) {
  switch (type) {
    case DataType::Float32:
      return from_list<float>(type, list_of(recurra_wire_Tensor_floats, tensor), count);
    case DataType::Float64:
      return from_list<double>(type, list_of(recurra_wire_Tensor_doubles, tensor), count);
    case DataType::Int64:
      return from_list<std::int64_t>(type, list_of(recurra_wire_Tensor_int64_values, tensor), count);
    case DataType::UInt64:
      return from_list<std::uint64_t>(type, list_of(recurra_wire_Tensor_unsigned_values, tensor), count);
    case DataType::UInt32:
      return from_list<std::uint32_t>(type, list_of(recurra_wire_Tensor_unsigned_values, tensor), count);
    default:
      break;
  }
  const auto values = list_of(recurra_wire_Tensor_narrow_values, tensor);
  if (byte_size(type) == 1) return from_list<std::uint8_t>(type, values, count);
  if (byte_size(type) == 2) return from_list<std::uint16_t>(type, values, count);
  return from_list<std::int32_t>(type, values, count);
}

void check_rank(std::size_t rank) {
  if (rank > kMaxStoredRank) fail("a tensor has {} axes, and the limit is {}", rank, kMaxStoredRank);
}

const recurra_wire_TensorType* tensor_type(const recurra_wire_Declaration* declaration) {
  const recurra_wire_Type* type = recurra_wire_Declaration_type(declaration);
  return type != nullptr ? recurra_wire_Type_tensor(type) : nullptr;
}

std::string_view container_name(const recurra_wire_Type* type) {
  if (type == nullptr) return {};
  if (recurra_wire_Type_has_sequence(type)) return "sequence";
  if (recurra_wire_Type_has_mapping(type)) return "map";
  if (recurra_wire_Type_has_sparse(type)) return "sparse tensor";
  return recurra_wire_Type_has_maybe(type) ? "optional" : "";
}

}  // namespace

const Literal& TensorReader::read(const recurra_wire_Tensor* tensor) {
  const auto [entry, is_new] = literals_.try_emplace(tensor);
  if (!is_new) return entry->second;
  try {
    return entry->second = read_anew(tensor);
  } catch (const Error& error) {
    fail("tensor {:?}: {}", view_of(recurra_wire_Tensor_name(tensor)), error.what());
  }
}

Literal TensorReader::read_anew(const recurra_wire_Tensor* tensor) {
  const std::optional<DataType> type = data_type(recurra_wire_Tensor_type(tensor));
  if (!type) {
    refusals_.add(text("type {} (a stored tensor)", unsupported_type_name(recurra_wire_Tensor_type(tensor))));
    // Loading goes on only to find the other refusals.
    return {.shape = {0}, .data = Constant::from(DataType::Float32, nullptr, 0)};
  }
  const auto shape = list_of(recurra_wire_Tensor_shape, tensor);
  check_rank(shape.size());
  const std::int64_t count = element_count(shape);
  if (count > kMaxStoredElements) fail("it has {} elements, and the limit is {}", count, kMaxStoredElements);

  Literal literal{.type = *type, .shape = {shape.begin(), shape.end()}};
  const std::string_view raw = view_of(recurra_wire_Tensor_raw(tensor));
  if (recurra_wire_Tensor_location(tensor) == kExternalLocation) {
    literal.data = read_external_data(tensor, file_.path, *type, count);
  } else {
    literal.data = raw.empty() ? read_typed(tensor, *type, count) : read_raw(raw, *type, count);
  }
  return literal;
}

ConstantPtr TensorReader::read_raw(std::string_view raw, DataType type, std::int64_t count) {
  const std::size_t expected = count * byte_size(type);
  if (raw.size() != expected) fail("its shape and type need {} bytes, but it holds {}", expected, raw.size());
  // Small tensors are copied, so that they alone do not keep the file in memory.
  if (raw.size() < kSmallestAliasedBytes) return Constant::from(type, raw.data(), count);

  const std::size_t distance = reinterpret_cast<std::uintptr_t>(raw.data()) % sizeof(float);
  if (!file_.writable || type != DataType::Float32 || distance == 0) {
    return Constant::from(type, raw.data(), count, file_.owner);
  }
  // Protobuf aligns nothing. The field's own tag and length lie just before it, and parsing is done with them.
  char* aligned = const_cast<char*>(raw.data()) - distance;
  const std::string displaced(aligned, distance);
  std::memmove(aligned, raw.data(), raw.size());
  displaced.copy(aligned + raw.size(), distance);
  const auto offset = static_cast<std::size_t>(reinterpret_cast<std::byte*>(aligned) - file_.bytes.data());
  shifts_.push_back({.offset = offset, .size = raw.size() + distance, .distance = distance});
  return Constant::from(type, aligned, count, file_.owner);
}

TensorInfo read_declaration(const recurra_wire_Declaration* declaration) {
  TensorInfo info{.name = std::string(view_of(recurra_wire_Declaration_name(declaration)))};
  const recurra_wire_TensorType* type = tensor_type(declaration);
  if (type == nullptr) return info;
  info.type = data_type(recurra_wire_TensorType_type(type)).value_or(DataType::Float32);
  const recurra_wire_Shape* shape = recurra_wire_TensorType_shape(type);
  if (shape == nullptr) return info;

  const auto axes = list_of(recurra_wire_Shape_axes, shape);
  check_rank(axes.size());
  std::vector<Dimension>& dimensions = info.shape.emplace();
  for (const recurra_wire_Axis* axis : axes) {
    dimensions.push_back({.name = std::string(view_of(recurra_wire_Axis_name(axis)))});
    // Some exporters write -1 for any size.
    if (recurra_wire_Axis_has_size(axis) && recurra_wire_Axis_size(axis) >= 0) {
      dimensions.back().size = recurra_wire_Axis_size(axis);
    }
  }
  return info;
}

void check_declaration(const recurra_wire_Declaration* declaration, std::string_view role, Refusals& refusals) {
  std::string refused(container_name(recurra_wire_Declaration_type(declaration)));
  const recurra_wire_TensorType* type = tensor_type(declaration);
  const int code = type != nullptr ? recurra_wire_TensorType_type(type) : 0;
  // An output may leave its type to be worked out.
  if (refused.empty() && !data_type(code) && (code != 0 || role == "input")) refused = unsupported_type_name(code);
  if (refused.empty()) return;
  refusals.add(text("type {} ({} {:?})", refused, role, view_of(recurra_wire_Declaration_name(declaration))));
}

}  // namespace recurra::onnx
