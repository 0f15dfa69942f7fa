#include "gpu/vulkan/kernel.hpp"

#include <cstring>

#include "gpu/vulkan/spirv.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);

Owned<VkPipelineCache> create_cache(const Context& context, std::string_view contents) {
  return context.create(context.vkCreatePipelineCache, context.vkDestroyPipelineCache,
                        VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                                  .initialDataSize = contents.size(),
                                                  .pInitialData = contents.data()});
}

std::string contents_of(const Context& context, VkPipelineCache cache) {
  std::size_t bytes = 0;
  if (context.vkGetPipelineCacheData(context.device(), cache, &bytes, nullptr) != VK_SUCCESS) return {};
  std::string contents(bytes, '\0');
  if (context.vkGetPipelineCacheData(context.device(), cache, &bytes, contents.data()) != VK_SUCCESS) return {};
  contents.resize(bytes);
  return contents;
}

}  // namespace

VkDescriptorType descriptor_type(BindingKind kind) {
  if (kind == BindingKind::ReadImage) return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  return kind == BindingKind::WriteImage ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

CompiledKernel VulkanKernel::compile(const std::shared_ptr<Context>& context, const KernelSource& source) {
  const std::vector<std::uint32_t> spirv = compile_to_spirv(source, context->physical().version);
  const Owned<VkPipelineCache> cache = create_cache(*context, {});
  auto kernel = std::make_unique<VulkanKernel>(context, source, spirv, *cache);

  const std::uint32_t words = count_of(spirv);
  std::string binary(reinterpret_cast<const char*>(&words), kWordBytes);
  binary.append(reinterpret_cast<const char*>(spirv.data()), words * kWordBytes);
  binary += contents_of(*context, *cache);
  return {std::move(kernel), std::move(binary)};
}

std::unique_ptr<Kernel> VulkanKernel::restore(const std::shared_ptr<Context>& context, const KernelSource& source,
                                              std::string_view binary) {
  std::uint32_t words = 0;
  std::memcpy(&words, binary.data(), std::min(binary.size(), kWordBytes));
  if (words == 0 || binary.size() / kWordBytes <= words) fail("the cached kernel {} is cut short", source.name);
  std::vector<std::uint32_t> spirv(words);
  std::memcpy(spirv.data(), binary.data() + kWordBytes, words * kWordBytes);
  const Owned<VkPipelineCache> cache = create_cache(*context, binary.substr(kWordBytes + words * kWordBytes));
  return std::make_unique<VulkanKernel>(context, source, spirv, *cache);
}

VulkanKernel::VulkanKernel(std::shared_ptr<Context> context, const KernelSource& source,
                           std::span<const std::uint32_t> spirv, VkPipelineCache cache)
    : Kernel(source), context_(std::move(context)) {
  create_layouts();
  const Context& vk = *context_;
  const Owned<VkShaderModule> shader = vk.create(
      vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
      VkShaderModuleCreateInfo{
          .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = spirv.size_bytes(), .pCode = spirv.data()});
  vk.check_validation();  // Before invalid code can crash the driver.
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = *shader,
                                             .pName = "main"},
                                   .layout = *layout_};
  const int subgroup_size = vk.physical().capabilities.subgroup_size;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required_size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<std::uint32_t>(subgroup_size)};
  if (source.uses_subgroups && subgroup_size > 0) {
    if (threads % subgroup_size == 0) info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (vk.physical().subgroup_size_varies()) chain(info.stage, required_size);
  }
  VkPipeline created = VK_NULL_HANDLE;
  check(vk.vkCreateComputePipelines(vk.device(), cache, 1, &info, nullptr, &created),
        text("build the kernel {}", name));
  pipeline_ = {vk.device(), created, vk.vkDestroyPipeline};
  vk.check_validation();
}

void VulkanKernel::create_layouts() {
  const Context& vk = *context_;
  std::vector<VkDescriptorSetLayoutBinding> slots = {
      {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr}};
  for (const BindingKind kind : bindings) {
    slots.push_back({count_of(slots), descriptor_type(kind), 1, VK_SHADER_STAGE_COMPUTE_BIT,
                     kind == BindingKind::ReadImage ? &vk.sampler() : nullptr});
  }
  set_layout_ = vk.create(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                          VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                          .bindingCount = count_of(slots),
                                                          .pBindings = slots.data()});
  layout_ = vk.create(
      vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
      VkPipelineLayoutCreateInfo{
          .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &*set_layout_});
}

}  // namespace recurra::gpu::vulkan
