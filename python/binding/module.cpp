#include <nanobind/nanobind.h>
#include <unistd.h>

#include <new>
#include <stdexcept>

#include "bindings.hpp"
#include "conversion.hpp"

namespace recurra::python {
namespace {

unsigned long main_thread = 0;

/// Runs Python's signal handlers, which only the main thread may do. KeyboardInterrupt then abandons the call.
void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void translate_exception(const std::exception_ptr& exception, void* error_class) {
  const auto raise = [&](std::string_view message) {
    PyErr_SetObject(static_cast<PyObject*>(error_class), to_str(message).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    raise("out of memory");
  } catch (const std::exception& error) {
    raise(error.what());
  }
}

/// Before 3.14, Python ends a thread that asks for the GIL during shutdown by unwinding its stack, which aborts the
/// process at the first noexcept frame. Such a thread stops here instead, as later versions have it.
[[gnu::noinline]] void take_gil(PyThreadState* state) {
  struct Stop {
    bool is_unwinding = true;
    ~Stop() {
      if (!is_unwinding) return;
      while (true) pause();
    }
  } stop;
  PyEval_RestoreThread(state);
  stop.is_unwinding = false;
}

}  // namespace

ReleasedGil::~ReleasedGil() { take_gil(state_); }

}  // namespace recurra::python

NB_MODULE(_recurra, module) {
  using namespace recurra;
  using namespace recurra::python;

  // Daemon threads and module globals may hold sessions until the interpreter is gone.
  nb::set_leak_warnings(false);
  import_numpy();
  nb::object error_class = nb::module_::import_("recurra._errors").attr("Error");
  nb::register_exception_translator(translate_exception, error_class.release().ptr());

  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  const auto adopt_this_thread = nb::cpp_function([] { main_thread = PyThread_get_thread_ident(); });
  nb::module_::import_("os").attr("register_at_fork")(nb::arg("after_in_child") = adopt_this_thread);
  on_interrupt_poll(check_signals);

  module.attr("version") = to_str(version());
  bind_reports(module);
  bind_streams(module, bind_session(module));
}
