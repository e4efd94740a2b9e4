#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/measure/verify/expected_output.hpp"
#include "tuner/measure/verify/fixed_memory.hpp"

namespace lt {

// A problem's buffers on the GPU, and the truth about what a launch leaves in them.
class BufferSet {
 public:
  explicit BufferSet(Harness& harness) : harness_(harness) {}

  // Makes these the buffers, and keeps those that are the same as before. Refuses what does not fit.
  void allocate(const std::vector<Buffer>& buffers, const Randomness& randomness);
  const DeviceBuffer& operator[](std::size_t index) const { return *in_order_.at(index); }

  // After the reference's first run: whatever it changed is an output, and must come out the same from now on.
  // Gives what is wrong with that run, if anything is.
  std::optional<std::string> record_reference(const Arguments& arguments, const Tolerance& tolerance,
                                              std::vector<std::string>& warnings);
  // After its second run.
  std::optional<std::string> check_reference_repeats();
  // Last: makes sure that a kernel which does nothing is wrong, and warns where it cannot.
  void require_outputs_to_change(std::vector<std::string>& warnings);

  // Queues the work that puts the outputs back to their original data.
  void restore_outputs() const;
  // After a candidate's launch: ok or wrong, with no samples. Mends whatever a wrong one damaged.
  Measurement verify(bool with_sums = false);
  std::vector<OutputSummary> summaries() const;

 private:
  void aim_pointers();
  std::vector<BufferStats> inspect(bool checksums_outputs = false);
  std::optional<Mismatch> fault_in(const DeviceBuffer& buffer, const BufferStats& stats) const;
  bool is_output(const DeviceBuffer& buffer) const { return outputs_.contains(buffer.buffer().name); }

  Harness& harness_;
  Randomness randomness_;
  std::optional<FixedMemory> fixed_memory_;
  std::map<std::string, DeviceBuffer> buffers_;
  std::vector<DeviceBuffer*> in_order_;
  std::set<std::string> outputs_;
  std::map<std::string, ExpectedOutput> expected_outputs_;  // of the outputs that are compared
};

}  // namespace lt
