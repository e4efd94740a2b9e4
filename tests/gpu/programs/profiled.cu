// A program that is a CUPTI client itself. The argument says of which kind.
#include <cupti.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

using namespace std::chrono_literals;

__global__ void unprofiled() {}
__global__ void profiled() {}

std::atomic<int> kernels_seen = 0;

void lend(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(*bytes = 1 << 20));
  *most_records = 0;
}

void take(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used_bytes) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS;) {
    kernels_seen += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  std::free(buffer);
}

// It never subscribes.
void read_records() {
  cuptiActivityRegisterCallbacks(lend, take);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
  for (int turn = 0; turn < 5; ++turn) profiled<<<1, 32>>>();
  cudaDeviceSynchronize();
  std::this_thread::sleep_for(500ms);
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("saw %d\n", kernels_seen.load());
}

void subscribe_often() {
  int refusals = 0;
  for (const auto end = std::chrono::steady_clock::now() + 1s; std::chrono::steady_clock::now() < end;) {
    CUpti_SubscriberHandle handle = nullptr;
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    refusals += cuptiSubscribe(&handle, ignore, nullptr) != CUPTI_SUCCESS || cuptiUnsubscribe(handle) != CUPTI_SUCCESS;
  }
  std::printf("refused %d\n", refusals);
}

int main(int, char** argv) {
  const std::string kind = argv[1];
  if (kind != "early") {
    unprofiled<<<1, 32>>>();
    cudaDeviceSynchronize();
    std::this_thread::sleep_for(500ms);
  }
  kind == "subscriber" ? subscribe_often() : read_records();
}
