#include <bit>

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// Codes are the digits of group numbers, whose bits lie end to end in words. The least significant comes first in all.
struct Packing {
  std::int64_t radix = 0;
  std::int64_t group_size = 0;
  std::int64_t group_bits = 0;
};

Packing read_packing(const Call& call) {
  constexpr std::int64_t kLargestRadix = 256;
  if (call.has("bits") == call.has("radix")) fail("expected either bits, or radix and group_size");
  Packing packing = call.has("bits") ? Packing{std::int64_t{1} << call.integer("bits"), 1}
                                     : Packing{call.integer("radix"), call.positive("group_size")};
  if (packing.radix < 2 || packing.radix > kLargestRadix)
    fail("expected a radix in [2, {}], got {}", kLargestRadix, packing.radix);
  std::int64_t groups = 1;
  for (std::int64_t k = 0; k < packing.group_size; ++k) {
    if (groups > std::numeric_limits<std::int64_t>::max() / packing.radix)
      fail("a group of {} codes needs more than 63 bits", packing.group_size);
    groups *= packing.radix;
  }
  packing.group_bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(groups - 1)));
  return packing;
}

Value place_values(Builder& builder, std::int64_t radix, std::int64_t count) {
  Dims powers = {1};
  while (std::ssize(powers) < count) powers.push_back(powers.back() * radix);
  return builder.integers(powers);
}

// Each `count` digits along the last axis become one number. The axis is padded with zeros as needed.
Value from_digits(Builder& builder, const Value& digits, std::int64_t radix, std::int64_t count) {
  const std::int64_t numbers = ceil_div(digits.shape().back(), count);
  Dims after(digits.rank());
  after.back() = numbers * count - digits.shape().back();
  const Value padded = pad(builder, digits, Dims(digits.rank()), after, PadMode::Constant);
  const Value terms = multiply(builder, split_axis(padded, -1, {numbers, count}), place_values(builder, radix, count));
  return reduce(builder, Reduction::Sum, terms, {-1}, /*keep=*/false);
}

// Each number along the last axis becomes `count` digits.
Value to_digits(Builder& builder, const Value& numbers, std::int64_t radix, std::int64_t count) {
  const Value shifted = divide(builder, unsqueeze(numbers, numbers.rank()), place_values(builder, radix, count));
  Dims shape = numbers.shape();
  shape.back() *= count;
  return builder.reshape(binary(builder, ScalarOp::Remainder, shifted, static_cast<double>(radix)), shape);
}

std::int64_t bits_of(DataType word) { return 8 * static_cast<std::int64_t>(byte_size(word)); }

Value rows_of(const Call& call) {
  return move_axis(call.builder.cast(call.input(0), DataType::Int64), call.integer("axis", -1), -1);
}

Value lower_pack(Call& call) {
  Builder& builder = call.builder;
  const Packing packing = read_packing(call);
  const DataType word = call.type("output_type", DataType::UInt8);
  const Value groups = from_digits(builder, rows_of(call), packing.radix, packing.group_size);
  const Value words = from_digits(builder, to_digits(builder, groups, 2, packing.group_bits), 2, bits_of(word));
  return move_axis(builder.cast(words, word), -1, call.integer("axis", -1));
}

Value lower_unpack(Call& call) {
  Builder& builder = call.builder;
  const Packing packing = read_packing(call);
  const DataType word = call.input(0).type;
  if (word != DataType::UInt8 && word != DataType::UInt32)
    fail("expected uint8 or uint32 words, got {}", type_name(word));
  const Value groups = from_digits(builder, to_digits(builder, rows_of(call), 2, bits_of(word)), 2, packing.group_bits);
  const Value codes = slice(to_digits(builder, groups, packing.radix, packing.group_size), -1, 0, call.read_integer(1));
  return move_axis(builder.cast(codes, DataType::UInt8), -1, call.integer("axis", -1));
}

constexpr Operator kOperators[] = {
    {"Pack", {1}, "axis bits=1|2|3|4|5|6|7|8 group_size output_type=2|12 radix", lower_pack},
    {"Unpack", {2}, "axis bits=1|2|3|4|5|6|7|8 group_size radix", lower_unpack},
};

}  // namespace

Operators packing_operators() { return kOperators; }

}  // namespace recurra::onnx
