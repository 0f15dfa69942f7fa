#include "gpu/device/process.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

std::atomic<bool> forked = false;
std::atomic<bool> exiting = false;

}  // namespace

void* load_driver_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

void note_driver_started() {
  static std::once_flag watching;
  std::call_once(watching, [] { pthread_atfork(nullptr, nullptr, [] { forked = true; }); });
  // Exit handlers run in reverse order, so this one precedes those of every driver so far.
  std::atexit([] { exiting = true; });
}

bool is_forked() { return forked.load(std::memory_order_relaxed); }

void fail_if_forked() {
  if (!is_forked()) return;
  fail(
      "a GPU cannot be used after fork: its driver was started in the parent process. "
      "Start the child with the \"spawn\" method, or use device=\"cpu\"");
}

bool may_release_driver_objects() { return !is_forked() && !exiting; }

}  // namespace recurra::gpu
