#include "runtime/argument.hpp"

#include <cstdint>
#include <cstring>

#include "cpu/parallel_copy.hpp"

namespace recurra {

bool CallArgument::equals(const Array& array) const {
  return type == array.type() && count == array.count() &&
         (count == 0 || std::memcmp(data, array.data(), array.bytes()) == 0);
}

bool is_usable_in_place(DataType type, const void* data) {
  return is_stored_as_is(type) && (reinterpret_cast<std::uintptr_t>(data) & (byte_size(element_of(type)) - 1)) == 0;
}

void copy_to_elements(DataType type, const void* source, void* destination, std::size_t count) {
  if (count == 0) return;
  if (is_stored_as_is(type)) return cpu::parallel_copy(destination, source, count * byte_size(type));
  to_elements(type, source, destination, count);
}

void copy_from_elements(DataType type, const void* source, void* destination, std::size_t count) {
  if (count == 0) return;
  if (is_stored_as_is(type)) return cpu::parallel_copy(destination, source, count * byte_size(type));
  from_elements(type, source, destination, count);
}

}  // namespace recurra
