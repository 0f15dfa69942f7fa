#include "graph/element.hpp"

#include <bit>
#include <cstring>

#include "graph/text.hpp"

namespace recurra {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t bytes;
  Element element;
};

TypeFacts facts_of(DataType type) {
  switch (type) {
    case DataType::Float32:
      return {"float32", 4, Element::F32};
    case DataType::Float16:
      return {"float16", 2, Element::F32};
    case DataType::Float64:
      return {"float64", 8, Element::F32};
    case DataType::Bool:
      return {"bool", 1, Element::I32};
    case DataType::Int8:
      return {"int8", 1, Element::I32};
    case DataType::UInt8:
      return {"uint8", 1, Element::I32};
    case DataType::Int16:
      return {"int16", 2, Element::I32};
    case DataType::UInt16:
      return {"uint16", 2, Element::I32};
    case DataType::Int32:
      return {"int32", 4, Element::I32};
    case DataType::UInt32:
      return {"uint32", 4, Element::I64};
    case DataType::Int64:
      return {"int64", 8, Element::I64};
    case DataType::UInt64:
      return {"uint64", 8, Element::I64};
  }
  fail("expected a known data type, got number {}", static_cast<int>(type));
}

constexpr std::uint32_t kFloatInfinity = 0x7F800000;
constexpr std::uint32_t kHalfInfinity = 0x7C00;
constexpr int kDroppedBits = 13;

float from_half(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const std::uint32_t shifted = magnitude << kDroppedBits;
  // Subnormal halves go through an integer, so that a thread that flushes subnormal floats keeps them.
  const std::uint32_t bits = magnitude >= kHalfInfinity ? shifted | kFloatInfinity
                             : magnitude >= 0x400
                                 ? shifted + (112U << 23)
                                 : std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(bits | ((half & 0x8000U) << 16));
}

std::uint16_t to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  std::uint32_t half = 0;
  if (magnitude >= std::bit_cast<std::uint32_t>(65536.0F)) {
    half = magnitude > kFloatInfinity ? kHalfInfinity | 0x200U : kHalfInfinity;
  } else if (magnitude < std::bit_cast<std::uint32_t>(0x1p-14F)) {
    // Next to 0.5 a float's last bit is worth the smallest half, so the addition does the rounding.
    half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else {
    half = (magnitude - (112U << 23) + 0xFFFU + ((magnitude >> kDroppedBits) & 1U)) >> kDroppedBits;
  }
  return static_cast<std::uint16_t>(half | ((bits >> 16) & 0x8000U));
}

template <class From, class To>
To plain(From value) {
  return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
}

template <class From, class To>
To truth(From value) {
  return value != 0;
}

template <class From, class To, To (*Change)(From) = plain<From, To>>
void convert(const void* source, void* destination, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    From from;
    std::memcpy(&from, static_cast<const std::byte*>(source) + index * sizeof(From), sizeof(From));
    const To to = Change(from);
    std::memcpy(static_cast<std::byte*>(destination) + index * sizeof(To), &to, sizeof(To));
  }
}

}  // namespace

std::size_t byte_size(DataType type) { return facts_of(type).bytes; }
std::string_view type_name(DataType type) { return facts_of(type).name; }
Element element_of(DataType type) { return facts_of(type).element; }
bool is_float(DataType type) { return element_of(type) == Element::F32; }
bool is_stored_as_is(DataType type) { return byte_size(type) == byte_size(element_of(type)); }

void to_elements(DataType type, const void* source, void* destination, std::size_t count) {
  using std::int32_t, std::uint8_t, std::uint16_t;
  switch (type) {
    case DataType::Float16:
      return convert<uint16_t, float, from_half>(source, destination, count);
    case DataType::Float64:
      return convert<double, float>(source, destination, count);
    case DataType::Bool:
      return convert<uint8_t, int32_t, truth>(source, destination, count);
    case DataType::Int8:
      return convert<std::int8_t, int32_t>(source, destination, count);
    case DataType::UInt8:
      return convert<uint8_t, int32_t>(source, destination, count);
    case DataType::Int16:
      return convert<std::int16_t, int32_t>(source, destination, count);
    case DataType::UInt16:
      return convert<uint16_t, int32_t>(source, destination, count);
    case DataType::UInt32:
      return convert<std::uint32_t, std::int64_t>(source, destination, count);
    default:
      if (count > 0) std::memcpy(destination, source, count * byte_size(type));
  }
}

void from_elements(DataType type, const void* source, void* destination, std::size_t count) {
  using std::int32_t, std::uint8_t, std::uint16_t;
  switch (type) {
    case DataType::Float16:
      return convert<float, uint16_t, to_half>(source, destination, count);
    case DataType::Float64:
      return convert<float, double>(source, destination, count);
    case DataType::Bool:
      return convert<int32_t, uint8_t, truth>(source, destination, count);
    case DataType::Int8:
    case DataType::UInt8:
      return convert<int32_t, uint8_t>(source, destination, count);
    case DataType::Int16:
    case DataType::UInt16:
      return convert<int32_t, uint16_t>(source, destination, count);
    case DataType::UInt32:
      return convert<std::int64_t, std::uint32_t>(source, destination, count);
    default:
      if (count > 0) std::memcpy(destination, source, count * byte_size(type));
  }
}

}  // namespace recurra
