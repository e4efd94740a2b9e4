// libFuzzer's way into the target that $FUZZ_TARGET names; without one it lists them. It runs in the checkout.

#include <cstdlib>

#include "drivers/system/error.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

void (*read_input)(std::string_view) = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* wanted = std::getenv("FUZZ_TARGET");
  for (const lt::testing::FuzzTarget& target : lt::testing::fuzz_targets(".")) {
    if (wanted == nullptr) {
      fmt::print("{}\n", target.name);
    } else if (target.name == wanted) {
      read_input = target.read;
      for (std::size_t i = 0; i < target.seeds.size(); ++i)
        lt::replace_file(fmt::format("build/fuzz/corpus/{}/seed_{}", wanted, i), target.seeds[i], /*durable=*/false);
      return 0;
    }
  }
  if (wanted != nullptr) fmt::print(stderr, "no target is called '{}'\n", wanted);
  std::exit(wanted == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    read_input({bytes, size});
  } catch (const lt::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
