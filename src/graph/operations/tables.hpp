#pragma once

#include <cstddef>

#include "graph/view.hpp"

namespace recurra {

/// The number of entries in a table of this shape that a lowering fills on the host. Fails if it is unreasonable.
std::size_t table_size(const Dims& shape);

}  // namespace recurra
