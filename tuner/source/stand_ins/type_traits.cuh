// The commonly used part of <type_traits> and <utility>. libcu++ has all of it, but takes fifty times as long to read.
#pragma once

namespace std {

template <class T, T V>
struct integral_constant {
  static constexpr T value = V;
  using value_type = T;
  using type = integral_constant;
  __device__ constexpr operator T() const noexcept { return V; }
  __device__ constexpr T operator()() const noexcept { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class T> struct __is { using type = T; };
template <class T> __device__ T&& declval() noexcept;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> : __is<T> {};
template <bool V, class T = void> using enable_if_t = typename enable_if<V, T>::type;

template <bool, class T, class U> struct conditional : __is<U> {};
template <class T, class U> struct conditional<true, T, U> : __is<T> {};
template <bool V, class T, class U> using conditional_t = typename conditional<V, T, U>::type;

template <class T, class U> struct is_same : false_type {};
template <class T> struct is_same<T, T> : true_type {};
template <class T, class U> constexpr bool is_same_v = is_same<T, U>::value;

template <class T> struct remove_const : __is<T> {};
template <class T> struct remove_const<const T> : __is<T> {};
template <class T> using remove_const_t = typename remove_const<T>::type;

template <class T> struct remove_volatile : __is<T> {};
template <class T> struct remove_volatile<volatile T> : __is<T> {};
template <class T> using remove_volatile_t = typename remove_volatile<T>::type;

template <class T> struct remove_cv : remove_const<remove_volatile_t<T>> {};
template <class T> using remove_cv_t = typename remove_cv<T>::type;

template <class T> struct remove_reference : __is<T> {};
template <class T> struct remove_reference<T&> : __is<T> {};
template <class T> struct remove_reference<T&&> : __is<T> {};
template <class T> using remove_reference_t = typename remove_reference<T>::type;

template <class T> struct remove_cvref : remove_cv<remove_reference_t<T>> {};
template <class T> using remove_cvref_t = typename remove_cvref<T>::type;

template <class T, class = remove_cv_t<T>> struct __pointee : __is<T> {};
template <class T, class U> struct __pointee<T, U*> : __is<U> {};
template <class T> struct remove_pointer : __pointee<T> {};
template <class T> using remove_pointer_t = typename remove_pointer<T>::type;

template <class T> __device__ __is<T> __by_value(T);
template <class T, class = void> struct __decay : remove_cvref<T> {};
template <class T>
struct __decay<T, void_t<decltype(std::__by_value(declval<T>()))>> : decltype(std::__by_value(declval<T>())) {};
template <class T> struct decay : __decay<T> {};
template <class T> using decay_t = typename decay<T>::type;

template <class T> struct underlying_type : __is<__underlying_type(T)> {};
template <class T> using underlying_type_t = typename underlying_type<T>::type;

template <class T, class... Options> struct __is_any : false_type {};
template <class T, class U, class... Options>
struct __is_any<T, U, Options...> : bool_constant<is_same_v<remove_cv_t<T>, U> || __is_any<T, Options...>::value> {};

#define LAUNCHTUNE_TRAIT(name, name_v, ...)                       \
  template <class T> struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T> constexpr bool name_v = name<T>::value;

LAUNCHTUNE_TRAIT(is_void, is_void_v, __is_any<T, void>::value)
LAUNCHTUNE_TRAIT(is_const, is_const_v, !is_same_v<T, remove_const_t<T>>)
LAUNCHTUNE_TRAIT(is_reference, is_reference_v, !is_same_v<T, remove_reference_t<T>>)
LAUNCHTUNE_TRAIT(is_pointer, is_pointer_v, !is_same_v<T, remove_pointer_t<T>>)
LAUNCHTUNE_TRAIT(is_floating_point, is_floating_point_v, __is_any<T, float, double, long double>::value)
LAUNCHTUNE_TRAIT(is_integral, is_integral_v,
                 __is_any<T, int, unsigned, long, unsigned long, long long, unsigned long long, short, unsigned short,
                          bool, char, signed char, unsigned char, wchar_t, char16_t, char32_t>::value)
LAUNCHTUNE_TRAIT(is_arithmetic, is_arithmetic_v, is_integral_v<T> || is_floating_point_v<T>)
LAUNCHTUNE_TRAIT(is_signed, is_signed_v, (conditional_t<is_arithmetic_v<T>, T, unsigned>(-1) < 0))
LAUNCHTUNE_TRAIT(is_unsigned, is_unsigned_v, is_arithmetic_v<T> && !is_signed_v<T>)
LAUNCHTUNE_TRAIT(is_enum, is_enum_v, __is_enum(T))
LAUNCHTUNE_TRAIT(is_class, is_class_v, __is_class(T))
LAUNCHTUNE_TRAIT(is_empty, is_empty_v, __is_empty(T))
LAUNCHTUNE_TRAIT(is_trivial, is_trivial_v, __is_trivial(T))
LAUNCHTUNE_TRAIT(is_trivially_copyable, is_trivially_copyable_v, __is_trivially_copyable(T))
LAUNCHTUNE_TRAIT(is_standard_layout, is_standard_layout_v, __is_standard_layout(T))

template <class T, class U> struct is_base_of : bool_constant<__is_base_of(T, U)> {};
template <class T, class U> constexpr bool is_base_of_v = is_base_of<T, U>::value;
template <class T, class U> struct is_convertible : bool_constant<__is_convertible_to(T, U)> {};
template <class T, class U> constexpr bool is_convertible_v = is_convertible<T, U>::value;

template <class T, T... V>
struct integer_sequence {
  using value_type = T;
  __device__ static constexpr size_t size() noexcept { return sizeof...(V); }
};
template <class T, T... V, T... W>
__device__ integer_sequence<T, V..., T(sizeof...(V) + W)...> __join(integer_sequence<T, V...>, integer_sequence<T, W...>);
template <class T, size_t N>
struct __count : __is<decltype(std::__join(typename __count<T, N / 2>::type(), typename __count<T, N - N / 2>::type()))> {};
template <class T> struct __count<T, 0> : __is<integer_sequence<T>> {};
template <class T> struct __count<T, 1> : __is<integer_sequence<T, 0>> {};
template <class T, T N> using make_integer_sequence = typename __count<T, N>::type;
template <size_t... V> using index_sequence = integer_sequence<size_t, V...>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

}  // namespace std
