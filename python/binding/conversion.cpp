#include "conversion.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace recurra::python {
namespace {

struct NumpyType {
  DataType type;
  int number;
};

constexpr std::array<NumpyType, 14> kNumpyTypes = {{
    {DataType::Float32, NPY_FLOAT32},
    {DataType::Int64, NPY_INT64},
    {DataType::Int32, NPY_INT32},
    {DataType::Bool, NPY_BOOL},
    {DataType::Float16, NPY_FLOAT16},
    {DataType::Float64, NPY_FLOAT64},
    {DataType::Int8, NPY_INT8},
    {DataType::UInt8, NPY_UINT8},
    {DataType::Int16, NPY_INT16},
    {DataType::UInt16, NPY_UINT16},
    {DataType::UInt32, NPY_UINT32},
    {DataType::UInt64, NPY_UINT64},
    {DataType::Int64, NPY_LONGLONG},  // NumPy tells C's two 64-bit types apart.
    {DataType::UInt64, NPY_ULONGLONG},
}};

PyArrayObject* as_array(nb::handle value) { return reinterpret_cast<PyArrayObject*>(value.ptr()); }

bool has_engine_layout(nb::handle value) {
  return PyArray_Check(value.ptr()) && PyArray_IS_C_CONTIGUOUS(as_array(value)) &&
         PyArray_ISNOTSWAPPED(as_array(value));
}

/// NumPy's name for an input's type. None for an unknown input, which the engine refuses by name.
nb::object declared_type(const LoadedModel& model, std::string_view name) {
  const auto has_name = [&](const TensorInfo& input) {
    return input.name == name || std::ranges::find(input.aliases, name) != input.aliases.end();
  };
  for (const auto* inputs : {&model.inputs(), &model.overridable_inputs()}) {
    const auto found = std::ranges::find_if(*inputs, has_name);
    if (found != inputs->end()) return to_str(type_name(found->type));
  }
  return nb::none();
}

Shape shape_of(nb::handle array) {
  Shape shape;
  for (int axis = 0; axis < PyArray_NDIM(as_array(array)); ++axis) shape.push_back(PyArray_DIM(as_array(array), axis));
  return shape;
}

std::optional<DataType> type_of(nb::handle array) {
  const auto found = std::ranges::find(kNumpyTypes, PyArray_TYPE(as_array(array)), &NumpyType::number);
  return found == kNumpyTypes.end() ? std::nullopt : std::optional(found->type);
}

std::string describe(const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  return "[" + sizes + "]";
}

nb::object dense_destination(std::string_view name, nb::handle array) {
  if (!PyArray_Check(array.ptr()) || !type_of(array)) fail_on_type("a NumPy array of numbers to fill", array);
  if (!PyArray_ISWRITEABLE(as_array(array))) {
    throw Error("output \"" + std::string(name) + "\": expected an array that can be written, got a read-only one");
  }
  return has_engine_layout(array) ? nb::borrow(array) : to_numpy(Array(*type_of(array), shape_of(array)));
}

nb::dict to_dict(nb::handle mapping) {
  if (PyDict_CheckExact(mapping.ptr())) return nb::borrow<nb::dict>(mapping);
  if (!nb::hasattr(mapping, "keys")) fail_on_type("a mapping from input names to arrays", mapping);
  return nb::steal<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(mapping).release());
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

void fail_on_type(std::string_view expected, nb::handle value) {
  throw Error("expected " + std::string(expected) + ", got " + nb::inst_name(value).c_str());
}

std::string_view to_name(nb::handle name) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) {
    PyErr_Clear();
    fail_on_type("a name as a str", name);
  }
  return {text, static_cast<std::size_t>(size)};
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

Feed to_feed(const LoadedModel& model, std::string_view name, nb::handle value, nb::object& keeper) {
  if (has_engine_layout(value)) {
    keeper = nb::borrow(value);
  } else {
    keeper = nb::module_::import_("recurra._arrays").attr("to_dense")(to_str(name), value, declared_type(model, name));
  }
  const std::optional<DataType> type = type_of(keeper);
  if (!type) {
    throw Error(nb::str("input \"{}\": expected type {}, got {}")
                    .format(to_str(name), declared_type(model, name), keeper.attr("dtype"))
                    .c_str());
  }
  const Shape shape = shape_of(keeper);
  return {name, *type, PyArray_DATA(as_array(keeper)), shape.count(), shape};
}

Feeds::Feeds(const LoadedModel& model, nb::handle mapping)
    : dict_(to_dict(mapping)), keepers_(2 * dict_.size()), feeds_(dict_.size()) {
  for (const auto [name, value] : dict_) {
    keepers_.push_back(nb::borrow(name));
    feeds_.push_back(to_feed(model, to_name(name), value, keepers_.emplace_back()));
  }
}

StridedFeeds::StridedFeeds(const LoadedModel& model, nb::handle mapping) {
  for (const auto [name, value] : to_dict(mapping)) {
    keepers_.push_back(nb::borrow(name));
    nb::object& keeper = keepers_.emplace_back(nb::borrow(value));
    const std::optional<DataType> type = PyArray_Check(value.ptr()) ? type_of(value) : std::nullopt;
    if (!type || !PyArray_ISNOTSWAPPED(as_array(value))) {
      feeds_.emplace_back(to_feed(model, to_name(name), value, keeper));
      continue;
    }
    const Shape shape = shape_of(value);
    const npy_intp* strides = PyArray_STRIDES(as_array(value));
    feeds_.emplace_back(Feed(to_name(name), *type, PyArray_DATA(as_array(value)), shape.count(), shape),
                        strides_.emplace_back(strides, strides + shape.size()));
  }
}

Destination::Destination(std::string_view name, nb::handle array)
    : array_(array),
      dense_(dense_destination(name, array)),
      shape_(shape_of(array)),
      buffer_(name, *type_of(array), PyArray_DATA(as_array(dense_)), shape_.count()) {}

void Destination::expect_shape(const Shape& shape) const {
  if (shape == shape_) return;
  throw Error("output \"" + std::string(buffer_.name) + "\": expected an array of shape " + describe(shape) + ", got " +
              describe(shape_));
}

void Destination::finish() const {
  if (!dense_.is(array_) && PyArray_CopyInto(as_array(array_), as_array(dense_)) < 0) throw nb::python_error();
}

nb::object to_numpy(const Array& array) {
  std::array<npy_intp, Shape::kMaxRank> sizes{};
  std::ranges::copy(array.shape(), sizes.begin());
  const int rank = static_cast<int>(array.shape().size());
  const int type = std::ranges::find(kNumpyTypes, array.type(), &NumpyType::type)->number;
  nb::capsule owner(new std::shared_ptr<void>(array.memory()),
                    [](void* memory) noexcept { delete static_cast<std::shared_ptr<void>*>(memory); });
  nb::object result = nb::steal(PyArray_SimpleNewFromData(rank, sizes.data(), type, array.data()));
  if (!result.is_valid() || PyArray_SetBaseObject(as_array(result), owner.release().ptr()) < 0) {
    throw nb::python_error();
  }
  return result;
}

nb::list to_numpy(const std::vector<Array>& arrays) {
  nb::list list;
  for (const Array& array : arrays) list.append(to_numpy(array));
  return list;
}

}  // namespace recurra::python
