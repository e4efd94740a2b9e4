#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

struct CUstream_st;

// The library prints nothing, never exits, installs no signal handler, leaves the current CUDA context as it found it,
// and throws only `Error`.
#pragma GCC visibility push(default)
namespace launchtune {

// Both a cudaStream_t and a CUstream.
using Stream = CUstream_st*;

class Error : public std::runtime_error {
 public:
  // The values are the command line's exit statuses.
  enum class Cause : std::uint8_t { failed = 1, bad_input = 2, no_gpu = 3, cancelled = 130 };

  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

using Value = std::variant<std::int64_t, double, bool, std::string>;

// As in a spec, text is an expression unless the size is a label.
struct Size {
  template <std::integral T>
  Size(std::string size_name, T number) : name(std::move(size_name)), value(static_cast<std::int64_t>(number)) {
    if constexpr (std::same_as<T, bool>) value = number;
  }
  Size(std::string size_name, double number) : name(std::move(size_name)), value(number) {}
  Size(std::string size_name, std::string text) : name(std::move(size_name)), value(std::move(text)) {}

  std::string name;
  Value value;
};
using Sizes = std::vector<Size>;

namespace detail {
struct Access;
struct Parsed;
struct Outcome;
struct PreparedLaunch;
class Tuner;
}  // namespace detail

class Spec {
 public:
  static Spec load(const std::filesystem::path& path);
  // Paths are relative to the working directory. With a `source`, that is the text of `kernel.source`.
  static Spec parse(std::string_view text, std::optional<std::string> source = std::nullopt);

 private:
  friend detail::Access;
  explicit Spec(std::shared_ptr<const detail::Parsed> parsed) : parsed_(std::move(parsed)) {}
  std::shared_ptr<const detail::Parsed> parsed_;
};

// NOLINTBEGIN(readability-redundant-member-init): with these, -Wextra lets a caller leave members out
struct Progress {
  std::size_t done = 0;
  std::size_t failed = 0;
  std::size_t planned = 0;  // grows as the "auto" knobs become known
  std::string best{};       // "block=256 tile=4"; empty until a config is correct
  double best_us = 0;
  std::optional<double> seconds_left{};
};

// Whose hardware counters to read.
enum class Metrics : std::uint8_t { winner, all, none };

// The first group are the flags of `launchtune tune`. The callbacks run on the thread that tunes.
struct Options {
  std::string strategy = "auto";
  std::optional<std::size_t> budget{};
  std::optional<double> time_limit_s{};
  std::uint64_t seed = 0;
  int jobs = 0;  // 0: one for each core
  int device = 0;
  Sizes sizes{};
  Metrics metrics = Metrics::winner;
  bool fresh = false;
  std::filesystem::path warm_start{};
  std::filesystem::path replay{};
  std::filesystem::path result{};  // where to save as the run goes, and to resume from; empty: nowhere

  // Measures in this process, for a GPU that admits only one. A candidate that crashes then ends all CUDA work in the
  // program, and one that hangs cannot be stopped.
  bool in_process = false;

  std::function<void(const Progress&)> progress{};
  std::function<bool()> cancelled{};
  // `kind` is "tuning", "replaying", "note" or "warning".
  std::function<void(std::string_view kind, std::string_view text)> message{};
};

struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
  bool operator==(const Dim3&) const = default;
};

// A config, with the spec's rules worked out at one set of sizes.
struct Config {
  Dim3 block{};
  Dim3 grid{};
  std::size_t shared_bytes = 0;
  std::optional<int> max_registers{};
  std::optional<int> carveout{};
  std::map<std::string, Value> parameters{};
};

struct Best {
  std::string device{};
  Sizes sizes{};
  Config config{};
  double time_us = 0;
  std::optional<double> default_us{};  // absent where the default failed
  bool faster = false;                 // than the default; else it is a tie
};

// NOLINTEND(readability-redundant-member-init)

class Result {
 public:
  // One for each set of sizes.
  const std::vector<Best>& best() const;
  // What `launchtune tune` prints, without and with --json.
  std::string summary() const;
  std::string json() const;
  // Replaces only the file's entries for the same GPU and sizes, and adds the trials to the journal beside it.
  void save(const std::filesystem::path& path) const;

 private:
  friend detail::Access;
  explicit Result(std::shared_ptr<const detail::Outcome> outcome) : outcome_(std::move(outcome)) {}
  std::shared_ptr<const detail::Outcome> outcome_;
};

// Some set of sizes has no correct config. The result holds the others' winners.
class NoWinner : public Error {
 public:
  NoWinner(const std::string& message, Result result) : Error(Cause::failed, message), result_(std::move(result)) {}
  const Result& result() const { return result_; }

