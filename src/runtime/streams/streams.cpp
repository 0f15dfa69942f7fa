#include "recurra/streams.hpp"

#include <utility>

#include "recurra/session.hpp"
#include "runtime/callers_buffers.hpp"
#include "runtime/streams/stream_set.hpp"

namespace recurra {
namespace {

class NewNamedArrays final : public OutputAllocator {
 public:
  explicit NewNamedArrays(const Engine& engine) : outputs_(engine.model->outputs) {}

  void* allocate(std::size_t output, DataType type, const Shape& shape) override {
    return (arrays[outputs_[output].name] = Array(type, shape)).data();
  }

  NamedArrays arrays;

 private:
  const std::vector<TensorInfo>& outputs_;
};

}  // namespace

Streams InferenceSession::streams(std::int64_t count) const {
  return Streams(std::make_unique<streams::StreamSet>(engine_, std::ssize(model_.bytes_), count, std::nullopt));
}

Streams InferenceSession::streams(std::int64_t count, const StatePairs& state) const {
  return Streams(std::make_unique<streams::StreamSet>(engine_, std::ssize(model_.bytes_), count, state));
}

Streams::Streams(std::unique_ptr<streams::StreamSet> set) : set_(std::move(set)) {}
Streams::Streams(Streams&&) noexcept = default;
Streams& Streams::operator=(Streams&&) noexcept = default;
Streams::~Streams() = default;

std::int64_t Streams::count() const { return set_->count(); }

std::string Streams::device() { return set_->device(); }

NamedArrays Streams::step(List<Feed> feeds, OptionalIntegers ids) {
  NewNamedArrays outputs(set_->engine());
  set_->step(feeds, ids, outputs);
  return std::move(outputs.arrays);
}

void Streams::step(List<Feed> feeds, List<OutputBuffer> outputs, OptionalIntegers ids) {
  CallersBuffers buffers(set_->engine(), outputs);
  set_->step(feeds, ids, buffers, outputs);
}

void Streams::step(List<Feed> feeds, OutputAllocator& outputs, OptionalIntegers ids) {
  set_->step(feeds, ids, outputs);
}

NamedArrays Streams::scan(List<StridedFeed> feeds, OptionalIntegers ids, OptionalIntegers lengths) {
  NewNamedArrays outputs(set_->engine());
  set_->scan(feeds, ids, lengths, outputs);
  return std::move(outputs.arrays);
}

void Streams::scan(List<StridedFeed> feeds, List<OutputBuffer> outputs, OptionalIntegers ids,
                   OptionalIntegers lengths) {
  CallersBuffers buffers(set_->engine(), outputs);
  set_->scan(feeds, ids, lengths, buffers, outputs);
}

void Streams::scan(List<StridedFeed> feeds, OutputAllocator& outputs, OptionalIntegers ids, OptionalIntegers lengths) {
  set_->scan(feeds, ids, lengths, outputs);
}

void Streams::warm(List<Feed> feeds) { set_->warm(feeds); }

void Streams::reset(OptionalIntegers ids) { set_->reset(ids); }

NamedArrays Streams::get_state(OptionalIntegers ids) { return set_->get_state(ids); }

void Streams::set_state(List<Feed> state, OptionalIntegers ids) { set_->set_state(state, ids); }

void Streams::set_state(const NamedArrays& state, OptionalIntegers ids) {
  std::vector<Feed> feeds;
  feeds.reserve(state.size());
  for (const auto& [name, array] : state) feeds.emplace_back(name, array);
  set_->set_state(feeds, ids);
}

std::string Streams::explain(List<Feed> feeds, std::int64_t frames) { return set_->explain(feeds, frames); }

}  // namespace recurra
