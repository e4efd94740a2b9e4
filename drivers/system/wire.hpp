#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "drivers/system/error.hpp"

// Lets a struct travel. The compiler refuses a list that leaves a member out.
#define LT_WIRE(Type, ...)                              \
  template <class T>                                    \
    requires std::same_as<std::remove_const_t<T>, Type> \
  auto members(T& whole) {                              \
    auto& [__VA_ARGS__] = whole;                        \
    return std::tie(__VA_ARGS__);                       \
  }

// Values as bytes, between processes of one build. It is no format for files that must outlive that build.
namespace lt::wire {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
void write(std::string& out, const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::same_as<T, std::string>) {
    write(out, value.size());
    out += value;
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    write(out, value.native());
  } else if constexpr (is_a<T, std::pair>) {
    write(out, value.first);
    write(out, value.second);
  } else if constexpr (is_a<T, std::vector>) {
    write(out, value.size());
    for (const auto& item : value) write(out, item);
  } else if constexpr (is_a<T, std::optional>) {
    write(out, value.has_value());
    if (value) write(out, *value);
  } else if constexpr (is_a<T, std::variant>) {
    write(out, value.index());
    std::visit([&](const auto& chosen) { write(out, chosen); }, value);
  } else if constexpr (!std::is_empty_v<T>) {
    std::apply([&](const auto&... member) { (write(out, member), ...); }, members(value));
  }
}

// An enum says which values it has through `is_enumerator`, or, if each has a name, through those.
template <class T>
bool is_sound(T value) {
  if constexpr (requires { is_enumerator(value); }) {
    return is_enumerator(value);
  } else if constexpr (requires { enum_names(value); }) {
    return static_cast<std::size_t>(value) < enum_names(value).size();
  } else {
    return true;
  }
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void read(T& value) {
    if constexpr (std::same_as<T, bool>) {
      value = take(1).front() != 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
      require(is_sound(value));
    } else if constexpr (std::same_as<T, std::string>) {
      value = take(next<std::size_t>());
    } else if constexpr (std::same_as<T, std::filesystem::path>) {
      std::string text;
      read(text);
      value = text;
    } else if constexpr (is_a<T, std::pair>) {
      read(value.first);
      read(value.second);
    } else if constexpr (is_a<T, std::vector>) {
      require(++depth_ <= max_depth);
      for (auto left = next<std::size_t>(); left > 0; --left) read(value.emplace_back());
      --depth_;
    } else if constexpr (is_a<T, std::optional>) {
      if (next<bool>()) read(value.emplace());
    } else if constexpr (is_a<T, std::variant>) {
      read_choice(value, next<std::size_t>(), std::make_index_sequence<std::variant_size_v<T>>());
    } else if constexpr (!std::is_empty_v<T>) {
      std::apply([this](auto&... member) { (this->read(member), ...); }, members(value));
    }
  }

  template <class T>
  T next() {
    T value{};  // NOLINT(bugprone-invalid-enum-default-initialization): the next line sets it
    read(value);
    return value;
  }

  void finish() const { require(rest_.empty()); }

 private:
  static constexpr int max_depth = 256;

  static void require(bool sound) {
    if (!sound) throw Error(Cause::failed, "a message is damaged");
  }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <class Variant, std::size_t... Index>
  void read_choice(Variant& value, std::size_t index, std::index_sequence<Index...>) {
    require(((index == Index && (read(value.template emplace<Index>()), true)) || ...));
  }

  std::string_view rest_;
  int depth_ = 0;
};

std::string encode(const auto&... values) {
  std::string bytes;
  (write(bytes, values), ...);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  Reader reader(bytes);
  T value = reader.next<T>();
  reader.finish();
  return value;
}

}  // namespace lt::wire
