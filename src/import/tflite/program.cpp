#include "import/tflite/program.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "graph/text.hpp"

namespace recurra::tflite {
namespace {

constexpr std::int64_t kElementsForAnyFile = std::int64_t{1} << 24;
constexpr std::int64_t kElementsForEachByte = 64;
constexpr std::size_t kLongestName = 1024;

// The bytes of the printable character that `text` starts with, or zero.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t k) { return static_cast<unsigned char>(text[k]); };
  const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (length == 0) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = byte(0) & (0x7FU >> length);
  for (std::size_t k = 1; k < length; ++k) {
    if (std::countl_one(byte(k)) != 1) return 0;
    code = code << 6 | (byte(k) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> kLowest = {0xA0, 0x800, 0x10000};
  return code >= kLowest[length - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

const void* Operator::empty_table() {
  // A field list with no fields, then a table that points back at it.
  alignas(4) static constexpr std::array<std::uint8_t, 8> kBytes = {4, 0, 4, 0, 4, 0, 0, 0};
  return &kBytes[4];
}

LoadBudget::LoadBudget(std::size_t file_bytes)
    : limit_(kElementsForAnyFile + kElementsForEachByte * static_cast<std::int64_t>(file_bytes)) {}

void LoadBudget::spend(std::int64_t elements) {
  if (elements > limit_ - spent_) fail("the file expands to more than {} elements, the limit for its size", limit_);
  spent_ += elements;
}

Dims dims_of(const flatbuffers::Vector<std::int32_t>* vector) {
  return vector ? Dims(vector->data(), vector->data() + vector->size()) : Dims();
}

std::string name_of(const flatbuffers::String* name) {
  std::string result(flatbuffers::GetStringView(name).substr(0, kLongestName));
  for (std::size_t position = 0; position < result.size();) {
    const std::size_t length = character_length(std::string_view(result).substr(position));
    if (length == 0) result[position] = '?';
    position += std::max<std::size_t>(length, 1);
  }
  return result;
}

}  // namespace recurra::tflite
