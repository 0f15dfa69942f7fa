#include "runtime/fork_safe_mutex.hpp"

#include <pthread.h>

#include <set>

namespace recurra {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::mutex*> members;
};

Registry& registry();

void lock_all() {
  registry().mutex.lock();
  for (std::mutex* member : registry().members) member->lock();
}

void unlock_all() {
  for (std::mutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
}

/// Never destroyed: a session may outlive static objects.
Registry& registry() {
  static Registry* const instance = [] {
    pthread_atfork(lock_all, unlock_all, unlock_all);
    return new Registry;
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.erase(this);
}

}  // namespace recurra
