#include "graph/constant.hpp"

#include <xxhash.h>

#include "graph/hasher.hpp"

namespace recurra {
namespace {

Digest quantized_digest(const Quantized& stored, std::int64_t count) {
  Hasher hasher;
  hasher.add(digest_of(std::as_bytes(std::span(stored.multiples, count))));
  hasher.add(digest_of(std::as_bytes(std::span(stored.steps))));
  hasher.add(stored.run);
  return hasher.digest();
}

}  // namespace

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Constant::Constant(Element element, std::int64_t count, const void* data, std::shared_ptr<const void> owner)
    : element_(element), count_(count), data_(data), owner_(std::move(owner)) {}

Constant::Constant(Quantized stored, std::int64_t count, std::shared_ptr<const void> owner)
    : element_(Element::F32),
      count_(count),
      owner_(std::move(owner)),
      quantized_(std::make_unique<const Quantized>(std::move(stored))) {}

ConstantPtr Constant::from(DataType type, const void* data, std::int64_t count, std::shared_ptr<const void> owner) {
  const Element element = element_of(type);
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % byte_size(element) == 0;
  if (owner && aligned && is_stored_as_is(type)) {
    return std::make_shared<Constant>(element, count, data, std::move(owner));
  }
  const std::shared_ptr<std::int64_t[]> words(new std::int64_t[element == Element::I64 ? count : count / 2 + 1]);
  to_elements(type, data, words.get(), count);
  return std::make_shared<Constant>(element, count, words.get(), words);
}

std::span<const std::byte> Constant::bytes() const { return {as<std::byte>(), count_ * byte_size(element_)}; }

const float* Constant::widened() const {
  std::call_once(is_widened_, [this] {
    widened_ = std::make_unique_for_overwrite<float[]>(count_);
    for (std::int64_t first = 0; first < count_; first += quantized_->run) {
      const std::int8_t* run = quantized_->multiples + first;
      std::transform(run, run + quantized_->run, &widened_[first],
                     [step = quantized_->step_at(first)](float multiple) { return multiple * step; });
    }
  });
  return widened_.get();
}

Digest Constant::digest() const {
  const auto compute = [this] {
    Digest digest = quantized_ ? quantized_digest(*quantized_, count_) : digest_of(bytes());
    digest.high += static_cast<std::uint64_t>(element_);
    return digest;
  };
  // The first call_once of each flag makes a system call, which takes longer than hashing this many.
  constexpr std::int64_t kQuickToHash = 256;
  if (count_ <= kQuickToHash) return compute();
  std::call_once(hashed_, [&] { digest_ = compute(); });
  return digest_;
}

Digest Weights::digest() const {
  if (!constant) return {};
  Hasher hasher;
  hasher.add(constant->digest());
  hasher.add(view);
  return hasher.digest();
}

}  // namespace recurra