 private:
  Result result_;
};

Result tune(const Spec& spec, const Options& options = {});

namespace detail {

// What can be told of an argument's type without its name. Of a pointer, the kind and bytes are those of its target.
struct Type {
  enum class Kind : std::uint8_t {
    nothing,
    boolean,
    signed_integer,
    unsigned_integer,
    address,
    real,
    enumeration,
    other
  };
  Kind kind = Kind::nothing;
  bool is_pointer = false;
  bool is_const = false;
  std::uint32_t bytes = 0;
  bool operator==(const Type&) const = default;
};

template <class T>
constexpr Type::Kind kind_of() {
  if (std::is_same_v<T, bool>) return Type::Kind::boolean;
  if (std::is_same_v<T, unsigned long long>) return Type::Kind::address;  // CUdeviceptr
  if (std::is_floating_point_v<T>) return Type::Kind::real;
  if (std::is_signed_v<T>) return Type::Kind::signed_integer;
  return std::is_unsigned_v<T> ? Type::Kind::unsigned_integer : Type::Kind::other;
}

template <class T>
constexpr Type type_of() {
  using Kind = Type::Kind;
  if constexpr (std::is_void_v<T> || std::is_null_pointer_v<T>) {
    return {.is_pointer = std::is_null_pointer_v<T>};
  } else if constexpr (std::is_enum_v<T>) {
    return {.kind = Kind::enumeration, .bytes = sizeof(T)};
  } else if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_pointer_t<T>;
    const Type target = type_of<std::remove_cv_t<Target>>();
    return {target.is_pointer ? Kind::nothing : target.kind, true, std::is_const_v<Target>, target.bytes};
  } else {
    static_assert(std::is_trivially_destructible_v<T>, "a kernel takes pointers, numbers and plain structs");
    return {.kind = kind_of<T>(), .bytes = sizeof(T)};
  }
}

template <class... Args>
inline constexpr std::array<Type, sizeof...(Args)> types_of{type_of<Args>()...};

}  // namespace detail

// How well a config suits the GPU and the sizes that were asked for.
enum class Match : std::uint8_t { exact, nearest_size, same_arch, untuned };

// A config that is ready to launch in one context. Copies are cheap, and any thread may use one.
class Launch {
 public:
  // Takes the kernel's own arguments. No lookup and no allocation, so it is safe in graph capture.
  template <class... Args>
  void operator()(Stream stream, Args... args) const {
    std::array<void*, sizeof...(Args)> values{static_cast<void*>(&args)...};
    start(stream, detail::types_of<Args...>, values.data());
  }

  Match match() const;
  const Config& config() const;
  // The elements that a buffer needs, by the spec's rule.
  std::size_t count(std::string_view buffer) const;
  // Of one of the spec's constants, on the GPU.
  void* address(std::string_view constant) const;

 private:
  friend detail::Access;
  explicit Launch(std::shared_ptr<const detail::PreparedLaunch> prepared) : prepared_(std::move(prepared)) {}
  void start(Stream stream, std::span<const detail::Type> types, void** values) const;
  std::shared_ptr<const detail::PreparedLaunch> prepared_;
};

// A spec's kernel inside a program. Copies share their state, and any thread may use one.
class Kernel {
 public:
  // The result need not exist yet. `options` serve `tune`, which takes the GPU, the sizes and the result from
  // elsewhere.
  Kernel(const Spec& spec, const std::filesystem::path& result, const Options& options = {});

  // Tunes on copies of the arguments, once the stream's work is done, and saves the winner.
  template <class... Args>
  Result tune(Stream stream, const Sizes& sizes, Args... args) {
    std::array<void*, sizeof...(Args)> values{static_cast<void*>(&args)...};
    return tune_on(stream, sizes, detail::types_of<Args...>, values.data());
  }

  // For the current context's GPU. Each code is compiled and loaded once.
  Launch select(const Sizes& sizes) const;

  // From host memory, for tuning and for every launch from now on.
  void set_constant(std::string_view name, const void* data, std::size_t bytes);

  // Of entries that were dropped as stale, and of code that is not what was measured.
  std::vector<std::string> warnings() const;

 private:
  friend detail::Access;
  Result tune_on(Stream stream, const Sizes& sizes, std::span<const detail::Type> types, void** values);
  std::shared_ptr<detail::Tuner> tuner_;
};

}  // namespace launchtune
#pragma GCC visibility pop
