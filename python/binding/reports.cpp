#include <nanobind/nanobind.h>

#include "bindings.hpp"
#include "conversion.hpp"
#include "recurra/counters.hpp"

namespace recurra::python {
namespace {

// Reports cross as plain values, so that Python's own classes can print, compare and pickle them.

nb::object to_python(std::string_view text) { return to_str(text); }
nb::object to_python(std::int64_t number) { return nb::int_(number); }
nb::object to_python(const Dimension& axis);
nb::object to_python(const TensorInfo& tensor);
nb::object to_python(const LaunchReport& launch);
nb::object to_python(const DeviceDescription& device);

template <class T>
nb::object to_python(const std::vector<T>& items) {
  nb::list list;
  for (const T& item : items) list.append(to_python(item));
  return std::move(list);
}

template <class T>
nb::object to_python(const std::map<std::string, T>& items) {
  nb::dict dict;
  for (const auto& [key, value] : items) dict[to_str(key)] = to_python(value);
  return std::move(dict);
}

nb::dict fields(std::initializer_list<std::pair<const char*, nb::object>> items) {
  nb::dict dict;
  for (const auto& [name, value] : items) dict[name] = value;
  return dict;
}

nb::object to_python(const Dimension& axis) {
  if (axis.size) return to_python(*axis.size);
  return axis.name.empty() ? nb::none() : to_python(axis.name);
}

nb::object to_python(const TensorInfo& tensor) {
  return nb::make_tuple(to_str(tensor.name), to_str(type_name(tensor.type)),
                        tensor.shape ? to_python(*tensor.shape) : nb::none());
}

nb::object to_python(const LaunchReport& launch) {
  return fields({{"primitive", to_python(launch.primitive)},
                 {"kernel", to_python(launch.kernel)},
                 {"sizes", to_python(launch.sizes)},
                 {"storage", to_python(launch.storage)},
                 {"reason", to_python(launch.reason)},
                 {"rejected", to_python(launch.rejected)},
                 {"nodes", to_python(launch.origins)},
                 {"start_us", nb::float_(launch.start_us)},
                 {"duration_us", nb::float_(launch.duration_us)}});
}

nb::object to_python(const DeviceDescription& device) {
  return fields({{"id", to_python(device.id)},
                 {"name", to_python(device.name)},
                 {"is_software", nb::bool_(device.is_software)},
                 {"capabilities", to_python(device.capabilities)}});
}

nb::dict describe(const ModelMetadata& metadata) {
  return fields({{"format", to_python(metadata.format)},
                 {"producer_name", to_python(metadata.producer_name)},
                 {"graph_name", to_python(metadata.graph_name)},
                 {"graph_description", to_python(metadata.graph_description)},
                 {"domain", to_python(metadata.domain)},
                 {"description", to_python(metadata.description)},
                 {"version", to_python(metadata.version)},
                 {"custom_metadata_map", to_python(metadata.custom)},
                 {"operator_counts", to_python(metadata.operator_counts)}});
}

std::filesystem::path to_path(const nb::bytes& encoded) { return std::string(encoded.c_str(), encoded.size()); }

LoadedModel load_bytes(const nb::bytes& contents, nb::handle source) {
  const std::span bytes(static_cast<const std::byte*>(contents.data()), contents.size());
  std::optional<std::filesystem::path> path;
  if (!source.is_none()) path = to_path(nb::cast<nb::bytes>(source));
  return without_gil([&] { return LoadedModel(bytes, path); });
}

/// The caller keeps `listener` alive until it passes None, so no reference is left to drop at exit.
void listen_to_tuning(nb::handle listener) {
  if (listener.is_none()) return without_gil([] { set_tuning_listener({}); });
  const auto notify = [listener](const TuningProgress& progress) {
    const nb::gil_scoped_acquire acquired;
    listener(fields({{"done", to_python(progress.done)},
                     {"total", to_python(progress.total)},
                     {"problem", to_python(progress.problem)},
                     {"winner", to_python(progress.winner)},
                     {"timed", to_python(progress.timed)},
                     {"rejected", to_python(progress.rejected)},
                     {"untuned_us", nb::float_(progress.untuned_us)},
                     {"tuned_us", nb::float_(progress.tuned_us)}}));
  };
  without_gil([&] { set_tuning_listener(notify); });
}

}  // namespace

nb::dict to_dict(const PlanReport& report) {
  return fields({{"device", to_python(report.device)},
                 {"reason", to_python(report.reason)},
                 {"host_reads", to_python(report.host_reads)},
                 {"launches", to_python(report.launches)},
                 {"memory_bytes", to_python(report.memory_bytes)},
                 {"text", to_python(to_string(report))}});
}

nb::object to_tuples(const std::vector<TensorInfo>& tensors) { return to_python(tensors); }

void bind_reports(nb::module_& module) {
  module.def("devices", [] { return to_python(without_gil(devices)); });
  module.def("gpu_counters", [] { return to_python(gpu_counters()); });
  module.def("set_tuning_listener", listen_to_tuning, nb::arg("listener").none());
  module.def("supported_operators", [](nb::handle format) { return to_python(supported_operators(to_name(format))); });

  nb::class_<LoadedModel>(module, "LoadedModel")
      .def_static("from_path",
                  [](const nb::bytes& encoded) {
                    const std::filesystem::path path = to_path(encoded);
                    return without_gil([&] { return LoadedModel(path); });
                  })
      .def_static("from_bytes", load_bytes, nb::arg("contents"), nb::arg("path").none())
      .def("contents",
           [](const LoadedModel& model) {
             const std::vector<std::byte> contents = model.contents();
             return nb::bytes(contents.data(), contents.size());
           })
      .def("inputs", [](const LoadedModel& model) { return to_python(model.inputs()); })
      .def("overridable_inputs", [](const LoadedModel& model) { return to_python(model.overridable_inputs()); })
      .def("outputs", [](const LoadedModel& model) { return to_python(model.outputs()); })
      .def("metadata", [](const LoadedModel& model) { return describe(model.metadata()); });
}

}  // namespace recurra::python
