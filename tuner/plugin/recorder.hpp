#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "tuner/plugin/exchange.hpp"

namespace lt::plugin {

// All that the plugin makes of one process's events.
class Recorder : public cuda::Observer {
 public:
  explicit Recorder(const Path& folder);

  const Request& request() const { return request_; }
  bool awaits_a_launch() const { return awaits_a_launch_; }
  // Writes the report, if there is news.
  void save(bool is_final);

  void found(int device, const cuda::TracedGpu& gpu) override;
  void ran(const cuda::KernelRun& run) override;
  void failed(std::string_view reason) noexcept override;
  void loaded(std::uint64_t context, std::uint32_t module, std::string_view cubin) override;
  void unloaded(std::uint64_t context, std::uint32_t module) override;
  bool launching(const cuda::LiveLaunch& launch) override;
  void launched(const cuda::LiveLaunch& launch, bool succeeded) override;

 private:
  bool is_wanted(std::string_view symbol);
  bool claim_launch();
  std::string cubin_for(const std::string& symbol, const cuda::LaunchFacts& facts);
  void conclude(const std::string& refusal);

  Path folder_;
  Path report_file_;
  Request request_;
  std::atomic<bool> awaits_a_launch_;
  Snapshot snapshot_;  // only the thread that claimed the launch touches it

  // For all below. It is never held across a call to the driver, which may call back.
  std::mutex mutex_;
  Report report_;
  bool has_news_ = true;
  std::map<int, cuda::TracedGpu> gpus_;
  std::map<int, std::map<std::string, KernelTotal, std::less<>>> totals_;
  std::map<std::string, bool, std::less<>> verdicts_;                      // of `is_wanted`
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::string> cubins_;  // those with a wanted kernel
};

}  // namespace lt::plugin
