#include "drivers/cuda/fatbin.hpp"

#include <lz4.h>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/process.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> ptx_texts_at(const void* image) {
  std::vector<std::string> texts;
  for (const std::string_view entry : ptx_entries_at(image)) texts.push_back(ptx_text_of(entry));
  return texts;
}

std::string fatbin_with(const Command& options) {
  const Scratch scratch;
  Command command{*find_toolkit_program("nvcc"), "-fatbin", "-o", scratch / "k.fatbin",
                  scratch.write("k.cu", "__global__ void tenfold(float* y) { *y *= 10; }")};
  command.insert(command.end(), options.begin(), options.end());
  EXPECT_EQ(run_program(command).exit_status, 0);
  return read_file(scratch / "k.fatbin");
}

TEST(Fatbin, GivesThePtxThatNvccPutIn) {
  if (!find_toolkit_program("nvcc")) GTEST_SKIP() << "nvcc is not installed";
  const auto is_for = [](const std::string& target) {
    return AllOf(HasSubstr(".entry _Z7tenfoldPf("), HasSubstr(target));
  };
  EXPECT_THAT(ptx_texts_at(fatbin_with({"-arch=sm_90"}).data()), ElementsAre(is_for("sm_90")));
  EXPECT_THAT(ptx_texts_at(fatbin_with({"-arch=sm_80", "--no-compress"}).data()), ElementsAre(is_for("sm_80")));
  EXPECT_THAT(ptx_texts_at(fatbin_with({"-gencode=arch=compute_90,code=sm_90"}).data()), ElementsAre());
}

TEST(Fatbin, ReadsTheLz4OfCuda12AndRefusesItCutShort) {
  const std::string text = ".visible .entry k() { ret; }" + std::string(500, ' ');
  std::string packed(1024, '\0');
  packed.resize(
      static_cast<std::size_t>(LZ4_compress_default(text.data(), packed.data(), static_cast<int>(text.size()), 1024)));
  const FatbinEntry header{.kind = 1,
                           .header_bytes = sizeof header,
                           .padded_bytes = packed.size(),
                           .compressed_bytes = static_cast<std::uint32_t>(packed.size()),
                           .flags = 0x2011,
                           .uncompressed_bytes = text.size()};
  const std::string entry = std::string(reinterpret_cast<const char*>(&header), sizeof header) + packed;
  EXPECT_EQ(ptx_text_of(entry), text);
  EXPECT_THROW(ptx_text_of(entry.substr(0, entry.size() - 1)), Error);
}

TEST(Fatbin, TakesPlainPtxAsItIsAndFindsNoneInACubin) {
  EXPECT_THAT(ptx_texts_at(".entry k() {}"), ElementsAre(".entry k() {}"));
  EXPECT_THAT(ptx_texts_at("\177ELF\2\1\1"), ElementsAre());
}

}  // namespace
}  // namespace lt::testing
