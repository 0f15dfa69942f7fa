#pragma once

#include "gpu/codegen/header_writer.hpp"

// Each writes the functions and macros that launch.hpp promises for its description.

namespace recurra::gpu {

void write_accessors(HeaderWriter& writer, const Loader& loader);
void write_accessors(HeaderWriter& writer, const MatrixList& list);
void write_accessors(HeaderWriter& writer, const NameList& list);
void write_accessors(HeaderWriter& writer, const Storer& storer);
void write_accessors(HeaderWriter& writer, const Formula& formula);

/// Opens a function whose callers need no PASS. Each parameter is a type and a name.
void open_accessor(HeaderWriter& writer, std::string_view returned, std::string_view name,
                   const std::vector<std::pair<std::string_view, std::string>>& parameters);

}  // namespace recurra::gpu
