#include <gtest/gtest.h>

#include <cstdlib>

#include "gpu/device/device.hpp"
#include "recurra/counters.hpp"
#include "recurra/error.hpp"

namespace recurra::gpu {
namespace {

// The other tests count on this to fail them when a barrier is missing.
TEST(VulkanValidation, AMissingBarrierIsAnError) {
  const char* setting = std::getenv("RECURRA_VULKAN_VALIDATION");
  if (setting == nullptr || std::string_view(setting) != "1") GTEST_SKIP() << "needs RECURRA_VULKAN_VALIDATION=1";
  const auto device = open_device("vulkan:0", {});
  const auto first = device->allocate(64, Memory::Device);
  const auto second = device->allocate(64, Memory::Device);
  const FillWords write{{first.get(), 0, 64}, 1};
  const CopyBytes read{{first.get(), 0, 64}, {second.get(), 0, 64}};

  EXPECT_NO_THROW(device->record(std::vector<Command>{write, Barrier{}, read}));
  EXPECT_THROW(device->record(std::vector<Command>{write, read}), Error);
  EXPECT_EQ(gpu_counters().at("validation_messages"), 1);
}

}  // namespace
}  // namespace recurra::gpu
