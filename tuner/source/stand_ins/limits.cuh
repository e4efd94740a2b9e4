// <limits>, for the built-in types.
#include <launchtune/type_traits>

namespace std {

template <class T, bool = is_integral_v<T>>
struct __limits {
  static constexpr bool is_specialized = false, is_integer = false, is_exact = false, is_signed = false,
                        is_iec559 = false, has_infinity = false, has_quiet_NaN = false;
  static constexpr int radix = 0, digits = 0, digits10 = 0, max_digits10 = 0, min_exponent = 0, max_exponent = 0;
  __device__ static constexpr T min() noexcept { return T(); }
  __device__ static constexpr T max() noexcept { return T(); }
  __device__ static constexpr T lowest() noexcept { return T(); }
  __device__ static constexpr T epsilon() noexcept { return T(); }
  __device__ static constexpr T denorm_min() noexcept { return T(); }
  __device__ static constexpr T infinity() noexcept { return T(); }
  __device__ static constexpr T quiet_NaN() noexcept { return T(); }
};

template <class T>
struct __limits<T, true> : __limits<T, false> {
  static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_signed = is_signed_v<T>;
  static constexpr int radix = 2, digits = is_same_v<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr int digits10 = digits * 30103 / 100000;
  __device__ static constexpr T max() noexcept { return T(~0ULL >> (64 - digits)); }
  __device__ static constexpr T min() noexcept { return T(is_signed ? ~max() : 0); }
  __device__ static constexpr T lowest() noexcept { return min(); }
};

template <class T> struct numeric_limits : __limits<T> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
template <class T> struct numeric_limits<volatile T> : numeric_limits<T> {};
template <class T> struct numeric_limits<const volatile T> : numeric_limits<T> {};

#define LAUNCHTUNE_LIMITS(T, P, decimals)                                                               \
  template <>                                                                                           \
  struct numeric_limits<T> {                                                                            \
    static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true, \
                          is_iec559 = true, has_infinity = true, has_quiet_NaN = true;                  \
    static constexpr int radix = 2, digits = P##_MANT_DIG, digits10 = P##_DIG, max_digits10 = decimals, \
                         min_exponent = P##_MIN_EXP, max_exponent = P##_MAX_EXP;                        \
    __device__ static constexpr T min() noexcept { return P##_MIN; }                                    \
    __device__ static constexpr T max() noexcept { return P##_MAX; }                                    \
    __device__ static constexpr T lowest() noexcept { return -P##_MAX; }                                \
    __device__ static constexpr T epsilon() noexcept { return P##_EPSILON; }                            \
    __device__ static constexpr T denorm_min() noexcept { return P##_TRUE_MIN; }                        \
    __device__ static constexpr T infinity() noexcept { return INFINITY; }                              \
    __device__ static constexpr T quiet_NaN() noexcept { return NAN; }                                  \
  };

LAUNCHTUNE_LIMITS(float, FLT, 9)
LAUNCHTUNE_LIMITS(double, DBL, 17)

}  // namespace std
