#include "tuner/formats/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <numeric>
#include <optional>

#include "drivers/system/text.hpp"

namespace lt {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_dimensions = 64;  // as in NumPy

struct TypeCode {
  std::string_view code;
  Scalar scalar;
  bool complex = false;
};

// NumPy has no bfloat16 of its own. It saves that of ml_dtypes, which JAX uses, as two raw bytes.
constexpr auto type_codes = std::to_array<TypeCode>({
    {"b1", Scalar::boolean},
    {"i1", Scalar::int8},
    {"u1", Scalar::uint8},
    {"i2", Scalar::int16},
    {"u2", Scalar::uint16},
    {"i4", Scalar::int32},
    {"u4", Scalar::uint32},
    {"i8", Scalar::int64},
    {"u8", Scalar::uint64},
    {"f2", Scalar::float16},
    {"V2", Scalar::bfloat16},
    {"f4", Scalar::float32},
    {"f8", Scalar::float64},
    {"c8", Scalar::float32, true},
    {"c16", Scalar::float64, true},
    // fp8 is saved as bytes. ml_dtypes saves e4m3 as one raw byte, and e5m2 as a float of one.
    {"u1", Scalar::float8_e4m3},
    {"u1", Scalar::float8_e5m2},
    {"V1", Scalar::uint8},
    {"f1", Scalar::float8_e5m2},
});

struct Header {
  std::string_view type;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

// Reads the Python dictionary that describes the array:
// {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class HeaderReader {
 public:
  HeaderReader(std::string_view text, const Location& file) : rest_(text), file_(file) {}

  Header read() {
    std::optional<std::string_view> type;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::int64_t>> shape;
    require(takes("{"));
    read_items("}", [&] {
      const std::string_view key = read_text();
      require(takes(":"));
      if (key == "descr") {
        type = read_type();
      } else if (key == "fortran_order") {
        fortran_order = takes("True");
        require(*fortran_order || takes("False"));
      } else {
        require(key == "shape");
        shape = read_shape();
      }
    });
    skip_spaces();
    require(rest_.empty() && type && fortran_order && shape);
    return {*type, *fortran_order, *shape};
  }

 private:
  void require(bool sound) const {
    if (!sound) refuse(file_, "its header is damaged; save the array again with numpy.save");
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool takes(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void read_items(std::string_view close, const auto& read_item) {
    for (bool more = true; !takes(close); more = takes(",")) {
      require(more);
      read_item();
    }
  }

  std::string_view read_text() {
    const std::string_view quote = takes("'") ? "'" : "\"";
    require(quote == "'" || takes(quote));
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    require(takes(quote));
    return text;
  }

  std::string_view read_type() {
    if (takes("[")) {
      refuse(file_, "holds a structured array; save each field apart, or the bytes with array.view(numpy.uint8)");
    }
    return read_text();
  }

  std::vector<std::int64_t> read_shape() {
    std::vector<std::int64_t> shape;
    require(takes("("));
    read_items(")", [&] {
      std::int64_t extent = INT64_MAX;  // stays where the number is even larger, to be refused with its like
      const char* const end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
      require(end != rest_.data() && extent >= 0 && shape.size() < max_dimensions);
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      takes("L");  // Python 2's mark of a long integer
      shape.push_back(extent);
    });
    return shape;
  }

  std::string_view rest_;
  const Location& file_;
};

void check_npy_format(std::string_view bytes, const Location& file) {
  if (bytes.starts_with("version https://git-lfs")) {
    refuse(file, "is a Git LFS pointer, not the array itself; run 'git lfs pull'");
  }
  if (bytes.starts_with("PK")) refuse(file, "is a .npz archive; unzip it, or save one array with numpy.save");
  if (!bytes.starts_with(magic)) refuse(file, "is not a .npy file; save the array with numpy.save");
}

// Leaves only the data in `bytes`.
std::string_view take_header(std::string_view& bytes, const Location& file) {
  const auto take = [&](std::size_t count) {
    if (bytes.size() < count) refuse(file, "is cut short inside its header; copy or save it again");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  const auto take_number = [&](std::size_t width) {
    std::size_t number = 0;
    for (std::size_t i = 0; i < width; ++i) number |= std::size_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
    return number;
  };
  take(magic.size());
  const std::size_t major = take_number(1);
  const std::size_t minor = take_number(1);
  if (major < 1 || major > 3 || minor != 0) {
    refuse(file, "is in version {}.{} of the .npy format; save it in version 1.0, 2.0 or 3.0", major, minor);
  }
  return take(take_number(major == 1 ? 2 : 4));
}

const TypeCode& type_code_of(std::string_view type, const Location& file) {
  const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) refuse(file, "holds Python objects; save numbers, as with array.astype(numpy.float32)");
  const auto* found = std::ranges::find(type_codes, code, &TypeCode::code);
  if (found == type_codes.end()) {
    refuse(file, "holds the type {}, which no kernel takes; convert it, as with array.astype(numpy.float32)",
           in_quotes(type.substr(0, 20)));
  }
  if (type.starts_with('>') && bytes_of(found->scalar) > 1) {
    refuse(file, "is big-endian; save array.astype('<{}') instead", code);
  }
  return *found;
}

std::string shape_text(const std::vector<std::int64_t>& shape) {
  const std::string extents = join(shape, ", ", [](std::int64_t extent) { return std::to_string(extent); });
  return fmt::format("({}{})", extents, shape.size() == 1 ? "," : "");
}

void check_size(const NpyArray& array, const Location& file) {
  // An extent of 0 must not hide an overflow among the others, which `count` would meet.
  auto bytes = static_cast<std::int64_t>(bytes_of(array.scalar));
  for (const std::int64_t extent : array.shape) {
    if (extent == INT64_MAX || __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      refuse(file, "its shape is too large for any array; save it again with numpy.save");
    }
  }
  const std::size_t needed = static_cast<std::size_t>(array.count()) * bytes_of(array.scalar);
  if (array.data.size() == needed) return;
  refuse(file, "has {} of data, but {} {} takes {}; {}", counted(array.data.size(), "byte"), to_string(array.scalar),
         shape_text(array.shape), counted(needed, "byte"),
         array.data.size() < needed ? "it is cut short, so copy or save it again" : "save only one array in a file");
}

}  // namespace

std::int64_t NpyArray::count() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

NpyArray parse_npy(std::string_view bytes, const std::string& file) {
  const Location location{file};
  check_npy_format(bytes, location);
  const Header header = HeaderReader(take_header(bytes, location), location).read();
  const TypeCode& type = type_code_of(header.type, location);
  if (header.fortran_order && std::ranges::count_if(header.shape, [](std::int64_t n) { return n > 1; }) > 1) {
    refuse(location, "is in Fortran order; save numpy.ascontiguousarray(array), or array.T to keep the bytes' order");
  }
  NpyArray array{type.scalar, header.shape, bytes};
  if (type.complex) array.shape.push_back(2);
  check_size(array, location);
  return array;
}

std::string to_npy(const NpyArray& array) {
  check_size(array, {"the array to save"});
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", bytes_of(array.scalar) == 1 ? '|' : '<',
                  std::ranges::find(type_codes, array.scalar, &TypeCode::scalar)->code, shape_text(array.shape));
  // The format asks that the data start at a multiple of 64 bytes. The version and the length take 4.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return std::move(bytes.append(header).append(array.data));
}

}  // namespace lt
