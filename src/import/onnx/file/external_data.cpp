#include <algorithm>
#include <charconv>

#include "graph/text.hpp"
#include "import/common/files.hpp"
#include "import/onnx/file/tensors.hpp"

namespace recurra::onnx {
namespace {

namespace fs = std::filesystem;

std::int64_t parse_number(std::string_view key, std::string_view digits) {
  std::int64_t number = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  if (error != std::errc() || end != last) fail("expected a number for its external {}, got {:?}", key, digits);
  return number;
}

bool lies_in(const fs::path& folder, const fs::path& path) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path resolve_beside(const fs::path& model, std::string_view location) {
  const auto refuse = [&] { fail("its external data {:?} must lie inside the model's folder", location); };
  const fs::path relative = fs::path(location).lexically_normal();
  // Checked before the file system is asked, so that an error does not tell which outside files exist.
  if (relative.empty() || relative.has_root_path() || *relative.begin() == "..") refuse();
  if (location.find('\0') != std::string_view::npos) refuse();

  std::error_code error;
  const fs::path root = fs::canonical(model.parent_path(), error);
  fs::path path = error ? fs::path() : fs::canonical(root / relative, error);
  if (error) fail("cannot read its external data {:?}: {}", location, error.message());
  if (!lies_in(root, path) && !lies_in(fs::canonical(model, error).parent_path(), path)) refuse();
  return path;
}

}  // namespace

ConstantPtr read_external_data(const recurra_wire_Tensor* tensor, const std::optional<fs::path>& model, DataType type,
                               std::int64_t count) {
  if (!model) fail("its data is in another file, so the model must be loaded from a path and not from bytes");
  const auto bytes = count * static_cast<std::int64_t>(byte_size(type));
  std::string_view location;
  std::int64_t offset = 0;
  for (const recurra_wire_Entry* entry : list_of(recurra_wire_Tensor_external, tensor)) {
    const std::string_view key = view_of(recurra_wire_Entry_key(entry));
    const std::string_view value = view_of(recurra_wire_Entry_value(entry));
    if (key == "location") location = value;
    if (key == "offset") offset = parse_number(key, value);
    if (key == "length" && parse_number(key, value) != bytes) {
      fail("its shape and type need {} bytes, but its external length is {}", bytes, value);
    }
  }
  const auto data = read_file_part(resolve_beside(*model, location), offset, bytes);
  return Constant::from(type, data.get(), count, data);
}

}  // namespace recurra::onnx
