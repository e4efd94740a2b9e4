// NVRTC's math functions take floats or doubles. Those of <cmath> also take integers and mixtures, as doubles.
namespace __launchtune {

template <class T> struct Number {};
template <> struct Number<float> { typedef double real; };
template <> struct Number<double> { typedef double real; };
#define LAUNCHTUNE_INTEGER(T) template <> struct Number<T> { typedef double real, integer; };
LAUNCHTUNE_INTEGER(bool) LAUNCHTUNE_INTEGER(char) LAUNCHTUNE_INTEGER(signed char) LAUNCHTUNE_INTEGER(unsigned char)
LAUNCHTUNE_INTEGER(short) LAUNCHTUNE_INTEGER(unsigned short) LAUNCHTUNE_INTEGER(int) LAUNCHTUNE_INTEGER(unsigned)
LAUNCHTUNE_INTEGER(long) LAUNCHTUNE_INTEGER(unsigned long) LAUNCHTUNE_INTEGER(long long)
LAUNCHTUNE_INTEGER(unsigned long long)

}  // namespace __launchtune

#define LAUNCHTUNE_PROMOTE_1(name)                                          \
  template <class T, class Real = typename __launchtune::Number<T>::integer> \
  __device__ auto name(T x) -> decltype(name(Real())) { return name(Real(x)); }

#define LAUNCHTUNE_PROMOTE_2(name)                                                                               \
  template <class T, class U, class = typename __launchtune::Number<T>::real, class = typename __launchtune::Number<U>::real> \
  __device__ double name(T x, U y) { return name(double(x), double(y)); }

#define LAUNCHTUNE_PROMOTE_3(name)                                                               \
  template <class T, class U, class V, class = typename __launchtune::Number<T>::real,           \
            class = typename __launchtune::Number<U>::real, class = typename __launchtune::Number<V>::real> \
  __device__ double name(T x, U y, V z) { return name(double(x), double(y), double(z)); }


