// A struct that a kernel takes may hold these for the host's use. They keep its layout as libstdc++ has it, and can
// do nothing else.
namespace std {

template <int Words>
struct __opaque {
  __opaque() = default;
  template <class... Values> __device__ __opaque(const Values&...);

 private:
  void* __words[Words];
};

template <class T> struct vector : __opaque<3> { using __opaque<3>::__opaque; };
template <> struct vector<bool> : __opaque<5> { using __opaque<5>::__opaque; };
template <class T> struct unique_ptr : __opaque<1> { using __opaque<1>::__opaque; };
template <class T> struct shared_ptr : __opaque<2> { using __opaque<2>::__opaque; };
struct string : __opaque<4> { using __opaque<4>::__opaque; };

}  // namespace std
