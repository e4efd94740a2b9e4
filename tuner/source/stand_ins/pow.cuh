// NVRTC raises to an int power by repeated multiplication, where nvcc on Linux works in doubles. No overload can beat
// NVRTC's own, so the user's code gets these under the name `pow`.
template <class T, class U>
__device__ auto __launchtune_pow(T x, U y) -> decltype(pow(x, y)) { return pow(x, y); }
__device__ inline float __launchtune_pow(float x, float y) { return pow(x, y); }
__device__ inline double __launchtune_pow(double x, double y) { return pow(x, y); }
__device__ inline double __launchtune_pow(float x, int y) { return pow(double(x), double(y)); }
__device__ inline double __launchtune_pow(double x, int y) { return pow(x, double(y)); }

namespace std { using ::__launchtune_pow; }
