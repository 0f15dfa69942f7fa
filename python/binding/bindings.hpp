#pragma once

#include <nanobind/nanobind.h>

#include "recurra/recurra.hpp"

// Every call that may wait or take long releases the GIL. The interrupt check takes it while the engine holds locks,
// so nothing may wait for one of those with the GIL held. Such a call works on a copy of its session, because
// set_providers() on another thread may replace the original.

namespace recurra::python {

void bind_reports(nanobind::module_& module);
nanobind::class_<InferenceSession> bind_session(nanobind::module_& module);
void bind_streams(nanobind::module_& module, nanobind::class_<InferenceSession> session);

/// As nanobind's gil_scoped_release, but safe on a daemon thread that outlives the interpreter.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls `work` without the GIL.
template <class Work>
auto without_gil(Work&& work) {
  const ReleasedGil released;
  return work();
}

/// A dict of the report's fields, from which recurra._reports makes its own.
nanobind::dict to_dict(const PlanReport& report);
/// A list of (name, type, shape).
nanobind::object to_tuples(const std::vector<TensorInfo>& tensors);

}  // namespace recurra::python
