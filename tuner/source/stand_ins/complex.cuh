// libcu++'s overloads for real numbers would clash with NVRTC's, so only those for complex ones come into std.
#define LAUNCHTUNE_FOR_COMPLEX(name) \
  template <class T> __device__ auto name(const ::cuda::std::complex<T>& z) { return ::cuda::std::name(z); }
