#include "tuner/plugin/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ranges>
#include <set>
#include <utility>

#include "drivers/cuda/cubin.hpp"
#include "drivers/cuda/elf.hpp"
#include "drivers/system/text.hpp"
#include "tuner/plugin/messages/kernels.hpp"

namespace lt::plugin {
namespace {

using cuda::Allocation;

constexpr std::size_t word_bytes = 8;
// Where all of a GPU's addresses lie, and no handle of a texture.
constexpr std::uint64_t least_address = std::uint64_t{1} << 32;

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

bool holds(const Region& region, std::uint64_t address) { return address - region.address < region.bytes; }

void require_room(const Snapshot& snapshot, const Path& folder, std::uint64_t max_bytes) {
  std::uint64_t bytes = std::filesystem::file_size(cubin_file(folder));
  for (const Region& region : snapshot.regions) bytes += region.bytes * (region.changed ? 2 : 1);
  if (bytes <= max_bytes) return;
  fail(Cause::failed, "it needs at least {}, and the limit is {}; raise --max-size", bytes_text(bytes),
       bytes_text(max_bytes));
}

// A pool may be larger than all the memory that the program has left, so it is read in pieces. `take` gets each, and
// says whether it wants the next. True if it wanted all.
bool read_pieces(const cuda::LiveLaunch& launch, const Region& region, const auto& take) {
  constexpr std::size_t piece_bytes = 4 << 20;
  if (region.texture && region.bytes > 0) return take(launch.read_texture(region.address));
  for (std::size_t offset = 0; offset < region.bytes; offset += piece_bytes) {
    if (!take(launch.read(region.address + offset, std::min(piece_bytes, region.bytes - offset)))) return false;
  }
  return true;
}

void save_region(const cuda::LiveLaunch& launch, const Region& region, const Path& path, const auto& look_at) {
  if (exceeds_file_size_limit(region.bytes))
    fail(Cause::failed, "an allocation of {} is larger than `ulimit -f` allows", bytes_text(region.bytes));
  std::ofstream file(path, std::ios::binary);
  read_pieces(launch, region, [&](const std::string& piece) {
    look_at(piece);
    return !(file << piece).fail();
  });
  file.close();
  if (file.fail()) fail(Cause::failed, "cannot write {}: {}", path.string(), system_error_text());
}

bool is_as_saved(const cuda::LiveLaunch& launch, const Region& region, const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return read_pieces(launch, region, [&](const std::string& piece) {
    std::string saved(piece.size(), '\0');
    return file.read(saved.data(), std::ssize(saved)) && saved == piece;
  });
}

// Finds the memory that a launch can reach.
class PointerFinder {
 public:
  PointerFinder(const cuda::LiveLaunch& launch, Snapshot& snapshot) : launch_(launch), snapshot_(snapshot) {}

  void add_variables(std::string_view cubin) {
    // A pointer to a function is its offset in the code, or that of its place in a kernel's own constant bank.
    const Elf elf = read_elf(cubin);
    for (const ElfSymbol& symbol : elf.symbols) {
      if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_FUNC) function_offsets_.insert(symbol.entry.st_value);
    }
    for (const ElfSection& section : elf.sections) {
      const std::size_t bytes = section.name.starts_with(".nv.constant2.") ? section.bytes.size() : 0;
      for (std::size_t offset = 0; offset < bytes; offset += word_bytes) function_offsets_.insert(offset);
    }
    for (const CubinVariable& variable : read_cubin(cubin).variables) {
      const std::optional<std::uint64_t> address = launch_.variable(variable.symbol);
      if (!address || variable.bytes == 0 || holds_code_addresses(variable, *address)) continue;
      snapshot_.constants.push_back({.symbol = variable.symbol, .buffer = snapshot_.regions.size()});
      snapshot_.regions.push_back({*address, variable.bytes});
    }
    // In a long array, numbers that look like an address are likelier than an address.
    constexpr std::size_t most_struct_bytes = 4096;
    for (Constant& constant : snapshot_.constants) {
      const Region region = snapshot_.regions[*constant.buffer];
      if (region.bytes > most_struct_bytes) continue;
      constant.value.bytes = launch_.read(region.address, region.bytes);
      // The variable may well be another kernel's, so what it cannot reach is no reason to refuse.
      link(constant.value, [](const std::string&) {});
    }
  }

