#include "gpu/vulkan/spirv.hpp"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include <memory>
#include <mutex>

#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

// Loading glslang takes 5 ms and 8 MiB, which only a process that compiles a kernel should pay.
#ifdef RECURRA_GLSLANG_LIBRARY
void* find_in_glslang(const char* name) {
  // A wheel's copy has a name of its own.
  static void* const library =
      load_driver_library({"librecurra-" RECURRA_GLSLANG_LIBRARY, "lib" RECURRA_GLSLANG_LIBRARY});
  void* function = library != nullptr ? find_symbol(library, name) : nullptr;
  if (function == nullptr) fail("cannot load {} from lib{}", name, RECURRA_GLSLANG_LIBRARY);
  return function;
}
#define GLSLANG(name) reinterpret_cast<decltype(&(name))>(find_in_glslang(#name))
#else
#define GLSLANG(name) name
#endif

glslang_target_language_version_t newest_spirv(glslang_target_client_version_t vulkan) {
  if (vulkan >= GLSLANG_TARGET_VULKAN_1_3) return GLSLANG_TARGET_SPV_1_6;
  return vulkan >= GLSLANG_TARGET_VULKAN_1_2 ? GLSLANG_TARGET_SPV_1_5 : GLSLANG_TARGET_SPV_1_3;
}

}  // namespace

std::vector<std::uint32_t> compile_to_spirv(const KernelSource& source, std::uint32_t vulkan_version) {
  static std::once_flag initialised;
  std::call_once(initialised, GLSLANG(glslang_initialize_process));

  glslang_resource_t limits = *glslang_default_resource();
  limits.max_compute_work_group_size_x = source.threads;
  const auto vulkan = static_cast<glslang_target_client_version_t>(vulkan_version);
  const glslang_input_t input{.language = GLSLANG_SOURCE_GLSL,
                              .stage = GLSLANG_STAGE_COMPUTE,
                              .client = GLSLANG_CLIENT_VULKAN,
                              .client_version = vulkan,
                              .target_language = GLSLANG_TARGET_SPV,
                              .target_language_version = newest_spirv(vulkan),
                              .code = source.text.c_str(),
                              .default_version = 460,
                              .default_profile = GLSLANG_NO_PROFILE,
                              .messages = GLSLANG_MSG_DEFAULT_BIT,
                              .resource = &limits};
  const std::unique_ptr<glslang_shader_t, decltype(&glslang_shader_delete)> shader(
      GLSLANG(glslang_shader_create)(&input), GLSLANG(glslang_shader_delete));
  if (GLSLANG(glslang_shader_preprocess)(shader.get(), &input) == 0 ||
      GLSLANG(glslang_shader_parse)(shader.get(), &input) == 0) {
    fail("the kernel {} did not compile as GLSL:\n{}", source.name, GLSLANG(glslang_shader_get_info_log)(shader.get()));
  }
  const std::unique_ptr<glslang_program_t, decltype(&glslang_program_delete)> program(GLSLANG(glslang_program_create)(),
                                                                                      GLSLANG(glslang_program_delete));
  GLSLANG(glslang_program_add_shader)(program.get(), shader.get());
  if (GLSLANG(glslang_program_link)(program.get(), GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT) == 0) {
    fail("the kernel {} did not link:\n{}", source.name, GLSLANG(glslang_program_get_info_log)(program.get()));
  }
  // Drivers optimise anyway, so a pass here would only lengthen a cold start.
  glslang_spv_options_t options{.disable_optimizer = true};
  GLSLANG(glslang_program_SPIRV_generate_with_options)(program.get(), GLSLANG_STAGE_COMPUTE, &options);
  const std::uint32_t* words = GLSLANG(glslang_program_SPIRV_get_ptr)(program.get());
  return {words, words + GLSLANG(glslang_program_SPIRV_get_size)(program.get())};
}

}  // namespace recurra::gpu::vulkan
