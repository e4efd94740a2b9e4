#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "tuner/compile/source.hpp"
#include "tuner/compile/source/library.hpp"

namespace lt::cxx {
namespace {

constexpr std::string_view basics =
#include "tuner/compile/source/stand_ins/basics.cuh.inc"
    ;
constexpr std::string_view assert_macro =
#include "tuner/compile/source/stand_ins/assert.cuh.inc"
    ;
constexpr std::string_view promotions =
#include "tuner/compile/source/stand_ins/promotions.cuh.inc"
    ;
constexpr std::string_view type_traits =
#include "tuner/compile/source/stand_ins/type_traits.cuh.inc"
    ;
constexpr std::string_view algorithm =
#include "tuner/compile/source/stand_ins/algorithm.cuh.inc"
    ;
constexpr std::string_view limits =
#include "tuner/compile/source/stand_ins/limits.cuh.inc"
    ;
constexpr std::string_view host_types =
#include "tuner/compile/source/stand_ins/host_types.cuh.inc"
    ;
constexpr std::string_view cub =
#include "tuner/compile/source/stand_ins/cub.cuh.inc"
    ;

// The prelude has given what these hold before the user's first line, so they are empty.
constexpr std::string_view standard_headers =
    "algorithm array bit cfloat cinttypes climits cmath complex concepts cstddef cstdint cstdio cstdlib cstring ctime "
    "functional initializer_list limits new numbers numeric optional tuple type_traits utility float.h inttypes.h "
    "limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h";

// NVRTC's own functions, by the number of arguments that <cmath> promotes.
constexpr std::array<std::string_view, 4> functions{
    "abs labs llabs frexp ldexp modf remquo scalbn scalbln nan printf malloc free memcpy memset clock",
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb isfinite isinf isnan "
    "lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint rint round signbit sin sinh sqrt tan tanh "
    "tgamma trunc",
    "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder", "fma"};

struct Part {
  std::string_view header;
  std::string_view names;
};

// A trait's name stands for its _t and _v forms too.
constexpr std::array own_parts{
    Part{
        "launchtune/type_traits",
        "integral_constant bool_constant true_type false_type void declval enable_if conditional is_same remove_const "
        "remove_volatile remove_cv remove_reference remove_cvref remove_pointer decay underlying_type is_void is_const "
        "is_reference is_pointer is_floating_point is_integral is_arithmetic is_signed is_unsigned is_enum is_class "
        "is_empty is_trivial is_trivially_copyable is_standard_layout is_base_of is_convertible integer_sequence "
        "make_integer_sequence index_sequence make_index_sequence index_sequence_for"},
    Part{"launchtune/algorithm", "min max clamp swap"}, Part{"launchtune/limits", "numeric_limits"}};
constexpr Part opaque_part{"launchtune/host_types", "vector string unique_ptr shared_ptr"};

constexpr std::array libcudacxx_parts{
    Part{
        "cuda/std/type_traits",
        "add_const add_pointer add_lvalue_reference add_rvalue_reference aligned_storage alignment_of common_type "
        "conjunction disjunction negation extent rank invoke_result is_array is_assignable is_constructible "
        "is_copy_constructible is_default_constructible is_function is_fundamental is_invocable is_lvalue_reference "
        "is_rvalue_reference is_pod is_scalar is_trivially_destructible is_union is_volatile make_signed make_unsigned "
        "remove_extent remove_all_extents type_identity is_constant_evaluated"},
    Part{"cuda/std/utility", "pair make_pair exchange as_const"},
    Part{"cuda/std/array", "array to_array"},
    Part{"cuda/std/tuple", "tuple make_tuple tie get apply ignore tuple_size_v tuple_element_t"},
    Part{"cuda/std/complex", "complex real imag conj norm polar arg"},
    Part{"cuda/std/functional", "plus minus multiplies divides negate less greater less_equal greater_equal equal_to"},
    Part{"cuda/std/bit",
         "bit_cast popcount countl_zero countr_zero has_single_bit bit_ceil bit_floor bit_width rotl rotr"},
    Part{"cuda/std/numeric", "gcd lcm accumulate inner_product iota midpoint"},
    Part{"cuda/std/concepts", "integral floating_point same_as signed_integral unsigned_integral convertible_to"},
    Part{"cuda/std/optional", "optional nullopt"},
    Part{"cuda/std/cstddef", "byte to_integer max_align_t"}};

// Host libraries' headers bring these with them.
constexpr std::array toolkit_parts{Part{"cuda_fp16.h", "half half2 __half __half2 __float2half __half2float"},
                                   Part{"cuda_bf16.h", "nv_bfloat16 nv_bfloat162 __nv_bfloat16 __nv_bfloat162"},
                                   Part{"cuComplex.h", "cuComplex cuFloatComplex cuDoubleComplex"}};

bool gives(const Part& part, std::string_view name) {
  const bool trait = name.ends_with("_t") || name.ends_with("_v");
  return among(name, part.names) || (trait && among(name.substr(0, name.size() - 2), part.names));
}

std::optional<std::size_t> promoted_arguments(std::string_view name) {
  for (std::size_t count = 0; count < functions.size(); ++count) {
    if (among(name, functions.at(count))) return count;
  }
  const std::string_view stem = name.substr(0, name.size() - 1);
  const auto has_stem = [&](std::string_view names) { return among(stem, names); };
  if (name.ends_with('f') && std::ranges::any_of(functions, has_stem)) return 0;
  return std::nullopt;
}

// The names of basics.cuh: macros in capitals, and types.
bool is_basic(std::string_view name) {
  static const Names names = [] {
    Names found;
    const std::vector<Token> tokens = lex(basics);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      const std::string_view text = tokens[i].text;
      if (tokens[i - 1] == "define" || text.ends_with("_t") || among(text, "uint ushort ulong")) found.insert(text);
    }
    return found;
  }();
  return names.contains(name);
}

bool declares_integers(std::string_view header) {
  return starts_with_any(header,
                         "cuda/ cub/ thrust/ cooperative_groups curand cuda_pipeline cuda_awbarrier cuda_stdint");
}

// In order, so that equal sources give equal text.
std::set<std::string_view> sorted(const Names& names) { return {names.begin(), names.end()}; }

// A source that was written for NVRTC may declare its own uint64_t or FLT_MAX.
std::string basics_for(const Wants& wants) {
  std::string before;
  std::string after;
  for (const std::string_view name : sorted(wants.types)) {
    if (!is_basic(name) || among(name, "size_t ptrdiff_t clock_t")) continue;
    before += fmt::format("#define {0} __launchtune_{0}\n", name);
    after += fmt::format("#undef {}\n", name);
  }
  return before + "#include <launchtune/basics>\n" + after;
}

std::string math_for(const Wants& wants) {
  std::string text;
  for (const std::string_view name : sorted(wants.undeclared)) {
    if (const std::size_t count = promoted_arguments(name).value_or(0); count > 0) {
      text += fmt::format("LAUNCHTUNE_PROMOTE_{}({})\n", count, name);
    }
  }
  return text.empty() ? text : "#include <launchtune/promotions>\n" + text;
}

std::string std_for(const Wants& wants) {
  std::set<std::string_view> headers;
  std::string declarations;
  for (const std::string_view name : sorted(wants.from_std)) {
    if (promoted_arguments(name)) declarations += fmt::format("using ::{};\n", name);
    if (gives(opaque_part, name)) headers.insert(opaque_part.header);
    for (const Part& part : own_parts) {
      if (gives(part, name)) headers.insert(part.header);
    }
    for (const Part& part : libcudacxx_parts) {
      if (!gives(part, name)) continue;
      headers.insert(part.header);
      declarations += fmt::format("using ::cuda::std::{};\n", name);
    }
  }
  std::string text;
  for (const std::string_view header : headers) text += fmt::format("#include <{}>\n", header);
  return text + "namespace std {\n" + declarations + "}\n";
}

}  // namespace

