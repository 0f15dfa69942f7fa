#include "gpu/codegen/generator.hpp"

#include <algorithm>
#include <bit>

#include "gpu/codegen/accessors.hpp"
#include "gpu/codegen/signature.hpp"
#include "gpu/codegen/terms.hpp"
#include "gpu/device/kernel_files.hpp"

namespace recurra::gpu {
namespace {

bool has_subgroups(const Launch& launch, const Capabilities& device) {
  const bool whole = device.subgroup_size > 0 && launch.threads % device.subgroup_size == 0;
  return launch.uses_matrices || (launch.uses_shuffles && whole);
}

bool has_halves(const Launch& launch, const Capabilities& device) {
  return device.half_storage && !launch.buffers.empty();
}

std::string macros_of(const Launch& launch, const GeneratedKernel& kernel, const Capabilities& device) {
  std::string code = device.language == Language::Glsl ? "#version 460\n" : "";
  const auto define = [&](std::string_view name, std::int64_t value) {
    code += value < 0 ? text("#define {} ({})\n", name, value) : text("#define {} {}\n", name, value);
  };
  const auto flag = [&](std::string_view name, bool value) { define(name, value ? 1 : 0); };
  flag("IS_NVIDIA", device.vendor == "nvidia");
  flag("IS_SOFTWARE", device.is_software);
  flag("HAS_INLINE_PTX", device.inline_ptx);
  flag("HAS_HALF_STORAGE", has_halves(launch, device));
  flag("HAS_SUBGROUPS", kernel.uses_subgroups);
  flag("HAS_IMAGES", std::ranges::any_of(kernel.bindings, &Binding::is_image));
  flag("SPLITS_GRID", splits_grid(launch.groups, device));
  define("FIRST_GROUP_ARGUMENT", std::ssize(launch.arguments));
  define("IMAGE_ROW_SHIFT", image_row_shift(device));
  define("THREADS", launch.threads);
  define("SUBGROUP_SIZE", kernel.uses_subgroups ? device.subgroup_size : launch.threads);
  if (launch.uses_matrices && device.matrix) {
    define("MATRIX_ROWS", device.matrix->rows);
    define("MATRIX_COLUMNS", device.matrix->columns);
    define("MATRIX_DEPTH", device.matrix->depth);
  }
  for (const auto& [name, value] : launch.constants) define(name, value);
  for (const auto& [name, value] : launch.float_constants) {
    code += text("#define {} as_float({:#x}u)\n", name, std::bit_cast<std::uint32_t>(value));
  }
  return code;
}

std::vector<std::string_view> preludes_of(const Launch& launch, const Capabilities& device) {
  const bool glsl = device.language == Language::Glsl;
  std::vector<std::string_view> files = {glsl ? "gpu/dialect/glsl.h" : "gpu/dialect/opencl.h"};
  if (launch.uses_matrices) files.emplace_back(glsl ? "gpu/dialect/matrix_glsl.h" : "gpu/dialect/matrix_opencl.h");
  files.emplace_back("gpu/dialect/common.h");
  for (const std::string_view file : math_files(launch)) files.push_back(file);
  return files;
}

// Arguments are named last, so that a kernel's choice of names cannot reach into the accessors.
void write_declarations(HeaderWriter& writer, const Launch& launch, const Capabilities& device) {
  for (const auto& [name, word] : launch.arguments) writer.words.push_back(word);
  if (splits_grid(launch.groups, device)) writer.words.resize(writer.words.size() + 3);
  for (const Loader& loader : launch.loaders) write_accessors(writer, loader);
  for (const Formula& formula : launch.formulas) write_accessors(writer, formula);
  for (const Storer& storer : launch.storers) write_accessors(writer, storer);
  for (const MatrixList& list : launch.matrix_lists) write_accessors(writer, list);
  for (const NameList& list : launch.name_lists) write_accessors(writer, list);
  for (std::size_t k = 0; k < launch.arguments.size(); ++k) {
    writer.line("#define {} ARGUMENT({})", launch.arguments[k].first, k);
  }
}

Digest key_of(const GeneratedKernel& kernel) {
  std::string whole = kernel.macros + kernel.declarations;
  for (const std::string_view file : kernel.preludes) whole += file;
  for (const std::string_view file : kernel.files) whole += file;
  return digest_of(whole);
}

}  // namespace

bool splits_grid(const std::array<std::int64_t, 3>& groups, const Capabilities& device) {
  return groups[0] > device.max_groups[0] || groups[1] > device.max_groups[1] || groups[2] > device.max_groups[2];
}

GeneratedKernel generate(const Launch& launch, const std::vector<Tensor>& tensors, const ImageFlags& images,
                         const Capabilities& device) {
  GeneratedKernel kernel;
  kernel.bindings = bindings_of(launch, tensors, images, device);
  kernel.threads = launch.threads;
  kernel.uses_subgroups = has_subgroups(launch, device);
  kernel.macros = macros_of(launch, kernel, device);
  kernel.preludes = preludes_of(launch, device);

  HeaderWriter writer(kernel.bindings, tensors, device);
  write_declarations(writer, launch, device);
  if (std::ssize(writer.words) > kMaxArgumentWords) {
    fail("the kernel {} needs {} arguments, but the limit is {}", launch.files.back(), writer.words.size(),
         kMaxArgumentWords);
  }
  const Signature signature = {kernel.bindings, launch.shared, has_halves(launch, device), writer.words.size()};
  kernel.declarations = declare(signature, device.language) + writer.code;
  kernel.arguments = std::move(writer.words);
  kernel.origins = std::move(writer.origins);
  const std::vector<Operand> operands = operands_of(launch, tensors);
  for (Origin& origin : kernel.origins) {
    while (*operands[origin.operand].value != origin.value) ++origin.operand;
  }

  if (launch.reports_failures) kernel.files.emplace_back("gpu/dialect/failures.h");
  for (const std::string_view file : launch.files) {
    if (std::ranges::find(kernel.preludes, file) == kernel.preludes.end()) kernel.files.push_back(file);
  }
  kernel.key = key_of(kernel);
  return kernel;
}

void move_operands(const GeneratedKernel& kernel, const Dims& offsets, const Capabilities& device,
                   std::vector<Binding>& bindings, std::vector<std::uint32_t>& arguments) {
  std::vector<bool> has_moved(bindings.size());
  View view;
  for (const Origin& origin : kernel.origins) {
    Binding& binding = bindings[origin.binding];
    if (binding.is_image) continue;
    view = origin.value.view;
    view.offset = offsets[origin.operand];
    const ByteRange range = range_to_bind(view, origin.value.element(), device);
    binding.range = has_moved[origin.binding] ? joined(binding.range, range) : range;
    has_moved[origin.binding] = true;
  }
  for (const Origin& origin : kernel.origins) {
    const std::int64_t position = bindings[origin.binding].position_of(offsets[origin.operand], origin.value.element());
    arguments[origin.argument] = static_cast<std::uint32_t>(position);
  }
}

KernelSource GeneratedKernel::source() const {
  KernelSource whole = {std::string(files.back()), macros, {}, threads, uses_subgroups};
  for (const std::string_view file : preludes) whole.text += kernel_file(file);
  whole.text += declarations;
  for (const std::string_view file : files) whole.text += kernel_file(file);
  for (const Binding& binding : bindings) whole.bindings.push_back(binding.kind());
  return whole;
}

}  // namespace recurra::gpu
