// Device code alone, whose meaning rests on declarations that no kernel names.
#include <limits>
#include <type_traits>
#include <utility>

template <class T> struct Traits { static constexpr int lanes = 1; using Wide = T; };
template <> struct Traits<float> { static constexpr int lanes = 4; using Wide = double; };
template <class T> struct Traits<T*> : Traits<T> {};
template <class T> constexpr int rank_of = 0;
template <class T, int N> constexpr int rank_of<T[N]> = 1 + rank_of<T>;

template <class T>
struct HasScale {
  template <class U> static auto test(int) -> decltype(U::scale, std::true_type());
  template <class> static std::false_type test(...);
  static constexpr bool value = decltype(test<T>(0))::value;
};

struct Extent {
  int size;
  constexpr Extent(int size) : size(size) {}
  constexpr operator int() const { return size; }
};
constexpr Extent operator*(Extent a, Extent b) { return a.size * b.size + 1; }
constexpr int operator""_k(unsigned long long x) { return 1024 * x; }
constexpr int log2_of(int x) { return x < 2 ? 0 : 1 + log2_of(x / 2); }

template <class T, int N = (4 > 2 ? 2 : 1)>
struct Box { T items[N]; __device__ Box(T x) : items{x} {} };
template <class T> Box(T) -> Box<T, 3>;

template <class T, std::enable_if_t<std::is_floating_point<T>::value && sizeof(T) < 8, int> = 0>
__device__ T lowest() { return -std::numeric_limits<T>::infinity(); }
template <class T, typename std::enable_if<std::is_integral_v<T>>::type* = nullptr>
__device__ T lowest() { return std::numeric_limits<T>::lowest(); }

template <class F, size_t... I>
__device__ void unrolled(F&& f, std::index_sequence<I...>) { (f(std::integral_constant<size_t, I>()), ...); }

struct Scaled { static constexpr float scale = 2; };
static_assert(HasScale<Scaled>::value && !HasScale<int>::value);

template <class Policy, class T, template <class> class Of = Traits>
__global__ void mix(T* out) {
  constexpr int area = Extent(2) * Extent(3);
  Box box(lowest<T>());
  unrolled([&](auto i) { out[i] = typename Of<T*>::Wide(box.items[0]) + out[i + area]; },
           std::make_index_sequence<Of<T*>::lanes>());
  out[8] = sizeof box + rank_of<int[2][3]> + log2_of(4_k) + HasScale<Policy>::value;
}
template __global__ void mix<Scaled, float>(float*);
template __global__ void mix<int, short>(short*);
