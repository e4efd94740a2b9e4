#include "tuner/measure/workspace.hpp"

#include <algorithm>

#include "tuner/model/text.hpp"

namespace lt {
namespace {

void require_room(std::size_t bytes, std::string_view what) {
  if (bytes == 0) return;
  if (const std::size_t free = cuda::free_bytes(); bytes > free) {
    fail(Cause::bad_input, "{} need {} ({}), and the GPU has {} free ({})", what, counted(bytes, "byte"),
         bytes_text(bytes), counted(free, "byte"), bytes_text(free));
  }
}

// The bytes of a buffer that pointers aim at.
std::set<std::size_t> starts_in(const Arguments& arguments, const Buffer& buffer) {
  std::set<std::size_t> starts;
  const auto add = [&](const Image& image) {
    for (const Pointer& pointer : image.pointers) {
      if (arguments.buffers.at(pointer.buffer).name == buffer.name) starts.insert(pointer.skip_bytes);
    }
  };
  std::ranges::for_each(arguments.parameters, add);
  std::ranges::for_each(arguments.constants, add, &Constant::image);
  return starts;
}

}  // namespace

void Workspace::arrange(const std::vector<Buffer>& buffers) {
  arranged_.clear();
  std::erase_if(buffers_, [&](const auto& held) { return std::ranges::count(buffers, held.second.buffer()) == 0; });
  std::size_t needed = 0;
  for (const Buffer& buffer : buffers)
    needed += buffers_.contains(buffer.name) ? 0 : DeviceBuffer::allocated_bytes(buffer);
  require_room(needed, "the buffers");

  for (const Buffer& buffer : buffers) {
    DeviceBuffer& held = buffers_.try_emplace(buffer.name, buffer, arranged_.size(), harness_).first->second;
    if (is_output(held)) held.keep_copy();
    arranged_.push_back(&held);
  }
}

std::vector<Findings> Workspace::inspect() {
  harness_.clear(arranged_.size());
  for (std::size_t slot = 0; slot < arranged_.size(); ++slot) {
    const DeviceBuffer& buffer = *arranged_[slot];
    buffer.check_guards(slot);
    if (!is_output(buffer)) buffer.checksum(slot);
    if (const auto found = expectations_.find(buffer.buffer().name); found != expectations_.end()) {
      found->second.check(buffer, slot);
    }
  }
  return harness_.findings();
}

std::optional<Mismatch> Workspace::fault_in(const DeviceBuffer& buffer, const Findings& findings) const {
  const std::string& name = buffer.buffer().name;
  if (std::optional<std::string> overrun = buffer.overrun(findings)) return Mismatch{*std::move(overrun)};
  if (!is_output(buffer) && buffer.changed(findings)) {
    const std::string detail = fmt::format("changes {}, which the reference leaves as it is", name);
    return Mismatch{detail, detail};
  }
  const auto expectation = expectations_.find(name);
  return expectation != expectations_.end() ? expectation->second.mismatch(buffer, findings) : std::nullopt;
}

std::optional<std::string> Workspace::learn(const Arguments& arguments, const Tolerance& tolerance,
                                            std::vector<std::string>& warnings) {
  const std::vector<Findings> findings = inspect();
  std::vector<DeviceBuffer*> compared;
  std::size_t compared_bytes = 0;
  bool wrote = false;
  for (std::size_t slot = 0; slot < arranged_.size(); ++slot) {
    DeviceBuffer& held = *arranged_[slot];
    const Buffer& buffer = held.buffer();
    if (std::optional<std::string> overrun = held.overrun(findings[slot])) return overrun;
    const bool is_written = held.changed(findings[slot]) || !buffer.expected.empty();
    wrote |= is_written;
    if (is_written || buffer.compare == Compare::none) outputs_.insert(buffer.name);
    if (!is_written || buffer.compare == Compare::none) continue;
    compared.push_back(&held);
    compared_bytes += buffer.bytes();
  }
  if (!wrote) return "changes no buffer, so nothing can be verified; check the sizes, the values and the fills";
  if (compared.empty()) warnings.emplace_back(R"(every output has compare = "none", so no output is verified)");

  require_room(compared_bytes, "copies of the outputs, to compare with,");
  std::uint64_t finite = 0;
  for (DeviceBuffer* held : compared) {
    const std::string& name = held->buffer().name;
    const Expectation& expectation =
        expectations_.try_emplace(name, *held, starts_in(arguments, held->buffer()), tolerance, harness_).first->second;
    finite += expectation.count() - expectation.non_finite();
    if (expectation.non_finite() == 0) continue;
    warnings.push_back(
        fmt::format("the reference leaves NaN or infinity in {} of the {} of {}; check the inputs' 'range'",
                    expectation.non_finite(), counted(expectation.count(), "number"), name));
  }
  if (!compared.empty() && finite == 0)
    return "gives only NaN and infinity, so nothing can be verified; check the inputs' 'range'";
  for (DeviceBuffer* held : arranged_) {
    if (is_output(*held)) held->keep_copy();
  }
  return std::nullopt;
}

std::optional<std::string> Workspace::confirm() {
  const std::vector<Findings> findings = inspect();
  for (std::size_t slot = 0; slot < arranged_.size(); ++slot) {
    const DeviceBuffer& held = *arranged_[slot];
    const auto expectation = expectations_.find(held.buffer().name);
    const bool is_own_output = expectation != expectations_.end() && held.buffer().expected.empty();
    if (!is_own_output || expectation->second.allow_for_rounding(held, findings[slot])) continue;
    return fmt::format(
        R"(disagrees with itself from one run to the next: {}. If that is no race, widen verify.rtol, or set compare = "sorted" or "none")",
        expectation->second.mismatch(held, findings[slot])->detail);
  }
  return std::nullopt;
}

void Workspace::rule_out_idleness(std::vector<std::string>& warnings) {
  restore_outputs();
  inspect();
  for (auto& [name, expectation] : expectations_) expectation.tighten_to_update();
  const std::vector<Findings> findings = inspect();
  for (std::size_t slot = 0; slot < arranged_.size(); ++slot) {
    const DeviceBuffer& held = *arranged_[slot];
    const auto found = expectations_.find(held.buffer().name);
    if (found == expectations_.end() || found->second.mismatch(held, findings[slot])) continue;
    warnings.push_back(
        fmt::format("{} would pass as correct if a candidate never wrote it; choose another fill or 'compare', or "
                    "tighter tolerances",
                    found->first));
  }
}

void Workspace::restore_outputs() const {
  for (const DeviceBuffer* buffer : arranged_) {
    if (is_output(*buffer)) buffer->restore();
  }
}

std::optional<Mismatch> Workspace::verify() {
  const std::vector<Findings> findings = inspect();
  std::optional<Mismatch> first;
  for (std::size_t slot = 0; slot < arranged_.size(); ++slot) {
    std::optional<Mismatch> fault = fault_in(*arranged_[slot], findings[slot]);
    if (!fault) continue;
    arranged_[slot]->restore_guards();
    arranged_[slot]->restore();
    if (!first) first = std::move(fault);
  }
  return first;
}

}  // namespace lt
