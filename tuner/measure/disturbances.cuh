// The kernels that bring out faults in another, and that watch for other processes. They are a part of harness.cu.

extern "C" {

// Shared memory keeps its contents from one kernel to the next. Each block takes all of an SM's, and stays long enough
// that the next block goes to another SM.
__global__ void poison_shared(unsigned pattern, int words) {
  extern __shared__ unsigned all_shared[];
  for (int i = threadIdx.x; i < words; i += blockDim.x) static_cast<volatile unsigned*>(all_shared)[i] = pattern;
  for (const Bits start = now_ns(); now_ns() - start < 20000;) {
  }
}

// Runs beside another kernel, and starves some of its warps. An SM has four schedulers. In even rounds the warps on
// some of those stay, and in odd rounds all warps on half of the SMs. They take the arithmetic units and the queue of
// shared memory.
__global__ void disturb_scheduling(unsigned round, Bits duration_ns, float* unused) {
  __shared__ volatile float one_bank[32 * 32];
  unsigned warp;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  // Rounds come in pairs that starve opposite halves.
  const Bits half = round % 2 == 0 ? (0x531 >> round / 4 % 3 * 4) >> warp % 4 : noise(round / 4, sm);
  if ((half ^ round / 2) & 1) return;
  float sums[8] = {};
  for (const Bits start = now_ns(); now_ns() - start < duration_ns;) {
    if (warp / 4 % 4 != 0) {
#pragma unroll
      for (int i = 0; i < 512; ++i) sums[i % 8] = sums[i % 8] * 0.5f + warp;
    } else {
#pragma unroll
      for (int i = 0; i < 32; ++i) sums[i % 8] += one_bank[threadIdx.x % 32 * 32];
    }
  }
  for (const float sum : sums) {
    if (unused != nullptr) *unused += sum;
  }
}

// The GPU serves processes in turns of a millisecond or so, and this thread's clock jumps over the others' turns.
__global__ void time_preemption(Bits duration_ns, double* share) {
  if (threadIdx.x > 0) return;
  const Bits start = now_ns();
  Bits last = start;
  Bits lost = 0;
  while (last - start < duration_ns) {
    const Bits now = now_ns();
    if (now - last > 100000) lost += now - last;
    last = now;
  }
  *share = static_cast<double>(lost) / static_cast<double>(last - start);
}

// Has a race, so that racecheck's report of it marks the end of what it has to say about the kernels before.
__global__ void launchtune_known_race() {
  __shared__ volatile unsigned word;
  if (threadIdx.x % 32 == 0 && threadIdx.x < 64) word = threadIdx.x;
}

}  // extern "C"
