#pragma once

#include <cstddef>
#include <memory>

namespace recurra {

/// Uninitialised memory, never null. Running out is an Error.
///
/// The system takes longer to supply fresh pages than a GPU takes to fill them, so the last few large blocks that
/// were freed are kept for the next outputs of about their size.
std::shared_ptr<void> allocate_array_memory(std::size_t bytes);

/// Gives the kept blocks back to the system.
void release_spare_array_memory();

}  // namespace recurra