bool is_in_device_std(std::string_view name) {
  const auto gives_name = [&](const Part& part) { return gives(part, name); };
  return among(name, "move forward initializer_list") || is_basic(name) || promoted_arguments(name) ||
         std::ranges::any_of(own_parts, gives_name) || std::ranges::any_of(libcudacxx_parts, gives_name);
}

bool is_built_in(std::string_view name) {
  const bool vector = !name.empty() && name.back() >= '1' && name.back() <= '4' &&
                      among(name.substr(0, name.size() - 1),
                            "char uchar short ushort int uint long ulong longlong ulonglong float double");
  return vector || is_basic(name) || promoted_arguments(name) ||
         among(name, "dim3 NULL min max rsqrt rsqrtf assert threadIdx blockIdx blockDim gridDim warpSize final") ||
         starts_with_any(name, "__ atomic make_") ||
         std::ranges::any_of(toolkit_parts, [&](const Part& part) { return gives(part, name); });
}

std::string prelude_for(const Wants& wants) {
  std::string rest = math_for(wants) + std_for(wants);
  for (const Part& part : toolkit_parts) {
    const bool included = std::ranges::count(wants.headers, part.header) > 0;
    const auto is_wanted = [&](std::string_view name) { return wants.undeclared.contains(name); };
    if (!included && std::ranges::any_of(split_words(part.names), is_wanted)) {
      rest += fmt::format("#include <{}>\n", part.header);
    }
  }
  for (const std::string_view name : sorted(wants.variables)) {
    if (is_basic(name)) rest += fmt::format("#undef {}\n", name);
  }
  const bool toolkit_integers =
      rest.find("<cuda/") != std::string::npos || std::ranges::any_of(wants.headers, declares_integers);
  return (toolkit_integers ? "#define LAUNCHTUNE_TOOLKIT_INTEGERS\n" : "") + basics_for(wants) + rest;
}

}  // namespace lt::cxx

namespace lt {

const std::vector<SourceFile>& stand_in_headers() {
  static const std::vector<SourceFile> headers = [] {
    std::vector<SourceFile> files;
    const auto add = [&](std::string_view names, std::string_view text) {
      for (const std::string_view name : cxx::split_words(names))
        files.push_back({std::string(name), std::string(text)});
    };
    add("launchtune/basics", cxx::basics);
    add("launchtune/promotions", cxx::promotions);
    add("launchtune/type_traits", cxx::type_traits);
    add("launchtune/algorithm", cxx::algorithm);
    add("launchtune/limits", cxx::limits);
    add("launchtune/host_types", cxx::host_types);
    add("cub/cub.cuh", cxx::cub);
    add("assert.h cassert", cxx::assert_macro);
    add(cxx::standard_headers, "\n");
    return files;
  }();
  return headers;
}

}  // namespace lt
