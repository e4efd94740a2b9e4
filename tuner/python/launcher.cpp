#include "tuner/python/launcher.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "tuner/api/untyped.hpp"

namespace lt::python {
namespace {

constexpr int no_device = -1;

std::optional<std::int64_t> plain_integer(nb::handle value, bool is_signed, std::size_t bytes) {
  if (!PyLong_CheckExact(value.ptr())) return std::nullopt;
  int overflows = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflows);
  const std::size_t bits = std::min<std::size_t>(8 * bytes - (is_signed ? 1 : 0), 63);
  const bool fits = overflows == 0 && (number >> bits == 0 || (is_signed && number >> bits == -1));
  return fits ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> plain_float_bits(nb::handle value, std::size_t bytes) {
  if (!PyFloat_CheckExact(value.ptr())) return std::nullopt;
  const double number = PyFloat_AsDouble(value.ptr());
  if (bytes == sizeof(double)) return std::bit_cast<std::uint64_t>(number);
  if (!(std::abs(number) <= std::numeric_limits<float>::max())) return std::nullopt;
  return std::bit_cast<std::uint32_t>(static_cast<float>(number));
}

}  // namespace

// The arguments of one call, as the driver takes them.
class Launcher::Call {
 public:
  Call(nb::handle self, Binding& binding, const nb::args& arguments)
      : self_(self), binding_(binding), arguments_(arguments), words_(arguments.size()), values_(arguments.size()) {
    sizes_.reserve(arguments.size() + 1);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      values_[index] = &words_[index];
      if (!takes_quickly(index)) convert(index);
    }
  }

  void launch(nb::handle given_stream) {
    sizes_.push_back(std::max(device_, 0));
    auto found = binding_.launches.find(sizes_);
    if (found == binding_.launches.end()) {
      constexpr std::size_t most_remembered = 10'000;
      auto selected = nb::cast<launchtune::Launch>(self_.attr("_select")(sizes_));
      if (binding_.launches.size() == most_remembered) binding_.launches.clear();
      found = binding_.launches.emplace(sizes_, std::move(selected)).first;
    }
    const launchtune::Launch launch = found->second;  // Python code runs below, and may let another thread in
    const nb::object stream = !given_stream.is_none() ? self_.attr("_stream_handle")(given_stream)
                              : current_stream_       ? current_stream_(device_)
                                                      : nb::int_(0);
    launchtune::detail::start_untyped(launch, std::bit_cast<launchtune::Stream>(nb::cast<std::uintptr_t>(stream)),
                                      values_);
  }

 private:
  bool takes_quickly(std::size_t index) {
    const auto [kind, bytes, is_size] = binding_.slots[index];
    const nb::handle argument = arguments_[index];
    if (kind == 'p') return takes_array(index, argument, is_size);
    std::optional<std::uint64_t> bits;
    if (kind == 'i' || kind == 'u') bits = plain_integer(argument, kind == 'i', bytes);
    if (kind == 'f') bits = plain_float_bits(argument, bytes);
    if (!bits) return false;
    words_[index] = *bits;
    if (is_size) sizes_.push_back(static_cast<std::int64_t>(*bits));
    return true;
  }

  bool takes_array(std::size_t index, nb::handle array, bool is_size) {
    const std::shared_ptr<const KnownArray> known = binding_.arrays[index];
    if (!known || !array.type().is(known->type) || !known->dtype_of(array).is(known->dtype) ||
        !known->is_contiguous(array).is(Py_True))
      return false;
    const int device = nb::cast<int>(known->device_of(array));
    if (device == no_device || (device != device_ && device_ != no_device)) return false;
    words_[index] = nb::cast<std::uint64_t>(known->address_of(array));
    if (is_size) sizes_.push_back(nb::cast<std::int64_t>(known->count_of(array)));
    note_gpu(device, known->current_stream);
    return true;
  }

  void convert(std::size_t index) {
    const nb::object value = self_.attr("_convert")(index, arguments_[index], device_);
    kept_.push_back(value);
    values_[index] = const_cast<char*>(nb::cast<nb::bytes>(value.attr("data")).c_str());
    if (std::get<bool>(binding_.slots[index])) sizes_.push_back(nb::cast<std::int64_t>(value.attr("size")));
    const nb::object array = value.attr("array");
    if (array.is_none()) return;
    note_gpu(nb::cast<int>(array.attr("device")), array.attr("current_stream"));
    if (const nb::object reader = array.attr("reader"); !reader.is_none()) {
      const nb::object dtype_of = reader.attr("dtype_of");
      binding_.arrays[index] = std::make_shared<const KnownArray>(
          KnownArray{nb::borrow(nb::handle(arguments_[index]).type()), dtype_of(arguments_[index]), dtype_of,
                     reader.attr("is_contiguous"), reader.attr("address_of"), reader.attr("count_of"),
                     reader.attr("device_of"), reader.attr("current_stream")});
    }
  }

  // The first array that is on a GPU decides.
  void note_gpu(int device, const nb::object& current_stream) {
    if (device_ != no_device || device == no_device) return;
    device_ = device;
    current_stream_ = current_stream;
  }

  nb::handle self_;
  Binding& binding_;
  const nb::args& arguments_;
  std::vector<std::uint64_t> words_;
  std::vector<void*> values_;
  std::vector<nb::object> kept_;
  std::vector<std::int64_t> sizes_;
  int device_ = no_device;
  nb::object current_stream_;
};

void Launcher::bind(const std::vector<Slot>& slots) {
  binding_ = std::make_shared<Binding>(Binding{slots, decltype(Binding::arrays)(slots.size())});
}

void Launcher::call(nb::handle self, const nb::args& arguments, nb::handle stream) {
  if (!binding_ || binding_->slots.size() != arguments.size()) self.attr("_prepare")(arguments);
  const std::shared_ptr<Binding> binding = binding_;
  Call(self, *binding, arguments).launch(stream);
}

}  // namespace lt::python
