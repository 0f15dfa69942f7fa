#include "runtime/c_api/handles.hpp"

using namespace recurra;
using namespace recurra::c_api;

struct recurra_device_list {
  std::vector<DeviceDescription> devices;
};

const char* recurra_version() {
  return version().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): it views a literal.
}

recurra_status recurra_devices(recurra_device_list** list) { return create(list, devices); }

size_t recurra_device_list_count(const recurra_device_list* list) { return list != nullptr ? list->devices.size() : 0; }

recurra_status recurra_device_list_get(const recurra_device_list* list, size_t index, recurra_device_info* device) {
  return guarded([&] {
    const DeviceDescription& found = item_at(required(list, "list")->devices, index);
    *required(device, "device") = {found.id.c_str(), found.name.c_str(), found.is_software ? 1 : 0};
  });
}

void recurra_device_list_free(recurra_device_list* list) { delete list; }
