// The Python module `lutlm._native`: it converts arguments, checks them and releases the GIL.
#include "kernels/dispatch.h"
#include "python/binding.h"
#include "support/interrupt_check.h"

NB_MODULE(_native, module) {
  // A host may well exit with a model still held by one of its threads.
  nb::set_leak_warnings(false);
  lutlm::on_interrupt_check = lutlm::check_signals;
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(lutlm::outlast_daemon_threads));
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const lutlm::Refusal& refusal) {
      const nb::object type = nb::module_::import_("lutlm.errors").attr("ModelFileError");
      PyErr_Format(type.ptr(), "%s", refusal.what());
    } catch (const std::invalid_argument& fault) {
      PyErr_Format(PyExc_ValueError, "%s", fault.what());  // a name in it may not be UTF-8
    }
  });

  module.def("available_kernels", [] {
    nb::list names;
    for (const lutlm::Kernel* kernel : lutlm::available_kernels()) names.append(kernel->name);
    return names;
  });

  lutlm::bind_text(module);
  lutlm::bind_engine(module);
  lutlm::bind_stepping(module);
  lutlm::bind_completion(module);
  lutlm::bind_automata(module);
  lutlm::bind_ngram(module);
  lutlm::bind_counting(module);
  lutlm::bind_kenlm(module);
  lutlm::bind_training(module);
}
