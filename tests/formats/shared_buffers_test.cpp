#include <gmock/gmock.h>

#include "drivers/system/text.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"
#include "tuner/formats/spec_file.hpp"
#include "tuner/model/spec/buffer.hpp"
#include "tuner/model/spec/problem.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

const std::string head = "kernel = { source = 'k.cu', name = 'k' }\nsizes.n = 100\nlaunch.threads = ['n']\n";

Spec spec_of(const std::string& first, const std::string& second = "bytes = '00000000 00000000 00000000 00000000'") {
  return parse_spec(fmt::format("{}arguments = [{{ name = 'x', {} }}, {{ name = 'view', {} }}]\n"
                                "buffers = [{{ name = 'arena', type = 'int16', count = 'n' }}]",
                                head, first, second),
                    "k.toml");
}

// Of k(float* x, View view), where a View is 16 bytes.
Arguments bound(const Spec& spec) {
  const Type pointer{.name = "float*", .bytes = 8, .is_pointer = true, .element_bytes = 4, .number = NumberType{}};
  const Type view{.name = "View", .bytes = 16, .alignment = 8, .element_bytes = 16};
  return arguments_of({.spec = spec, .sizes = expand_sizes(spec, {}).front()}, {}, {}, {"k", {pointer, view}});
}

std::string pointers_of(const Arguments& arguments, std::size_t parameter) {
  return join(arguments.parameters.at(parameter).pointers, " ", [&](const Pointer& pointer) {
    return fmt::format("{}:{}+{}", pointer.offset, arguments.buffers.at(pointer.buffer).name, pointer.skip_bytes);
  });
}

TEST(SharedBuffers, AnArgumentPointsIntoABufferUpToItsEnd) {
  const Arguments arguments = bound(spec_of("into = 'arena', skip_bytes = '2 * n'"));
  EXPECT_EQ(pointers_of(arguments, 0), "0:arena+200");
  EXPECT_EQ(arguments.buffers.size(), 1);
}

TEST(SharedBuffers, RawBytesHoldPointersIntoArgumentsAndBuffers) {
  const Arguments arguments =
      bound(spec_of("count = 4",
                    "bytes = '0102030405060708 A0b0c0d0 000000ff', pointers = [{ at_byte = 0, into = 'arena' }, "
                    "{ at_byte = 8, into = 'x', skip_bytes = 12 }]"));
  EXPECT_EQ(pointers_of(arguments, 1), "0:arena+0 8:x+12");
  EXPECT_EQ(arguments.parameters[1].bytes, std::string("\1\2\3\4\5\6\7\x08\xa0\xb0\xc0\xd0\0\0\0\xff", 16));
}

TEST(SharedBuffers, RefusesWhatCannotBeMeant) {
  const std::string zeros = "bytes = '" + std::string(32, '0') + "'";
  const std::vector<std::array<std::string, 3>> cases{
      {"into = 'arina'", zeros, "there is no buffer 'arina' to point into; did you mean 'arena'?"},
      {"into = 'x'", zeros, "there is no buffer 'x'"},
      {"into = 'arena', skip_bytes = 201", zeros, "skip_bytes is 201, but 'arena' has 200 bytes"},
      {"into = 'arena', skip_bytes = -1", zeros, "skip_bytes is -1"},
      {"into = 'arena', skip_bytes = 'm'", zeros, "'m' is not defined"},
      {"into = 'arena', count = 4", zeros, "'count' does not go with 'into'"},
      {"count = 4, skip_bytes = 4", zeros, "into"},
      {"count = 4, pointers = []", zeros, "'pointers' is empty"},
      {"count = 4", "into = 'x'", "is a pointer here, but k takes View"},
      {"count = 4", "bytes = '0011'", "is 2 bytes here, but k takes View, which is 16"},
      {"count = 4", "bytes = '0x11'", "two hexadecimal digits"},
      {"count = 4", zeros + ", pointers = [{ at_byte = 9, into = 'x' }]", "no pointer fits at byte 9 of 16"},
      {"count = 4", zeros + ", pointers = [{ at_byte = -8, into = 'x' }]", "no pointer fits at byte -8"},
      {"count = 4", zeros + ", pointers = [{ at_byte = 0, into = 'x' }, { at_byte = 4, into = 'x' }]", "apart"}};
  for (const auto& texts : cases) {
    EXPECT_THAT(error_of([&] { bound(spec_of(texts[0], texts[1])); }), HasSubstr(texts[2]));
  }
}

TEST(SharedBuffers, TheFingerprintCoversBytesAndOffsets) {
  const auto print = [](const std::string& first) { return fingerprint(spec_of(first), "code"); };
  EXPECT_NE(print("into = 'arena'"), print("into = 'arena', skip_bytes = 4"));
  EXPECT_NE(print("bytes = '00'"), print("bytes = '01'"));
  EXPECT_EQ(print("bytes = '0a 0b'"), print("bytes = '0A0B'"));
}

TEST(SpecFile, AFolderStandsForTheSpecInIt) {
  const Scratch scratch;
  const Path file = scratch.write("spec.toml", head);
  EXPECT_EQ(load_spec(scratch.path()).path, file);
}

}  // namespace
}  // namespace lt::testing
