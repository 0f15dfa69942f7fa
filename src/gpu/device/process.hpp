#pragma once

#include <initializer_list>
#include <memory>

// GPU drivers belong to the process that loaded them, and only until it begins to exit.

namespace recurra::gpu {

/// The first of these libraries that loads, or null. It stays loaded: drivers do not survive being unloaded.
void* load_driver_library(std::initializer_list<const char*> names);
void* find_symbol(void* library, const char* name);

/// Call when a driver has started, and so has registered its own exit handlers.
void note_driver_started();

/// Whether this is the child of a process that had started a driver.
bool is_forked();
void fail_if_forked();

/// False after fork and during exit, when a call into a driver may hang or crash. The system reclaims what is left.
bool may_release_driver_objects();

struct ReleaseIfAllowed {
  template <class T>
  void operator()(T* object) const {
    if (may_release_driver_objects()) delete object;
  }
};

template <class T>
std::shared_ptr<T> share_driver_object(std::unique_ptr<T> object) {
  return {object.release(), ReleaseIfAllowed()};
}

}  // namespace recurra::gpu
