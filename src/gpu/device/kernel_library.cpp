#include "gpu/device/kernel_library.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <system_error>
#include <thread>
#include <utility>

#include "cpu/platform/processor.hpp"
#include "gpu/cache/kernel_cache.hpp"
#include "gpu/device/counters.hpp"
#include "gpu/device/process.hpp"
#include "graph/text.hpp"
#include "plan/interrupt.hpp"

namespace recurra::gpu {
namespace {

// Change this with the layout of a binary, or with the options that kernels are compiled with.
constexpr int kBinaryVersion = 1;
// Plans keep their own kernels alive, so this bounds only what is kept for plans to come.
constexpr std::size_t kKernelsInMemory = 512;

/// Stops at the first exception, and throws it when every thread is done.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  const auto take_work = [&](bool is_caller) {
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        work(i);
        if (is_caller) poll_interrupt();
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const std::size_t threads = std::min<std::size_t>(count, cpu::usable_cores());
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  for (std::size_t i = 1; i < threads; ++i) {
    try {
      helpers.emplace_back(take_work, false);
    } catch (const std::system_error&) {
      break;  // At the process's limit of threads, those that started do the work.
    }
  }
  take_work(true);
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

std::unique_ptr<Kernel> load(Driver& driver, const KernelSource& source, const KernelCache& cache, Digest key) {
  const auto binary = cache.load(key);
  if (!binary) return nullptr;
  try {
    auto kernel = driver.restore(source, *binary);
    add_to_counter(Counter::KernelsLoaded);
    return kernel;
  } catch (const Error&) {
    return nullptr;  // A driver can change without changing its version.
  }
}

std::unique_ptr<Kernel> load_or_compile(Driver& driver, const KernelSource& source, const KernelCache& cache,
                                        Digest key) {
  if (auto kernel = load(driver, source, cache, key)) return kernel;
  CompiledKernel compiled = driver.compile(source);
  add_to_counter(Counter::KernelsCompiled);
  if (!compiled.binary.empty()) cache.store(key, compiled.binary);
  return std::move(compiled.kernel);
}

}  // namespace

KernelLibrary::KernelLibrary(Driver& driver, std::string identity) : driver_(driver), identity_(std::move(identity)) {}

std::vector<std::shared_ptr<const Pipeline>> KernelLibrary::get(std::span<const KernelSource> sources) {
  std::vector<std::shared_ptr<const Pipeline>> pipelines(sources.size());
  std::vector<Digest> keys(sources.size());
  std::map<Digest, std::size_t> first_with_key;
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    keys[i] = key_of(sources[i]);
    if (!first_with_key.emplace(keys[i], i).second) continue;
    pipelines[i] = find(keys[i]);
    if (!pipelines[i]) missing.push_back(i);
  }
  if (!missing.empty()) {
    const KernelCache cache = KernelCache::from_environment();
    for_each_in_parallel(missing.size(), [&](std::size_t position) {
      const std::size_t i = missing[position];
      pipelines[i] = share_driver_object(load_or_compile(driver_, sources[i], cache, keys[i]));
      remember(keys[i], pipelines[i]);
    });
  }
  for (std::size_t i = 0; i < sources.size(); ++i) pipelines[i] = pipelines[first_with_key[keys[i]]];
  return pipelines;
}

Digest KernelLibrary::key_of(const KernelSource& source) const {
  std::string described = text("{} {} {} {} ", kBinaryVersion, identity_, source.threads, source.uses_subgroups);
  for (const BindingKind kind : source.bindings) described += std::to_string(static_cast<int>(kind));
  return digest_of(described.append("\n").append(source.text));
}

std::shared_ptr<const Pipeline> KernelLibrary::find(Digest key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.pipeline;
}

void KernelLibrary::remember(Digest key, std::shared_ptr<const Pipeline> pipeline) {
  const std::lock_guard lock(mutex_);
  entries_[key] = {std::move(pipeline), ++uses_};
  if (entries_.size() <= kKernelsInMemory) return;
  entries_.erase(std::min_element(entries_.begin(), entries_.end(),
                                  [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; }));
}

}  // namespace recurra::gpu
