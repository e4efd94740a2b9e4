#include <gmock/gmock.h>

#include "tests/support/errors.hpp"
#include "tuner/formats/npy.hpp"

namespace lt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string file_with_header(const std::string& header, std::size_t data_bytes, char version = 1) {
  std::string bytes = "\x93NUMPY";
  bytes += {version, 0, static_cast<char>(header.size()), 0};
  return bytes + std::string(version == 1 ? 0 : 2, '\0') + header + std::string(data_bytes, 'x');
}

std::string file_of(std::string_view type, std::string_view shape, std::size_t data_bytes, bool fortran = false) {
  return file_with_header(
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, fortran ? "True" : "False", shape),
      data_bytes);
}

std::string npy_refusal(std::string_view bytes) {
  return testing::error_of([&] { parse_npy(bytes, "x.npy"); });
}

TEST(Npy, WritesTheBytesThatNumPyWrites) {
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (5,), }" + std::string(60, ' ') + "\n";
  EXPECT_EQ(to_npy({Scalar::float32, {5}, std::string(20, 'x')}), file_with_header(header, 20));
}

TEST(Npy, ReadsBackEveryTypeThatItWrites) {
  for (int i = 0; i <= static_cast<int>(Scalar::float64); ++i) {
    const auto scalar = static_cast<Scalar>(i);
    const std::string data(6 * bytes_of(scalar), static_cast<char>(i));
    const std::string bytes = to_npy({scalar, {2, 3}, data});
    const NpyArray array = parse_npy(bytes, "x.npy");
    EXPECT_EQ(array.scalar, scalar);
    EXPECT_THAT(array.shape, ElementsAre(2, 3));
    EXPECT_EQ(array.data, data);
  }
}

TEST(Npy, ReadsEachVersionAndOtherWritersHeaders) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string bytes = file_with_header(R"({"shape":(2L,3L),"fortran_order":False,"descr":"<u2"})", 12, version);
    EXPECT_EQ(parse_npy(bytes, "x.npy").count(), 6);
  }
}

TEST(Npy, ReadsASingleNumberAndAnEmptyArray) {
  EXPECT_EQ(parse_npy(file_of("'<f8'", "()", 8), "x.npy").count(), 1);
  EXPECT_EQ(parse_npy(file_of("'<f8'", "(3, 0)", 0), "x.npy").count(), 0);
}

TEST(Npy, CountsComplexNumbersAsPairs) {
  const std::string bytes = file_of("'<c16'", "(3,)", 48, true);
  const NpyArray array = parse_npy(bytes, "x.npy");
  EXPECT_EQ(array.scalar, Scalar::float64);
  EXPECT_THAT(array.shape, ElementsAre(3, 2));
}

TEST(Npy, RefusesAnotherOrderOnlyWhereTheBytesWouldDiffer) {
  EXPECT_THAT(npy_refusal(file_of("'<f4'", "(2, 3)", 24, true)),
              HasSubstr("Fortran order; save numpy.ascontiguousarray"));
  EXPECT_EQ(parse_npy(file_of("'<f4'", "(1, 6)", 24, true), "x.npy").count(), 6);
  EXPECT_EQ(npy_refusal(file_of("'>f4'", "(1,)", 4)), "x.npy: is big-endian; save array.astype('<f4') instead");
  EXPECT_EQ(parse_npy(file_of("'>i1'", "(1,)", 1), "x.npy").scalar, Scalar::int8);
}

TEST(Npy, RefusesTypesThatAreNotNumbers) {
  EXPECT_THAT(npy_refusal(file_of("[('a', '<f4')]", "(1,)", 4)), HasSubstr("structured"));
  EXPECT_THAT(npy_refusal(file_of("'|O'", "(1,)", 99)), HasSubstr("Python objects"));
  EXPECT_THAT(npy_refusal(file_of("'<U1'", "(1,)", 4)), HasSubstr(R"(holds the type "<U1")"));
  EXPECT_THAT(npy_refusal(file_of("''", "(1,)", 4)), HasSubstr("holds the type"));
}

TEST(Npy, RefusesDataOfAnotherSizeThanItsShape) {
  EXPECT_THAT(npy_refusal(file_of("'<f4'", "(2, 3)", 23)),
              HasSubstr("has 23 bytes of data, but float32 (2, 3) takes 24 bytes; it is cut short"));
  EXPECT_THAT(npy_refusal(file_of("'<f4'", "(2, 3)", 25)), HasSubstr("only one array"));
  EXPECT_THAT(testing::error_of([] { to_npy({Scalar::int8, {3}, "ab"}); }), HasSubstr("has 2 bytes of data"));
}

TEST(Npy, RefusesAShapeThatOverflows) {
  for (const char* shape : {"(4294967296, 4294967296)", "(4294967296, 4294967296, 0)", "(99999999999999999999,)"}) {
    EXPECT_THAT(npy_refusal(file_of("'|u1'", shape, 0)), HasSubstr("too large")) << shape;
  }
}

TEST(Npy, SaysWhatOtherFilesAre) {
  EXPECT_THAT(npy_refusal("PK\3\4"), HasSubstr(".npz archive"));
  EXPECT_THAT(npy_refusal("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("git lfs pull"));
  EXPECT_THAT(npy_refusal("1, 2, 3\n"), HasSubstr("not a .npy file"));
  EXPECT_THAT(npy_refusal(file_with_header("{}", 0, 4)), HasSubstr("version 4.0"));
}

TEST(Npy, RefusesADamagedHeader) {
  for (const std::string& bytes :
       {file_of("'<f4'", "(-1,)", 4), file_of("'<f4'", "(1 1)", 4), file_of("'<f4", "(1,)", 4),
        file_with_header("{'descr': '<f4'}", 4), file_with_header("", 0)}) {
    EXPECT_THAT(npy_refusal(bytes), HasSubstr("header is damaged"));
  }
}

TEST(Npy, RefusesAFileCutAnywhere) {
  const std::string bytes = to_npy({Scalar::int16, {2}, "abcd"});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(npy_refusal(bytes.substr(0, size)), StartsWith("x.npy: ")) << size;
  }
}

}  // namespace
}  // namespace lt
