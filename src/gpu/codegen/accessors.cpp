#include "gpu/codegen/accessors.hpp"

#include <algorithm>

namespace recurra::gpu {
namespace {

std::string zero_of(int width) { return width == 4 ? "FLOAT4(0.0f)" : "0.0f"; }

void write_offset(HeaderWriter& writer, const Loader& loader, int index) {
  open_accessor(writer, "uint", text("{}_offset_{}", loader.name, index), {{"uint", "index"}});
  const std::string share = "share";
  writer.line("  uint share = 0u;");
  if (loader.value) {
    View axes = index_axes(loader.value.view, loader.indices, index);
    coalesce({&axes, 1});
    writer.add_offsets("index", {&axes, 1}, {&share, 1});
  }
  writer.line("  return share;\n}}");
  writer.line("#define {}_VECTOR_{} {:d}", loader.name, index, moves_in_fours(loader.value, loader.indices, index));
}

void write_moves(HeaderWriter& writer, const Loader& loader, std::string_view offset, int width) {
  const Value& value = loader.value;
  const std::string_view type = width == 4 ? "float4" : type_of(value.element());
  const std::string_view suffix = width == 4 ? "4" : "";
  open_accessor(writer, type, text("{}_load{}", loader.name, suffix), {{"uint", "offset"}});
  writer.line("  return {};\n}}", value ? writer.load(value, offset, width) : zero_of(width));
  if (!loader.written) return;
  open_accessor(writer, "void", text("{}_put{}", loader.name, suffix), {{"uint", "offset"}, {type, "value"}});
  writer.line("  {};\n}}", value ? writer.store(value, offset, "value", width) : "");
}

std::string picked_offset(HeaderWriter& writer, const Value& value, int width) {
  std::string offset = writer.origin(value);
  offset += text(" + row * {}", writer.argument(value.view.strides[0]));
  return offset + (width == 4 ? " + column" : text(" + column * {}", writer.argument(value.view.strides[1])));
}

// Loads under conditions wait for each other, so matrices of one binding share a load.
bool share_a_load(const HeaderWriter& writer, const MatrixList& list) {
  return !list.written && !list.values.empty() && std::ranges::all_of(list.values, [&](const Value& value) {
    return value && &writer.binding(value) == &writer.binding(list.values[0]);
  });
}

void write_picked_move(HeaderWriter& writer, const MatrixList& list, int width) {
  std::vector<std::pair<std::string_view, std::string>> parameters = {
      {"uint", "which"}, {"uint", "row"}, {"uint", "column"}};
  if (list.written) parameters.emplace_back("float", "value");
  const std::string_view suffix = width == 4 ? "4" : "";
  open_accessor(writer, list.written ? "void" : text("float{}", suffix),
                text("{}_{}{}", list.name, list.written ? "store" : "load", suffix), parameters);
  if (share_a_load(writer, list)) {
    writer.line("  uint offset = {};", picked_offset(writer, list.values[0], width));
    for (std::size_t which = 1; which < list.values.size(); ++which) {
      writer.line("  offset = which == {}u ? {} : offset;", which, picked_offset(writer, list.values[which], width));
    }
    return writer.line("  return {};\n}}", writer.load(list.values[0], "offset", width));
  }
  for (std::size_t which = 0; which < list.values.size(); ++which) {
    const Value& value = list.values[which];
    if (!value) continue;
    const std::string offset = picked_offset(writer, value, width);
    writer.line("  if (which == {}u) {};", which,
                list.written ? writer.store(value, offset, "value") : "return " + writer.load(value, offset, width));
  }
  writer.line("  return {};\n}}", list.written ? "" : zero_of(width));
}

}  // namespace

void open_accessor(HeaderWriter& writer, std::string_view returned, std::string_view name,
                   const std::vector<std::pair<std::string_view, std::string>>& parameters) {
  std::string declared;
  std::string named;
  std::string passed;
  for (const auto& [type, parameter] : parameters) {
    const std::string_view comma = declared.empty() ? "" : ", ";
    declared += text("{}{} {}", comma, type, parameter);
    named += text("{}{}", comma, parameter);
    passed += text("{}{}({})", comma, type == "uint" ? "TO_UINT" : "", parameter);
  }
  writer.line("#define {0}({1}) {0}_function(PASS {2})", name, named, passed);
  writer.line("FUNCTION {} {}_function(CONTEXT {}) {{", returned, name, declared);
}

void write_accessors(HeaderWriter& writer, const Loader& loader) {
  for (int index = 0; index < std::ssize(loader.indices); ++index) write_offset(writer, loader, index);
  const std::string offset = loader.value ? text("offset + {}", writer.origin(loader.value)) : "";
  write_moves(writer, loader, offset, 1);
  if (loader.value.element() == Element::F32) write_moves(writer, loader, offset, 4);
}

void write_accessors(HeaderWriter& writer, const MatrixList& list) {
  write_picked_move(writer, list, 1);
  if (list.written) return;
  const bool in_fours = std::ranges::all_of(list.values, [](const Value& value) {
    return !value || moves_in_fours(value, {1, 1}, 1);
  });
  writer.line("#define {}_VECTOR {:d}", list.name, in_fours);
  if (in_fours) write_picked_move(writer, list, 4);
}

void write_accessors(HeaderWriter& writer, const NameList& list) {
  std::string calls;
  for (const std::string& member : list.members) calls += text(" F({})", member);
  writer.line("#define {}(F){}", list.name, calls);
}

}  // namespace recurra::gpu
