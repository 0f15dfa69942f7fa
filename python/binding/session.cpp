#include <nanobind/nanobind.h>

#include <algorithm>

#include "bindings.hpp"
#include "conversion.hpp"

namespace recurra::python {
namespace {

using namespace nb::literals;

/// Makes arrays for the outputs that a call names, without the GIL.
class NamedOutputs final : public OutputAllocator {
 public:
  NamedOutputs(const InferenceSession& session, nb::handle names)
      : order_(session.get_outputs().size()), arrays_(session.get_outputs().size()) {
    if (names.is_none()) return;
    if (nb::isinstance<nb::str>(names) || !nb::isinstance<nb::iterable>(names)) {
      fail_on_type("a list of output names or None", names);
    }
    for (const nb::handle name : names) order_.push_back(session.output_index(to_name(name)));
  }

  void* allocate(std::size_t output, DataType type, const Shape& shape) override {
    const bool is_wanted = order_.empty() || std::ranges::find(order_, output) != order_.end();
    return (is_wanted ? arrays_.emplace_back(type, shape) : arrays_.emplace_back()).data();
  }

  nb::list to_list() const {
    nb::list list;
    if (order_.empty()) {
      for (const Array& array : arrays_) list.append(to_numpy(array));
    }
    for (auto output = order_.begin(); output != order_.end(); ++output) {
      const Array& array = arrays_[*output];
      const bool is_repeat = std::find(order_.begin(), output, *output) != output;
      list.append(to_numpy(is_repeat ? Array(array.type(), array.shape(), array.data()) : array));
    }
    return list;
  }

 private:
  StackVector<std::size_t> order_;  ///< Empty for all.
  StackVector<Array, 64> arrays_;
};

/// A Bound, with the model that gives lists and scalars their types.
struct PythonBound {
  Bound bound;
  LoadedModel model;
};

void construct(InferenceSession* self, const LoadedModel& model, nb::handle device, bool half, nb::handle constants,
               int threads, bool tune, int storage) {
  SessionOptions options{.device = std::string(to_name(device)),
                         .precision = half ? Precision::Fp16 : Precision::Fp32,
                         .threads = threads,
                         .tune = tune,
                         .storage = static_cast<Storage>(storage)};
  const Feeds feeds(model, constants);
  for (const Feed& feed : feeds.list()) options.constants.emplace(feed.name, Array(feed.type, *feed.shape, feed.data));
  without_gil([&] { new (self) InferenceSession(model, options); });
}

nb::list run(const InferenceSession& session, nb::handle output_names, nb::handle input_feed, nb::handle run_options) {
  if (!run_options.is_none() && nb::cast<bool>(nb::getattr(run_options, "terminate", nb::bool_(false)))) {
    throw Error("the run was not started, because run_options.terminate is set");
  }
  NamedOutputs outputs(session, output_names);
  const Feeds feeds(session.model(), input_feed);
  without_gil([&, session] { session.run(feeds.list(), outputs); });
  return outputs.to_list();
}

PythonBound bind(const InferenceSession& session, nb::handle mapping) {
  const Feeds feeds(session.model(), mapping);
  return {without_gil([&, session] { return session.bind(feeds.list()); }), session.model()};
}

nb::dict report(const InferenceSession& session, nb::handle mapping, bool timed) {
  const Feeds feeds(session.model(), mapping);
  return to_dict(
      without_gil([&, session] { return timed ? session.profile(feeds.list()) : session.report(feeds.list()); }));
}

nb::object cache_report(const InferenceSession& session) {
  const CacheReport report = session.cache_report();
  return nb::make_tuple(report.plans, report.bytes, report.plans_made);
}

void set(PythonBound& self, nb::handle name, nb::handle value) {
  nb::object keeper;
  const Feed feed = to_feed(self.model, to_name(name), value, keeper);
  without_gil([&] { self.bound.set(feed); });
}

nb::object read(PythonBound& self, nb::handle name, nb::handle out) {
  Destination destination(to_name(name), out);
  without_gil([&] {
    destination.expect_shape(self.bound.output_shape(destination.buffer().name));
    self.bound.read(destination.buffer());
  });
  destination.finish();
  return nb::borrow(out);
}

}  // namespace

nb::class_<InferenceSession> bind_session(nb::module_& module) {
  nb::class_<PythonBound>(module, "Bound", "A call whose inputs and outputs stay on the device.")
      .def("set", set, "name"_a.none(), "value"_a.none(), "Replaces one input.")
      .def(
          "run", [](PythonBound& self) { without_gil([&] { self.bound.run(); }); },
          "Returns when the device has finished. Copies nothing but a TFLite model's variables.")
      .def(
          "outputs", [](PythonBound& self) { return to_numpy(without_gil([&] { return self.bound.outputs(); })); },
          "Copies of every output of the last run.")
      .def("read", read, "name"_a.none(), "out"_a.none(), "Fills `out` with one output of the last run.")
      .def(
          "explain",
          [](PythonBound& self) { return to_str(to_string(without_gil([&] { return self.bound.report(); }))); },
          "Describes each launch.");

  return nb::class_<InferenceSession>(module, "Session")
      .def("__init__", construct)
      .def("run", run, "output_names"_a.none(), "input_feed"_a.none(), "run_options"_a.none() = nb::none(),
           "Runs the model, and returns the named outputs. None or an empty list names them all.")
      .def("bind", bind, "feeds"_a.none(), "Copies the feeds to the device, for repeated runs.")
      .def(
          "reset", [](const InferenceSession& session) { without_gil([session] { session.reset(); }); },
          "Clears the variables that a TFLite model carries from one run to the next.")
      .def_prop_ro(
          "device", [](const InferenceSession& session) { return to_str(session.device()); },
          "The device's id, or \"auto\" while there is a choice for each shape.")
      .def("_required_inputs", [](const InferenceSession& session) { return to_tuples(session.get_inputs()); })
      .def("_become", [](InferenceSession& session, const InferenceSession& other) { session = other; })
      .def("_report", report, "feeds"_a.none(), "timed"_a)
      .def("_cache_report", cache_report);
}

}  // namespace recurra::python