  void add_parameter(const std::string& bytes) {
    const std::size_t index = snapshot_.parameters.size();
    ArgumentBytes value{bytes};
    link(value, [&](const std::string& reason) {
      fail(Cause::failed, "argument {} points to {}, which a spec cannot describe", index + 1, reason);
    });
    for (std::size_t offset = 0; offset + word_bytes <= bytes.size(); offset += word_bytes) {
      const std::uint64_t word = word_at(bytes, offset);
      const auto texture = word != 0 && word < least_address ? launch_.texture(word) : std::nullopt;
      if (!texture) continue;
      snapshot_.textures.push_back({index, {offset, snapshot_.regions.size()}});
      snapshot_.regions.push_back({.address = word, .bytes = texture->bytes, .texture = texture});
    }
    snapshot_.parameters.push_back(std::move(value));
  }

  // An allocation that the data seems to point into keeps its address, and joins the regions if `may_add`. A pair of
  // small integers may look like an address too, which only costs that allocation its guards.
  void follow_stored_pointers(std::string_view data, bool may_add) {
    constexpr std::uint64_t neighbourhood_bytes = std::uint64_t{1} << 39;
    constexpr std::size_t most_regions = 2'000;
    std::vector<Region>& regions = snapshot_.regions;
    const auto [low, high] = std::ranges::minmax(
        regions | std::views::transform([&](const Region& region) { return region.texture ? 0 : region.address; }));
    std::size_t last = 0;
    for (std::size_t offset = 0; offset + word_bytes <= data.size(); offset += word_bytes) {
      const std::uint64_t word = word_at(data, offset);
      if (word > high + neighbourhood_bytes || word + neighbourhood_bytes < (low > 0 ? low : high) ||
          word < least_address)
        continue;
      if ((last >= snapshot_.constants.size() && holds(regions[last], word) && regions[last].keeps_address) ||
          misses_ > most_misses)
        continue;
      const std::optional<Allocation> allocation = launch_.allocation_at(word);
      const auto is_it = [&](const Region& region) { return region.address == allocation->address; };
      if (!allocation || pointer_error(word, allocation) ||
          ((!may_add || regions.size() >= most_regions) && std::ranges::none_of(regions, is_it))) {
        ++misses_;
        continue;
      }
      last = region_of(*allocation);
      regions[last].keeps_address = true;
    }
  }

 private:
  // As a table of functions does, which differs from one compile to the next. Loading the module fills it in again.
  bool holds_code_addresses(const CubinVariable& variable, std::uint64_t address) const {
    if (variable.is_relocated) return true;
    const std::string& initial = variable.initial_bytes;
    if (initial.empty() || initial.size() % word_bytes != 0) return false;
    for (std::size_t offset = 0; offset < initial.size(); offset += word_bytes) {
      if (!function_offsets_.contains(word_at(initial, offset))) return false;
    }
    return launch_.read(address, initial.size()) == initial;
  }

  std::optional<std::string> pointer_error(std::uint64_t address, const std::optional<Allocation>& allocation) const {
    for (const Constant& constant : snapshot_.constants) {
      if (holds(snapshot_.regions[*constant.buffer], address)) return "the variable " + demangle(constant.symbol);
    }
    if (allocation && allocation->kind == Allocation::Kind::host) return "the host's memory";
    if (allocation && allocation->kind == Allocation::Kind::other_gpu) return "another GPU's memory";
    return std::nullopt;
  }

  void link(ArgumentBytes& value, const auto& on_error) {
    for (std::size_t offset = 0; offset + word_bytes <= value.bytes.size(); offset += word_bytes) {
      const std::uint64_t word = word_at(value.bytes, offset);
      if (word < least_address) continue;
      std::optional<Allocation> allocation = launch_.allocation_at(word);
      if (!allocation) allocation = launch_.allocation_at(word - 1);  // the end of a range
      if (const std::optional<std::string> reason = pointer_error(word, allocation)) {
        on_error(*reason);
      } else if (allocation) {
        value.pointers.push_back({offset, region_of(*allocation), word - allocation->address});
        value.bytes.replace(offset, word_bytes, word_bytes, '\0');
      }
    }
  }

  std::size_t region_of(const Allocation& allocation) {
    std::vector<Region>& regions = snapshot_.regions;
    for (std::size_t index = snapshot_.constants.size(); index < regions.size(); ++index) {
      if (regions[index].address == allocation.address) return index;
    }
    const bool is_managed = allocation.kind == Allocation::Kind::managed;
    regions.push_back({allocation.address, allocation.bytes, is_managed});
    return regions.size() - 1;
  }

