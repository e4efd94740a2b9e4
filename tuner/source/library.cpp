#include "tuner/source/library.hpp"

#include <algorithm>
#include <array>

namespace lt::cxx {
namespace {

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

constexpr std::array toolkit_parts{Part{"cuda_fp16.h", "half half2 __half __half2 __float2half __half2float"},
                                   Part{"cuda_bf16.h", "nv_bfloat16 nv_bfloat162 __nv_bfloat16 __nv_bfloat162"},
                                   Part{"cuComplex.h", "cuComplex cuFloatComplex cuDoubleComplex"}};

std::optional<std::string_view> header_for(std::span<const Part> parts, std::string_view name) {
  const std::string_view stem = name.ends_with("_t") || name.ends_with("_v") ? name.substr(0, name.size() - 2) : name;
  for (const Part& part : parts) {
    if (among(name, part.names) || among(stem, part.names)) return part.header;
  }
  return std::nullopt;
}

bool is_function(std::string_view name) {
  const std::string_view stem = name.ends_with('f') ? name.substr(0, name.size() - 1) : name;
  return std::ranges::any_of(functions,
                             [&](std::string_view names) { return among(name, names) || among(stem, names); });
}

bool has_capital_at(std::string_view name, std::size_t index) {
  return index < name.size() && name[index] >= 'A' && name[index] <= 'Z';
}

}  // namespace

std::optional<StdPart> std_part(std::string_view name) {
  using enum StdPart::Kind;
  if (is_basic(name) || among(name, "move forward initializer_list")) return StdPart{built_in};
  if (is_function(name)) return StdPart{function};
  if (const auto header = header_for(own_parts, name)) return StdPart{stand_in, *header};
  if (const auto header = header_for(libcudacxx_parts, name)) return StdPart{libcudacxx, *header};
  if (among(name, "vector string unique_ptr shared_ptr")) return StdPart{opaque, "launchtune/host_types"};
  return std::nullopt;
}

std::size_t promoted_arguments(std::string_view name) {
  for (std::size_t count = 1; count < functions.size(); ++count) {
    if (among(name, functions.at(count))) return count;
  }
  return 0;
}

std::optional<std::string_view> header_of_type(std::string_view name) { return header_for(toolkit_parts, name); }

bool is_built_in(std::string_view name) {
  const bool vector = !name.empty() && name.back() >= '1' && name.back() <= '4' &&
                      among(name.substr(0, name.size() - 1),
                            "char uchar short ushort int uint long ulong longlong ulonglong float double");
  return vector || is_basic(name) || is_function(name) || header_of_type(name) ||
         among(name, "dim3 NULL min max rsqrt rsqrtf assert threadIdx blockIdx blockDim gridDim warpSize final") ||
         starts_with_any(name, "__ atomic make_");
}

bool is_device_namespace(std::string_view name) {
  return among(name, "std cuda cub nvcuda wmma cooperative_groups nv");
}

bool is_host_name(std::string_view name) {
  if (name.starts_with("cuda") && has_capital_at(name, 4)) return !name.ends_with("_t") || name == "cudaDataType_t";
  return starts_with_any(name,
                         "cublas cudnn cufft cusparse cusolver nccl CUBLAS_ CUDNN_ CUFFT_ CUSPARSE_ CUDA_R_ MPI_") ||
         among(name,
               "FILE stdout stderr fprintf exit rand cout cerr endl string vector ostream ofstream ifstream chrono "
               "thrust "
               "at c10 torch py pybind11 cv boost curandGenerator_t curandStatus_t");
}

bool configures_headers(std::string_view macro) {
  const bool reserved = macro.starts_with("__") || (macro.starts_with('_') && has_capital_at(macro, 1));
  return reserved || macro == "NDEBUG" || starts_with_any(macro, "CUB_ CCCL_ THRUST_ LIBCUDACXX_ CUDA_NO_");
}

}  // namespace lt::cxx
