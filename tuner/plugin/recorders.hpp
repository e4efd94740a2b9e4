#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <fstream>

#include "tuner/plugin/recorder.hpp"

namespace lt::plugin {

// A recorder for a folder's request, and one for each further folder that it names. Each sees every event.
class Recorders : public cuda::Observer {
 public:
  explicit Recorders(const Path& folder) : copies_(copies_file(folder)) {
    for (const std::string& more : all_.emplace_back(folder).request().more_folders) all_.emplace_back(more);
  }

  const Request& request() const { return all_.front().request(); }
  bool watches_launches() const { return std::ranges::any_of(all_, &Recorder::watches_launches); }
  void save(bool is_final) { tell_each(&Recorder::save, is_final); }

  void found(int device, const cuda::TracedGpu& gpu) override { tell_each(&Recorder::found, device, gpu); }
  void ran(const cuda::KernelRun& run) override { tell_each(&Recorder::ran, run); }
  void failed(std::string_view reason) noexcept override { tell_each(&Recorder::failed, reason); }
  void loaded(std::uint64_t context, std::uint32_t module, std::string_view cubin) override {
    tell_each(&Recorder::loaded, context, module, cubin);
  }
  void unloaded(std::uint64_t context, std::uint32_t module) override {
    tell_each(&Recorder::unloaded, context, module);
  }
  void given_ptx(std::string_view entry) override { tell_each(&Recorder::given_ptx, entry); }

  bool wants_graph_node(std::string_view symbol) override {
    return std::ranges::count_if(all_, [&](Recorder& each) { return each.wants_graph_node(symbol); }) > 0;
  }

  bool launching(const cuda::LiveLaunch& launch) override {
    followers().clear();
    for (Recorder& each : all_) {
      if (each.launching(launch)) followers().push_back(&each);
    }
    return !followers().empty();
  }

  void launched(const cuda::LiveLaunch& launch, bool succeeded) override {
    for (Recorder* each : followers()) each->launched(launch, succeeded);
  }

  // Other processes of the program add to the same file.
  void copied_to_host(std::string_view bytes) override {
    const Descriptor lock = lock_file(copies_);
    const auto count = std::bit_cast<std::array<char, sizeof(std::uint64_t)>>(std::uint64_t{bytes.size()});
    if (!(std::ofstream(copies_, std::ios::binary | std::ios::app)
          << std::string_view(count.data(), count.size()) << bytes << std::flush))
      fail(Cause::failed, "cannot save what the program copies: {}", system_error_text());
  }

 private:
  // Those that follow this thread's launch. Never destroyed, since a static's destructor may launch.
  static std::vector<Recorder*>& followers() {
    thread_local auto* const recorders = new std::vector<Recorder*>();
    return *recorders;
  }

  void tell_each(auto event, const auto&... arguments) {
    for (Recorder& each : all_) (each.*event)(arguments...);
  }

  Path copies_;
  std::deque<Recorder> all_;
};

}  // namespace lt::plugin
