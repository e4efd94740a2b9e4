// A simulation whose classes serve both sides.
#include <cmath>
#include <cstdint>
#include <fstream>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#ifdef __NVCC__
#define BOTH __host__ __device__ __forceinline__
#else
#define BOTH inline
#endif
#define ALIGN(bytes) __align__(bytes)

namespace physics::detail {
constexpr int square(int x) { return x * x; }
constexpr float softening = 1e-3f;
inline std::string label() { return "detail"; }
}  // namespace physics::detail

namespace physics {
namespace io = std;

struct ALIGN(16) Vector {
  float x, y, z;
  Vector() {}
  BOTH Vector(float x, float y, float z) : x(x), y(y), z{z} {}
  explicit Vector(const std::vector<float>& v) : x(v[0]), y(v[1]), z(v[2]) {}
  BOTH Vector operator-(const Vector& o) const { return {x - o.x, y - o.y, z - o.z}; }
  BOTH float length() const;
  void print(std::ostream& out) const;
  bool operator==(const Vector& o) const { return x == o.x; }
  static int instances;
};
int Vector::instances = 0;
BOTH float Vector::length() const { return std::sqrt(x * x + y * y + z * z + detail::softening); }
void Vector::print(std::ostream& out) const { out << x; }
std::ostream& operator<<(std::ostream& out, const Vector& v) { return v.print(out), out; }

enum class Boundary : std::uint8_t { open, periodic };

struct Loggable {
  virtual std::string name() const { return "bodies"; }
};

struct Bodies : Loggable {
  std::string title = "bodies";
  std::vector<Vector> on_host;
  Vector* positions = nullptr;
  std::int64_t count = 0;
  Boundary boundary = Boundary::open;

  __host__ void upload() { cudaMemcpy(positions, on_host.data(), count * sizeof(Vector), cudaMemcpyHostToDevice); }
  size_t size() const { return on_host.size(); }
};

__constant__ Vector centre;

namespace {
std::map<std::string, std::function<void()>> commands{{"quit", [] { std::exit(0); }}};
}

__global__ void nearest(const Bodies* bodies, float* distances) {
  struct Least {
    __device__ float operator()(float a, float b) const { return std::min(a, b); }
  };
  float best = std::numeric_limits<float>::infinity();
  for (std::int64_t i = 0; i < std::min(bodies->count, 64L * detail::square(4)); ++i) {
    best = Least()(best, (bodies->positions[i] - centre).length());
  }
  distances[threadIdx.x] = bodies->boundary == Boundary::open ? std::exp(-best) : std::fmod(best, 2);
}
}  // namespace physics

namespace std {
template <>
struct hash<physics::Vector> {
  size_t operator()(const physics::Vector& v) const { return hash<float>()(v.x); }
};
}  // namespace std

auto main() -> int {
  auto bodies = std::make_unique<physics::Bodies>();
  physics::nearest<<<1, 32>>>(bodies.get(), nullptr);
}
