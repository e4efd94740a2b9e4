#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <memory>
#include <vector>

#include "tuner/api/include/launchtune/launchtune.hpp"

namespace lt::python {

namespace nb = nanobind;

// What a call of a Python `Kernel` does each time. It takes only the arguments that are like earlier ones, and asks the
// Python class about all others, which converts them or says what is wrong.
class Launcher {
 public:
  // One of the kernel's parameters: its `kind` is 'p' for a pointer, 'i' or 'u' for an integer, 'f' for a float and 'x'
  // for all else. Launches that differ in a size get a config each; of a pointer, the size is its count.
  using Slot = std::tuple<char, std::size_t /*bytes*/, bool /*is_size*/>;

  // Forgets all that was learnt.
  void bind(const std::vector<Slot>& slots);
  void call(nb::handle self, const nb::args& arguments, nb::handle stream);

 private:
  // The arrays of one class and one dtype, with the functions that read them.
  struct KnownArray {
    nb::object type, dtype;
    nb::object dtype_of, is_contiguous, address_of, count_of, device_of, current_stream;
  };
  struct Binding {
    std::vector<Slot> slots;
    std::vector<std::shared_ptr<const KnownArray>> arrays;
    std::map<std::vector<std::int64_t>, launchtune::Launch> launches;  // by the sizes, and then the GPU
  };
  class Call;

  std::shared_ptr<Binding> binding_;
};

}  // namespace lt::python
