#include "drivers/cuda/handles.hpp"
#include "drivers/cuda/nvml.hpp"
#include "drivers/cuda/toolkit.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/formats/common_fields.hpp"
#include "tuner/measure/devices.hpp"

namespace lt::cli {
namespace {

std::string text_of(int index, const Device& device, const std::string& uuid,
                    const std::optional<std::string>& no_counters) {
  const auto bytes = [](std::int64_t count) { return bytes_text(static_cast<std::uint64_t>(count)); };
  return fmt::format("\n{}: {} ({})\n", index, device.name, arch_name(device.arch)) +
         table_text({{"UUID", uuid},
                     {"chip", fmt::format("{} SMs, warps of {}, {} of L2, {} of memory", device.sm_count,
                                          device.warp_size, bytes(device.l2_bytes), bytes(device.memory_bytes))},
                     {"each SM", fmt::format("{} threads, {} blocks, {} registers, {} shared",
                                             device.max_threads_per_sm, device.max_blocks_per_sm,
                                             device.registers_per_sm, bytes(device.shared_bytes_per_sm))},
                     {"each block", fmt::format("{} threads, {} shared, or {} by opt-in", device.max_threads_per_block,
                                                bytes(device.plain_shared_bytes), bytes(device.max_shared_bytes))},
                     {"counters", no_counters ? "cannot be read: " + *no_counters : "can be read"}},
                    "ll");
}

}  // namespace

void run(const DevicesCommand& command) {
  Document json;
  Document versions;
  Document devices(Document::Kind::array);
  std::string text;
  if (const std::optional<int> driver = installed_driver_version()) versions.set("driver", version_text(*driver));
  try {
    const auto& [toolkit, reason] = chosen_toolkit();
    const std::string folder = toolkit.nvrtc.parent_path();
    versions.set("nvrtc", version_text(toolkit.version)).set("toolkit", folder).set("toolkit_reason", reason);
    text = fmt::format("The toolkit is CUDA {} in {}, since {}.\n", version_text(toolkit.version), folder, reason);
    text += fmt::format("driver: CUDA {}, toolkit: CUDA {}\n", version_text(cuda::api().driver_version),
                        version_text(toolkit.version));
    for (int index = 0; index < cuda::device_count(); ++index) {
      const Device device = query_device(index);
      const std::optional<std::string> no_counters = device_counters_error(index);
      const std::string uuid = uuid_text(cuda::uuid_of(cuda::device_at(index)));
      text += text_of(index, device, uuid, no_counters);
      devices.push(to_document(device)
                       .set("index", index)
                       .set("uuid", uuid)
                       .set("counters", !no_counters)
                       .set("counters_error", no_counters));
    }
  } catch (const Error& error) {
    if (error.cause() != Cause::no_gpu) throw;
    json.set("error", error.what());
    text += fmt::format("No usable GPU: {}\n", error.what());
  }
  if (command.json) return print_json(json.set("versions", versions).set("devices", devices));
  print(text);
}

}  // namespace lt::cli
