#include "runtime/streams/state_memory.hpp"

#include <algorithm>
#include <utility>

#include "graph/text.hpp"

namespace recurra::streams {
namespace {

constexpr std::int64_t kMostRows = 8192;
constexpr std::int64_t kSpareBytes = std::int64_t{512} << 20;

std::int64_t bytes_of(const StateEntry& entry, std::int64_t slots) {
  const auto element_bytes = static_cast<std::int64_t>(byte_size(element_of(entry.type)));
  return element_count(Dims{slots, element_count(entry.shape), element_bytes});
}

std::int64_t bytes_of(const StateLayout& layout) {
  std::int64_t bytes = 0;
  for (const StateEntry& entry : layout) bytes += bytes_of(entry, 1);
  return bytes;
}

std::vector<std::shared_ptr<PersistentMemory>> allocate(const StateMemory& memory) {
  std::vector<std::shared_ptr<PersistentMemory>> arrays;
  try {
    for (const StateEntry& entry : memory.layout) {
      arrays.push_back(memory.backend->allocate(bytes_of(entry, memory.slot_count())));
    }
  } catch (const Error& error) {
    fail("{} streams do not fit in the memory of {}, with two copies of {} bytes of state each: {}", memory.streams,
         memory.backend->device().id, bytes_of(memory.layout), error.what());
  }
  return arrays;
}

}  // namespace

StateMemory::StateMemory(std::shared_ptr<Backend> backend, const BackendOptions& options, StateLayout layout,
                         std::int64_t streams)
    : backend(std::move(backend)),
      options(options),
      layout(std::move(layout)),
      streams(streams),
      most_rows(std::min({streams, kMostRows, 1 + kSpareBytes / (1 + bytes_of(this->layout))})),
      arrays(allocate(*this)),
      slots(static_cast<std::int32_t>(streams), static_cast<std::int32_t>(most_rows)) {}

}  // namespace recurra::streams
