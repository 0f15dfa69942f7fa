#include "import/common/model.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "graph/text.hpp"
#include "import/common/files.hpp"
#include "import/common/limits.hpp"

namespace recurra {
namespace {

struct Impostor {
  std::size_t offset;
  std::string_view signature;
  std::string_view description;
};

// What is often saved under a model's name. No ONNX file starts so.
constexpr std::array kImpostors = {
    Impostor{0, "version https://git-lfs", "a Git LFS pointer; fetch the model itself with `git lfs pull`"},
    Impostor{0, "<", "a web page; download the raw file instead"},
    Impostor{0, "{", "JSON text"},
    Impostor{0, "PK\x03\x04", "a zip archive, such as a PyTorch or Keras checkpoint; export it first"},
    Impostor{0, "\x89HDF", "an HDF5 file, such as a Keras checkpoint; export it first"},
    Impostor{0, "\x1f\x8b", "a gzip archive; unpack it first"},
    Impostor{4, "ORTM", "a model in ONNX Runtime's own format; use the .onnx file that it was made from"},
};

bool has_signature(std::string_view content, std::size_t offset, std::string_view signature) {
  return content.size() >= offset && content.substr(offset).starts_with(signature);
}

void check_size(std::int64_t bytes) {
  if (bytes > kMaxModelBytes) fail("the model has {} bytes, and the limit is {}", bytes, kMaxModelBytes);
}

void refuse_impostors(std::string_view content) {
  constexpr std::string_view kExpected = "expected an ONNX or TFLite model, but the file is";
  if (content.empty()) fail("{} empty", kExpected);
  for (const Impostor& impostor : kImpostors) {
    if (has_signature(content, impostor.offset, impostor.signature)) fail("{} {}", kExpected, impostor.description);
  }
  // Pages often open with blank lines.
  const std::size_t first_mark = content.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (has_signature(content, first_mark, "<")) fail("{} {}", kExpected, kImpostors[1].description);
}

}  // namespace

ModelBytes read_model_file(const std::filesystem::path& path) {
  const std::int64_t size = regular_file_size(path);
  check_size(size);
  const std::shared_ptr<std::byte[]> bytes = read_file_part(path, 0, size);
  return {.bytes = {bytes.get(), static_cast<std::size_t>(size)},
          .owner = bytes,
          .path = path.is_absolute() ? path : std::filesystem::absolute(path),
          .writable = true};
}

std::vector<std::byte> original_contents(std::span<const std::byte> bytes, const Model& model) {
  std::vector<std::byte> contents(bytes.begin(), bytes.end());
  for (const Shift& shift : model.shifts) {
    std::byte* first = contents.data() + shift.offset;
    std::rotate(first, first + shift.size - shift.distance, first + shift.size);
  }
  return contents;
}

std::shared_ptr<const Model> import_model(ModelBytes file) {
  check_size(std::ssize(file.bytes));
  const std::string_view content(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  if (has_signature(content, 4, "TFL3")) return import_tflite(std::move(file));
  refuse_impostors(content);
  return import_onnx(std::move(file));
}

}  // namespace recurra