  static constexpr int most_misses = 20'000;

  const cuda::LiveLaunch& launch_;
  Snapshot& snapshot_;
  std::set<std::uint64_t> function_offsets_{0};
  int misses_ = 0;
};

bool fits(const CubinKernel& kernel, const cuda::LaunchFacts& facts) {
  const auto has_size = [](const CubinParameter& own, const std::string& given) { return own.bytes == given.size(); };
  return kernel.registers == facts.registers && kernel.static_shared_bytes == facts.static_shared_bytes &&
         kernel.max_threads.value_or(facts.max_threads) == facts.max_threads &&
         kernel.required_block.value_or(facts.launch.block) == facts.launch.block &&
         std::ranges::equal(kernel.parameters, facts.parameters, has_size);
}

}  // namespace

// CUPTI does not say which module a function is from, and templates and JIT compilers put one name into many.
std::string_view cubin_of(const std::string& symbol, const cuda::LaunchFacts& facts,
                          const std::vector<std::string_view>& cubins) {
  std::vector<std::pair<std::string_view, CubinKernel>> namesakes;
  for (const std::string_view cubin : cubins) {
    for (CubinKernel& kernel : read_cubin(cubin).kernels) {
      if (kernel.symbol == symbol) namesakes.emplace_back(cubin, std::move(kernel));
    }
  }
  if (namesakes.size() > 1) std::erase_if(namesakes, [&](const auto& each) { return !fits(each.second, facts); });
  if (namesakes.empty()) fail(Cause::failed, "CUPTI did not show its machine code");
  const auto differs = [&](const auto& each) { return each.second.code_hash != namesakes.front().second.code_hash; };
  if (std::ranges::any_of(namesakes, differs)) {
    fail(Cause::failed, "{} modules have different kernels of that name, and nothing tells which one runs",
         namesakes.size());
  }
  return namesakes.front().first;
}

Snapshot take_inputs(const cuda::LiveLaunch& launch, const cuda::LaunchFacts& facts, std::string_view cubin,
                     const Path& folder, std::uint64_t max_bytes) {
  Snapshot snapshot{.symbol = std::string(launch.symbol()),
                    .gpu_uuid = facts.gpu_uuid,
                    .launch = facts.launch,
                    .heap_bytes = facts.heap_bytes,
                    .stack_bytes = facts.stack_bytes};
  if (snapshot.launch.cluster == Dim3()) snapshot.launch.cluster.reset();

  for (const CubinKernel& kernel : read_cubin(cubin).kernels) {
    if (kernel.symbol != snapshot.symbol || !kernel.grid_unit) continue;
    snapshot.launch.block = kernel.required_block.value_or(snapshot.launch.block);
    snapshot.launch.cluster.reset();
  }
  PointerFinder finder(launch, snapshot);
  finder.add_variables(cubin);
  for (const std::string& bytes : facts.parameters) finder.add_parameter(bytes);

  replace_file(cubin_file(folder), cubin, /*durable=*/false);
  for (std::size_t index = 0; index < snapshot.regions.size(); ++index) {
    require_room(snapshot, folder, max_bytes);
    const bool is_linked = index < snapshot.constants.size() && !snapshot.constants[index].value.pointers.empty();
    save_region(launch, Region(snapshot.regions[index]), before_file(folder, index), [&](std::string_view piece) {
      if (!is_linked) finder.follow_stored_pointers(piece, /*may_add=*/true);
    });
  }
  return snapshot;
}

void take_outputs(const cuda::LiveLaunch& launch, Snapshot& snapshot, const Path& folder, std::uint64_t max_bytes) {
  PointerFinder finder(launch, snapshot);
  for (std::size_t index = 0; index < snapshot.regions.size(); ++index) {
    Region& region = snapshot.regions[index];
    region.changed = !is_as_saved(launch, region, before_file(folder, index));
    if (!region.changed) continue;
    require_room(snapshot, folder, max_bytes);
    save_region(launch, region, after_file(folder, index),
                [&](std::string_view piece) { finder.follow_stored_pointers(piece, /*may_add=*/false); });
  }
  // A variable that is an output is compared as data, so its pointers must be the program's.
  for (Constant& constant : snapshot.constants) {
    if (!snapshot.regions[*constant.buffer].changed) continue;
    for (const Pointer& pointer : std::exchange(constant.value.pointers, {}))
      snapshot.regions[pointer.buffer].keeps_address = true;
  }
}

}  // namespace lt::plugin
