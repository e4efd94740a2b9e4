// The part of <algorithm> that kernels call. Each comparison is libstdc++'s, so that a NaN goes the same way.
namespace std {

template <class T> __device__ constexpr const T& min(const T& a, const T& b) { if (b < a) return b; return a; }
template <class T> __device__ constexpr const T& max(const T& a, const T& b) { if (a < b) return b; return a; }

template <class T, class Less>
__device__ constexpr const T& min(const T& a, const T& b, Less before) { if (before(b, a)) return b; return a; }
template <class T, class Less>
__device__ constexpr const T& max(const T& a, const T& b, Less before) { if (before(a, b)) return b; return a; }

template <class T>
__device__ constexpr T min(initializer_list<T> items) {
  const T* best = items.begin();
  for (const T* item = best + 1; item != items.end(); ++item) if (*item < *best) best = item;
  return *best;
}

template <class T>
__device__ constexpr T max(initializer_list<T> items) {
  const T* best = items.begin();
  for (const T* item = best + 1; item != items.end(); ++item) if (*best < *item) best = item;
  return *best;
}

template <class T>
__device__ constexpr const T& clamp(const T& x, const T& low, const T& high) { return std::min(std::max(x, low), high); }

template <class T>
__device__ constexpr void swap(T& a, T& b) {
  T first = static_cast<T&&>(a);
  a = static_cast<T&&>(b);
  b = static_cast<T&&>(first);
}

}  // namespace std
