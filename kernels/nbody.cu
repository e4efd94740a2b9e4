// The acceleration of each body and its rate of change, the jerk, as a Hermite integrator needs them. Only the first
// `massive` bodies pull on others. Each body that a thread takes costs it twelve registers.

#ifndef BODIES_PER_THREAD
#define BODIES_PER_THREAD 1
#endif
#ifndef UNROLL
#define UNROLL 4
#endif

constexpr int unrolled_steps = UNROLL;  // nvcc expands no macros in a pragma

struct Bodies {
  const float4* positions;  // with the mass in w
  const float4* velocities;
  float4* accelerations;
  float4* jerks;
  int count;
};

struct Body {
  float4 position, velocity, acceleration, jerk;
};

__device__ float3 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

__device__ void add_scaled(float4& sum, float scale, float3 v) {
  sum.x += scale * v.x;
  sum.y += scale * v.y;
  sum.z += scale * v.z;
}

__device__ void pull(Body& body, float4 position, float4 velocity, float softening) {
  const float3 r = position - body.position;
  const float3 v = velocity - body.velocity;
  const float inverse_distance = rsqrtf(dot(r, r) + softening * softening);
  const float inverse_square = inverse_distance * inverse_distance;
  const float strength = position.w * inverse_distance * inverse_square;
  add_scaled(body.acceleration, strength, r);
  add_scaled(body.jerk, strength, v);
  add_scaled(body.jerk, -3 * strength * dot(r, v) * inverse_square, r);
}

__global__ void nbody(Bodies bodies, int massive, float softening) {
  const int first = blockIdx.x * blockDim.x * BODIES_PER_THREAD + threadIdx.x;
  Body own[BODIES_PER_THREAD] = {};
#pragma unroll
  for (int slot = 0; slot < BODIES_PER_THREAD; ++slot) {
    const int i = min(first + slot * blockDim.x, bodies.count - 1);
    own[slot].position = bodies.positions[i];
    own[slot].velocity = bodies.velocities[i];
  }

  // A whole warp reads the same body, so each load is one broadcast from the cache.
#pragma unroll unrolled_steps
  for (int other = 0; other < massive; ++other) {
    const float4 position = bodies.positions[other];
    const float4 velocity = bodies.velocities[other];
#pragma unroll
    for (Body& body : own) pull(body, position, velocity, softening);
  }

#pragma unroll
  for (int slot = 0; slot < BODIES_PER_THREAD; ++slot) {
    const int i = first + slot * blockDim.x;
    if (i >= bodies.count) break;
    bodies.accelerations[i] = own[slot].acceleration;
    bodies.jerks[i] = own[slot].jerk;
  }
}
