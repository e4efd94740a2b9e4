#include "drivers/cuda/cubin.hpp"

#include <fmt/core.h>

#include <map>

#include "drivers/cuda/cubin_info.hpp"

namespace lt {
namespace {

// ".nv.constant2" of ".nv.constant2.saxpy"
std::string_view bank_of(const ElfSection& section) {
  return section.name.substr(0, section.name.find('.', std::string_view(".nv.").size()));
}

// The others hold the cap, a version, or places in the symbol table, which move with the names and the other kernels.
bool affects_the_run(InfoKey key) {
  return key != InfoKey::max_registers && key != InfoKey::toolkit_version && key != InfoKey::parameter_bank &&
         key != InfoKey::external_symbols;
}

// Sections go by the order in which the walk meets them, which depends on neither their names nor their places.
class Walk {
 public:
  explicit Walk(const Elf& elf) : elf_(elf) {}

  std::size_t meet(std::size_t section) {
    const auto [entry, is_new] = ordinals_.emplace(section, met_.size());
    if (is_new) met_.push_back(section);
    return entry->second;
  }

  void meet_constant_banks(const std::vector<std::size_t>& sections) {
    std::map<std::string_view, std::size_t> banks;
    for (const std::size_t index : sections) {
      if (elf_.sections[index].name.starts_with(".nv.constant")) banks[bank_of(elf_.sections[index])] = index;
    }
    for (const auto& [bank, index] : banks) hash_.add(fmt::format("{} {}", bank, meet(index)));
  }

  Hash finish() {
    std::size_t done = 0;
    while (done < met_.size()) add(elf_.sections[met_[done++]]);
    return hash_;
  }

 private:
  void add(const ElfSection& section) {
    hash_.add(section.bytes);
    for (const InfoRecord& record : info_records_of(elf_, section)) {
      if (affects_the_run(record.key)) hash_.add(std::to_string(static_cast<int>(record.key))).add(record.value);
    }
    meet_constant_banks(section.attached);
    for (const ElfRelocation& relocation : section.relocations) {
      hash_.add(fmt::format("{} {} {}", relocation.offset, relocation.type, relocation.addend));
      add(elf_.symbols[relocation.symbol]);
    }
  }

  // What the driver supplies, such as vprintf, is known only by its name.
  void add(const ElfSymbol& target) {
    if (target.section == 0) {
      hash_.add(target.name);
    } else {
      const Elf64_Sym& entry = target.entry;
      hash_.add(fmt::format("{} {} {} {}", meet(target.section), entry.st_value, entry.st_size, entry.st_other));
    }
  }

  const Elf& elf_;
  Hash hash_;
  std::vector<std::size_t> met_;
  std::map<std::size_t, std::size_t> ordinals_;
};

}  // namespace

Hash hash_code(const Elf& elf, std::size_t code) {
  Walk walk(elf);
  walk.meet(code);
  // Code reads the module's banks with no relocation to show it, so they all count. One holds the __constant__
  // variables, and another the address of every __device__ variable and string.
  std::vector<std::size_t> of_the_module;
  for (std::size_t index = 0; index < elf.sections.size(); ++index) {
    if (elf.sections[index].header.sh_info == 0) of_the_module.push_back(index);
  }
  walk.meet_constant_banks(of_the_module);
  return walk.finish();
}

}  // namespace lt
