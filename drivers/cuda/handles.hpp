#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "drivers/cuda/driver_api.hpp"

// Owners of the driver's handles. All need the context that made them to be current.
namespace lt::cuda {

template <class Handle, auto Api::* Destroy>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ != Handle{}) (api().*Destroy)(handle_);
  }

  Handle get() const { return handle_; }
  Handle* receive() { return &handle_; }

 private:
  Handle handle_{};
};

int device_count();
// Fails with Cause::no_gpu where there is no such device.
CUdevice device_at(int index);
std::string name_of(CUdevice device);
// Its raw bytes, which also tell the parts of a partitioned GPU apart.
std::string uuid_of(CUdevice device);
int attribute_of(CUdevice device, CUdevice_attribute attribute);
std::size_t total_bytes_of(CUdevice device);

// A device's primary context, current on this thread for as long as this lives.
class Context {
 public:
  explicit Context(CUdevice device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  CUcontext get() const { return context_; }
  CUdevice device() const { return device_; }

 private:
  CUdevice device_;
  CUcontext context_ = nullptr;
};

std::size_t free_bytes();

// A stretch of memory that a GPU can address. It owns nothing.
struct Span {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
};
Span span_of(std::string_view host_bytes);

class Memory {
 public:
  Memory() = default;
  explicit Memory(std::size_t bytes, bool managed = false);
  Span span() const { return {memory_.get(), bytes_}; }

 private:
  Owned<CUdeviceptr, &Api::memory_free> memory_;
  std::size_t bytes_ = 0;
};

// Host memory that kernels can read and write.
class PinnedMemory {
 public:
  explicit PinnedMemory(std::size_t bytes);
  void* get() const { return memory_.get(); }

 private:
  Owned<void*, &Api::host_free> memory_;
};

class Stream {
 public:
  Stream();
  CUstream get() const { return stream_.get(); }
  void synchronize() const;
  // From and to host or device. Host memory that is not pinned has been read by the time this returns.
  void copy(CUdeviceptr to, Span from) const;

  template <class T>
  void download(std::span<T> to, CUdeviceptr from) const {
    copy(reinterpret_cast<CUdeviceptr>(to.data()), {from, to.size_bytes()});
    synchronize();
  }

 private:
  Owned<CUstream, &Api::stream_destroy> stream_;
};

class Event {
 public:
  Event();
  void record(const Stream& stream) const;
  double microseconds_since(const Event& start) const;

 private:
  Owned<CUevent, &Api::event_destroy> event_;
};

class Module {
 public:
  explicit Module(const std::string& cubin);
  CUfunction function(const std::string& symbol) const;
  Span variable(const std::string& symbol) const;

 private:
  Owned<CUmodule, &Api::module_unload> module_;
};

// A texture object over a copy of `source` in a CUDA array or, where `tiled` is false, over `source` itself.
class Texture {
 public:
  Texture(const Stream& stream, Span source, const CUDA_ARRAY_DESCRIPTOR& layout, bool tiled,
          const CUDA_TEXTURE_DESC& sampler);
  CUtexObject get() const { return texture_.get(); }

 private:
  Owned<CUarray, &Api::array_destroy> array_;
  Owned<CUtexObject, &Api::texture_destroy> texture_;
};

}  // namespace lt::cuda
