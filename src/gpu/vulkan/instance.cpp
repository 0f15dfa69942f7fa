#include "gpu/vulkan/instance.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "gpu/device/counters.hpp"
#include "gpu/device/process.hpp"
#include "graph/text.hpp"

namespace recurra::gpu::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

struct Report {
  std::mutex mutex;
  std::string first_message;
};

Report& validation_report() {
  static auto* const report = new Report;  // The layer may speak during exit.
  return *report;
}

VKAPI_ATTR VkBool32 VKAPI_CALL keep_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                            VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  add_to_counter(Counter::ValidationMessages);
  std::fprintf(stderr, "Vulkan validation: %s\n", data->pMessage);
  Report& report = validation_report();
  const std::lock_guard lock(report.mutex);
  if (report.first_message.empty()) report.first_message = data->pMessage;
  return VK_FALSE;
}

void listen_to_validation(const Instance& instance) {
  const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                   VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                .pfnUserCallback = keep_message};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check(instance.vkCreateDebugUtilsMessengerEXT(instance.handle, &info, nullptr, &messenger), "listen to validation");
}

bool validation_is_asked_for() {
  const char* value = std::getenv("RECURRA_VULKAN_VALIDATION");
  return value != nullptr && std::string_view(value) == "1";
}

template <class Function>
Function global_function(PFN_vkGetInstanceProcAddr look_up, const char* name) {
  return reinterpret_cast<Function>(look_up(nullptr, name));
}

/// Zero for a loader that knows only Vulkan 1.0.
std::uint32_t usable_version(PFN_vkGetInstanceProcAddr look_up) {
  const auto query = global_function<PFN_vkEnumerateInstanceVersion>(look_up, "vkEnumerateInstanceVersion");
  std::uint32_t version = 0;
  if (query == nullptr || query(&version) != VK_SUCCESS || version < VK_API_VERSION_1_1) return 0;
  return std::min(version, VK_API_VERSION_1_3);
}

VkResult create_handle(PFN_vkGetInstanceProcAddr look_up, std::uint32_t version, bool validates, VkInstance& handle) {
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Recurra", .apiVersion = version};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  std::vector<const char*> extensions;
#ifdef __APPLE__
  extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
#endif

  const VkBool32 on = VK_TRUE;
  const std::array<VkLayerSettingEXT, 2> settings = {{
      {kValidationLayer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
      {kValidationLayer, "syncval_shader_accesses_heuristic", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
  }};
  VkLayerSettingsCreateInfoEXT layer_settings{.sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                              .settingCount = count_of(settings),
                                              .pSettings = settings.data()};
  if (validates) {
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_LAYER_SETTINGS_EXTENSION_NAME);
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    chain(info, layer_settings);
  }
  info.enabledExtensionCount = count_of(extensions);
  info.ppEnabledExtensionNames = extensions.data();
  return global_function<PFN_vkCreateInstance>(look_up, "vkCreateInstance")(&info, nullptr, &handle);
}

}  // namespace

const Instance* create_instance() {
  void* loader = load_driver_library({"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib"});
  if (loader == nullptr) return nullptr;
  const auto look_up = reinterpret_cast<PFN_vkGetInstanceProcAddr>(find_symbol(loader, "vkGetInstanceProcAddr"));
  const std::uint32_t version = look_up != nullptr ? usable_version(look_up) : 0;
  if (version == 0) return nullptr;

  const bool validates = validation_is_asked_for();
  VkInstance handle = nullptr;
  const VkResult result = create_handle(look_up, version, validates, handle);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    fail("RECURRA_VULKAN_VALIDATION=1 needs the layer {}, which the Vulkan loader could not find or load",
         kValidationLayer);
  }
  if (result != VK_SUCCESS) return nullptr;
  static const Instance instance{load_functions(look_up, handle), handle, version, validates};
  if (validates) listen_to_validation(instance);
  return &instance;
}

void throw_validation_messages() {
  Report& report = validation_report();
  const std::lock_guard lock(report.mutex);
  if (!report.first_message.empty()) fail("Vulkan validation: {}", std::exchange(report.first_message, {}));
}

}  // namespace recurra::gpu::vulkan
