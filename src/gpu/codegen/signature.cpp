#include "gpu/codegen/signature.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

// Whether no other binding reaches a tensor that one of the two writes.
bool is_exclusive(const Binding& binding, std::span<const Binding> all) {
  return std::ranges::none_of(all, [&](const Binding& other) {
    return &other != &binding && other.tensor == binding.tensor && (other.written() || binding.written());
  });
}

std::string glsl_buffer(const Signature& signature, const Binding& binding, std::size_t slot) {
  std::string_view qualifiers = binding.access == Access::Exchange ? "coherent volatile" : "";
  if (!binding.written()) qualifiers = is_exclusive(binding, signature.bindings) ? "readonly restrict" : "readonly";
  std::string code;
  const auto alias = [&](std::string_view type, std::string_view suffix) {
    code += text("layout(binding = {0}, std430) {1} buffer {2}_{3}_block {{ {4} {2}_{3}[]; }};\n", slot, qualifiers,
                 binding.name, suffix, type);
  };
  alias("uint", "words");
  alias("uint2", "words2");
  alias("uint4", "words4");
  if (signature.has_halves && binding.is_raw && binding.written() && binding.tensor != kNoTensor) {
    alias("float16_t", "halves");
  }
  return code;
}

std::string declare_glsl(const Signature& signature) {
  std::string code = "layout(local_size_x = THREADS) in;\n";
  code += text("layout(binding = 0, std140) uniform arguments_block {{ uint4 argument_words[{}]; }};\n",
               std::max<std::size_t>(1, (signature.argument_count + 3) / 4));
  std::size_t slot = 0;
  for (const Binding& binding : signature.bindings) {
    ++slot;
    if (!binding.is_image) {
      code += glsl_buffer(signature, binding, slot);
    } else if (binding.written()) {
      code += text("layout(binding = {}, rgba32f) uniform writeonly image2D {};\n", slot, binding.name);
    } else {
      code += text("layout(binding = {}) uniform sampler2D {};\n", slot, binding.name);
    }
  }
  for (const auto& [name, type, count] : signature.shared) code += text("shared {} {}[{}];\n", type, name, count);
  return code + "#define KERNEL void main() {\n";
}

std::string declare_opencl(const Signature& signature) {
  std::string code;
  std::string parameters;
  std::string locals;
  std::string context;
  std::string passed;
  for (const Binding& binding : signature.bindings) {
    const std::string& name = binding.name;
    if (binding.is_image) {
      const std::string parameter = text("{} image2d_t {}, ", binding.written() ? "write_only" : "read_only", name);
      parameters += parameter;
      context += parameter;
      passed += name + ", ";
      continue;
    }
    std::string_view space = binding.written() ? "global" : "global const";
    if (binding.access == Access::Exchange) space = "global volatile";
    const bool restricted = binding.access != Access::Exchange && is_exclusive(binding, signature.bindings);
    parameters += text("{0} uint* {1} {2}_memory, ulong {2}_start, ", space, restricted ? "restrict" : "", name);
    locals += text(" {0} uint* {1}_words = {1}_memory + {1}_start / 4;", space, name);
    context += text("{} uint* {}_words, ", space, name);
    passed += name + "_words, ";
    code +=
        text("#define {0}_words2 (({1} uint2*){0}_words)\n#define {0}_words4 (({1} uint4*){0}_words)\n", name, space);
  }
  for (const auto& [name, type, count] : signature.shared) {
    locals += text(" local {} {}[{}] __attribute__((aligned(16)));", type, name, count);
  }
  code += text("#define CONTEXT {}ARGUMENTS_CONTEXT,\n#define PASS {}argument_words, first_words,\n", context, passed);
  return code + text(
                    "#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) SUBGROUP_ATTRIBUTE "
                    "void run({}ARGUMENTS_PARAMETERS) {{ const uint* first_words = first_arguments.words;{}\n",
                    parameters, locals);
}

}  // namespace

std::string declare(const Signature& signature, Language language) {
  return language == Language::Glsl ? declare_glsl(signature) : declare_opencl(signature);
}

}  // namespace recurra::gpu
