#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <type_traits>

// The parameters of an embedded launch. A type of the user's own has no name here, so it is checked by its size.
namespace launchtune_runtime {
// NOLINTBEGIN(modernize-use-*, readability-redundant-member-init): C++17, in users' builds

template <std::size_t Bytes>
struct Struct {
  template <class T, std::enable_if_t<(std::is_class_v<T> || std::is_union_v<T> || std::is_enum_v<T>) &&
                                          std::is_trivially_destructible_v<T> && sizeof(T) == Bytes,
                                      int> = 0>
  Struct(const T& value) {
    std::memcpy(bytes.data(), static_cast<const void*>(&value), Bytes);
  }

  // An empty struct, such as a functor, can be given as {}.
  template <std::size_t Size = Bytes, std::enable_if_t<Size == 1, int> = 0>
  Struct() {}  // NOLINT(modernize-use-equals-default): a template cannot be defaulted

  std::array<unsigned char, Bytes> bytes{};
};

template <class Underlying>
struct Enum {
  template <class T, std::enable_if_t<std::is_enum_v<T> || std::is_integral_v<T>, int> = 0>
  Enum(T given) : value(static_cast<Underlying>(given)) {}

  Underlying value;
};

template <class From, class To>
constexpr bool can_point_at() {
  if constexpr (std::is_void_v<From> || std::is_void_v<To>) {
    return true;
  } else if constexpr (std::is_enum_v<From>) {
    // Compilers disagree on whether a plain enum has a sign.
    return sizeof(From) == sizeof(To) && !std::is_floating_point_v<To>;
  } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return sizeof(From) == sizeof(To) && (sizeof(To) == 1 || std::is_signed_v<From> == std::is_signed_v<To>);
  } else {
    return std::is_arithmetic_v<To> ? std::is_same_v<const From, const To> : sizeof(From) == sizeof(To);
  }
}

// Takes a pointer from CUDA's runtime, or an address from its driver.
template <class T>
struct Pointer {
  template <class U, std::enable_if_t<can_point_at<U, T>() && (std::is_const_v<T> || !std::is_const_v<U>), int> = 0>
  Pointer(U* pointer) : address(reinterpret_cast<CUdeviceptr>(pointer)) {}
  template <class U, std::enable_if_t<std::is_same_v<U, CUdeviceptr>, int> = 0>
  Pointer(U device_address) : address(device_address) {}
  Pointer(std::nullptr_t) {}

  CUdeviceptr address = 0;
};

// Bytes that a rule puts into an argument or a constant.
struct Patch {
  std::size_t index = 0;
  std::size_t offset = 0;
  std::string bytes;
};

// A patch that owns no memory.
struct Number {
  template <class T>
  Number(std::size_t of, std::size_t at, T value) : index(of), offset(at), size(sizeof value) {
    std::memcpy(bytes.data(), &value, size);
  }
  operator Patch() const { return {index, offset, std::string(bytes.data(), size)}; }

  std::size_t index;
  std::size_t offset;
  std::size_t size;
  std::array<char, sizeof(double)> bytes{};
};

// NOLINTEND(modernize-use-*, readability-redundant-member-init)
}  // namespace launchtune_runtime
