#include <nanobind/nanobind.h>

#include <optional>
#include <vector>

#include "bindings.hpp"
#include "conversion.hpp"

namespace recurra::python {
namespace {

using namespace nb::literals;

/// Streams, with the model that names outputs and gives lists and scalars their types.
struct PythonStreams {
  Streams streams;
  LoadedModel model;
};

/// Ids or lengths, or None.
class Integers {
 public:
  Integers(const LoadedModel& model, const char* what, nb::handle value) {
    if (value.is_none()) return;
    const nb::object array = nb::module_::import_("recurra._streams").attr("to_integers")(what, value);
    const Feed feed = to_feed(model, what, array, keeper_);
    values_ = std::span(static_cast<const std::int64_t*>(feed.data), feed.count);
  }

  operator OptionalIntegers() const { return values_; }

 private:
  nb::object keeper_;
  OptionalIntegers values_;
};

/// Makes the arrays without the GIL.
class NewOutputs final : public OutputAllocator {
 public:
  explicit NewOutputs(const LoadedModel& model) : outputs_(model.outputs()), arrays_(outputs_.size()) {}

  void* allocate(std::size_t output, DataType type, const Shape& shape) override {
    return arrays_.emplace_back(output, Array(type, shape)).second.data();
  }

  nb::dict to_dict() const {
    nb::dict arrays;
    for (const auto& [output, array] : arrays_) arrays[to_str(outputs_[output].name)] = to_numpy(array);
    return arrays;
  }

 private:
  const std::vector<TensorInfo>& outputs_;
  StackVector<std::pair<std::size_t, Array>, 64> arrays_;
};

PythonStreams make(const InferenceSession& session, std::int64_t count, nb::handle state) {
  std::optional<StatePairs> pairs;
  if (!state.is_none()) {
    pairs.emplace();
    for (const auto [output, input] : nb::borrow<nb::dict>(state)) pairs->emplace(to_name(output), to_name(input));
  }
  return {without_gil([&, session] { return pairs ? session.streams(count, *pairs) : session.streams(count); }),
          session.model()};
}

nb::dict step(PythonStreams& self, nb::handle mapping, nb::handle ids) {
  const Feeds feeds(self.model, mapping);
  const Integers chosen(self.model, "ids", ids);
  NewOutputs outputs(self.model);
  without_gil([&] { self.streams.step(feeds.list(), outputs, chosen); });
  return outputs.to_dict();
}

nb::dict scan(PythonStreams& self, nb::handle mapping, nb::handle ids, nb::handle lengths) {
  const StridedFeeds feeds(self.model, mapping);
  const Integers chosen(self.model, "ids", ids);
  const Integers ends(self.model, "lengths", lengths);
  NewOutputs outputs(self.model);
  without_gil([&] { self.streams.scan(feeds.list(), outputs, chosen, ends); });
  return outputs.to_dict();
}

void warm(PythonStreams& self, nb::handle mapping) {
  const Feeds feeds(self.model, mapping);
  without_gil([&] { self.streams.warm(feeds.list()); });
}

nb::str explain(PythonStreams& self, nb::handle mapping, std::int64_t frames) {
  const Feeds feeds(self.model, mapping);
  return to_str(without_gil([&] { return self.streams.explain(feeds.list(), frames); }));
}

void reset(PythonStreams& self, nb::handle ids) {
  const Integers chosen(self.model, "ids", ids);
  without_gil([&] { self.streams.reset(chosen); });
}

nb::dict get_state(PythonStreams& self, nb::handle ids) {
  const Integers chosen(self.model, "ids", ids);
  nb::dict state;
  for (const auto& [name, array] : without_gil([&] { return self.streams.get_state(chosen); })) {
    state[to_str(name)] = to_numpy(array);
  }
  return state;
}

void set_state(PythonStreams& self, nb::handle saved, nb::handle ids) {
  const Feeds state(self.model, saved);
  const Integers chosen(self.model, "ids", ids);
  without_gil([&] { self.streams.set_state(state.list(), chosen); });
}

}  // namespace

void bind_streams(nb::module_& module, nb::class_<InferenceSession> session) {
  const auto ids = "ids"_a.none() = nb::none();
  nb::class_<PythonStreams>(module, "Streams",
                            "Independent streams through a model of one frame, with their state on the device.\n\n"
                            "Row k of each array belongs to stream ids[k], and ids=None means all streams.\n"
                            "Calls are serialised, and one that fails changes no state.")
      .def("step", step, "feeds"_a.none(), ids,
           "Advances each stream by a frame. Feeds and outputs are [streams, *the model's own shape].")
      .def("scan", scan, "feeds"_a.none(), ids, "lengths"_a.none() = nb::none(),
           "Many steps. Feeds and outputs are [frames, streams, *the model's own shape].\n"
           "Past its length a stream keeps its state and gives zeros.")
      .def("warm", warm, "feeds"_a.none(), "Compiles all that step() needs for such feeds, and advances nothing.")
      .def("explain", explain, "feeds"_a.none(), "frames"_a = 1,
           "The launches for all streams and so many frames. The feeds are those of a step.")
      .def("reset", reset, ids, "Returns the streams to their first state.")
      .def("get_state", get_state, ids, "{input name: [streams, *its shape]}, which restores on any device.")
      .def("set_state", set_state, "state"_a.none(), ids, "Restores what get_state() gave.")
      .def("__len__", [](const PythonStreams& self) { return self.streams.count(); })
      .def_prop_ro(
          "device", [](PythonStreams& self) { return to_str(without_gil([&] { return self.streams.device(); })); },
          "The device's id, chosen once.");
  session.def("_streams", make, "count"_a, "state"_a.none());
}

}  // namespace recurra::python
