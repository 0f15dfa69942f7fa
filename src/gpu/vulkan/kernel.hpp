#pragma once

#include <memory>
#include <string_view>

#include "gpu/vulkan/context.hpp"

namespace recurra::gpu::vulkan {

VkDescriptorType descriptor_type(BindingKind kind);

class VulkanKernel final : public Kernel {
 public:
  /// The binary holds the SPIR-V and the driver's pipeline cache for this one kernel.
  static CompiledKernel compile(const std::shared_ptr<Context>& context, const KernelSource& source);
  static std::unique_ptr<Kernel> restore(const std::shared_ptr<Context>& context, const KernelSource& source,
                                         std::string_view binary);

  VulkanKernel(std::shared_ptr<Context> context, const KernelSource& source, std::span<const std::uint32_t> spirv,
               VkPipelineCache cache);

  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout layout() const { return *layout_; }
  VkPipeline pipeline() const { return *pipeline_; }

 private:
  void create_layouts();

  std::shared_ptr<Context> context_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
};

inline const VulkanKernel& kernel_of(const Dispatch& dispatch) {
  return static_cast<const VulkanKernel&>(*dispatch.pipeline);
}

}  // namespace recurra::gpu::vulkan
