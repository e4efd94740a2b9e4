#pragma once

#include <cstddef>
#include <optional>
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

// Of the current context. A limit that is high enough already stays as it is.
CUresult raise_limit(CUlimit limit, std::size_t value);

// A stretch of memory that a GPU can address. It owns nothing.
struct Span {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  bool operator==(const Span&) const = default;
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

// A range of addresses that `Give` hands back.
template <auto Api::* Give>
class OwnedSpan {
 public:
  explicit OwnedSpan(Span span) : span_(span) {}
  OwnedSpan(OwnedSpan&& other) noexcept : span_(std::exchange(other.span_, {})) {}
  OwnedSpan& operator=(OwnedSpan&&) = delete;
  ~OwnedSpan() {
    if (span_.bytes == 0) return;
    api().context_synchronize();  // unlike cuMemFree, these do not wait for the work that is queued
    (api().*Give)(span_.address, span_.bytes);
  }

 private:
  Span span_;
};
using Reservation = OwnedSpan<&Api::address_free>;
using Mapping = OwnedSpan<&Api::memory_unmap>;

// The spans below start and end at multiples of this.
std::size_t mapping_granularity();
// Nothing where this process cannot have exactly these addresses.
std::optional<Reservation> reserve_addresses(Span span);
// Puts new memory behind addresses that are reserved.
Mapping map_memory(Span span);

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

// A CUDA array. Its copies are from and to device memory whose rows have no gaps between them.
class Array {
 public:
  explicit Array(const CUDA_ARRAY3D_DESCRIPTOR& layout);
  CUDA_RESOURCE_DESC resource() const;
  void copy_from(Span source, const Stream& stream) const;
  void copy_to(Span target, const Stream& stream) const;

 private:
  CUDA_MEMCPY3D whole(Span dense) const;

  CUDA_ARRAY3D_DESCRIPTOR layout_;
  Owned<CUarray, &Api::array_destroy> array_;
};

// Copies the `rows` of `source`, which have no gaps between them, to rows that start `pitch_bytes` apart.
void copy_to_pitched(CUdeviceptr target, std::size_t pitch_bytes, Span source, std::size_t rows, const Stream& stream);

using TextureObject = Owned<CUtexObject, &Api::texture_destroy>;
using SurfaceObject = Owned<CUsurfObject, &Api::surface_destroy>;

}  // namespace lt::cuda
