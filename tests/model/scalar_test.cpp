#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "tests/support/errors.hpp"
#include "tuner/model/spec/scalar.hpp"

namespace lt {
namespace {

using ::testing::HasSubstr;
using enum Scalar;

std::uint64_t bits_of(const Value& value, Scalar scalar) {
  const std::string bytes = encode_scalar(value, scalar, {}, "it");
  EXPECT_EQ(bytes.size(), bytes_of(scalar));
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

std::string refusal(const Value& value, Scalar scalar) {
  return testing::error_of([&] { encode_scalar(value, scalar, {"a.toml", 2, 8}, "argument 3 'a'"); });
}

TEST(NumberType, TakesTheNamesOfCppCudaAndNumPy) {
  for (const auto& [name, ours] :
       std::initializer_list<std::pair<const char*, const char*>>{{"bool", "bool"},
                                                                  {"char", "int8"},
                                                                  {"signed char", "int8"},
                                                                  {"unsigned char", "uint8"},
                                                                  {"unsigned", "uint32"},
                                                                  {"unsigned long long", "uint64"},
                                                                  {" long  unsigned int", "uint64"},
                                                                  {"short const", "int16"},
                                                                  {"size_t", "uint64"},
                                                                  {"std::uint8_t", "uint8"},
                                                                  {"half", "float16"},
                                                                  {"__half", "float16"},
                                                                  {"__half2", "float16x2"},
                                                                  {"__nv_bfloat16", "bfloat16"},
                                                                  {"__nv_bfloat162", "bfloat16x2"},
                                                                  {"int4", "int32x4"},
                                                                  {"int8", "int8"},
                                                                  {"uchar4", "uint8x4"},
                                                                  {"longlong2", "int64x2"},
                                                                  {"float1", "float32"},
                                                                  {"ulong4_16a", "uint64x4"},
                                                                  {"double4_32a", "float64x4"},
                                                                  {"dim3", "uint32x3"},
                                                                  {"float32x4", "float32x4"},
                                                                  {"cuFloatComplex", "float32x2"},
                                                                  {"cuda::std::__4::complex<double>", "float64x2"},
                                                                  {"complex64", "float32x2"}}) {
    const std::optional<NumberType> type = parse_number_type(name);
    EXPECT_EQ(type ? to_string(*type) : "unknown", ours) << name;
  }
}

TEST(NumberType, KnowsNoOtherNames) {
  for (const char* name :
       {"", "float*", "long double", "unsigned float", "float5", "float32x0", "float4_16a", "Particle"}) {
    EXPECT_FALSE(parse_number_type(name)) << name;
  }
}

TEST(Scalar, EncodesIntegersUpToTheirLimits) {
  EXPECT_EQ(bits_of({-128}, int8), 0x80);
  EXPECT_EQ(bits_of({65535}, uint16), 0xffff);
  EXPECT_EQ(bits_of({-4.0}, int32), 0xfffffffc);
  EXPECT_EQ(bits_of({INT64_MAX}, int64), INT64_MAX);
  EXPECT_EQ(bits_of({1e19}, uint64), 10'000'000'000'000'000'000U);
  EXPECT_EQ(bits_of({true}, boolean), 1);
  EXPECT_EQ(bits_of({0}, boolean), 0);
}

TEST(Scalar, RefusesWhatDoesNotFit) {
  EXPECT_EQ(refusal({128}, int8), "a.toml:2:8: argument 3 'a' is 128, but int8 holds -128 to 127");
  EXPECT_THAT(refusal({-1}, uint64), HasSubstr("holds 0 to 18446744073709551615"));
  EXPECT_THAT(refusal({0x1p63}, int64), HasSubstr("holds"));
  EXPECT_THAT(refusal({HUGE_VAL}, int32), HasSubstr("holds"));
  EXPECT_THAT(refusal({2.5}, int32), HasSubstr("takes a whole number"));
  EXPECT_THAT(refusal({std::nan("")}, int32), HasSubstr("takes a whole number"));
  EXPECT_THAT(refusal({2}, boolean), HasSubstr("takes true, false, 0 or 1"));
  EXPECT_THAT(refusal({"1"}, float32), HasSubstr("takes a number"));
  EXPECT_THAT(refusal({List{}}, int32), HasSubstr("takes a number"));
  EXPECT_THAT(refusal({65520}, float16), HasSubstr("holds at most ±65504"));
  EXPECT_THAT(refusal({-1e39}, float32), HasSubstr("holds at most"));
}

TEST(Scalar, RoundsToTheNearestAndTiesToEven) {
  EXPECT_EQ(bits_of({2049}, float16), 0x6800);
  EXPECT_EQ(bits_of({2051}, float16), 0x6802);
  EXPECT_EQ(bits_of({65519.9}, float16), 0x7bff);
  EXPECT_EQ(bits_of({0x1p-25}, float16), 0);
  EXPECT_EQ(bits_of({0x1.1p-25}, float16), 1);
  EXPECT_EQ(bits_of({257}, bfloat16), 0x4380);
  EXPECT_EQ(bits_of({259}, bfloat16), 0x4382);
}

TEST(Scalar, RoundsOnce) {
  EXPECT_EQ(bits_of({2049 + 0x1p-30}, float16), 0x6801);
  EXPECT_EQ(bits_of({(1L << 60) + (1L << 36) + 1}, float32), 0x5d800001);
}

TEST(Scalar, KeepsInfinityNanAndTheSignOfZero) {
  EXPECT_EQ(bits_of({-HUGE_VAL}, float16), 0xfc00);
  EXPECT_EQ(bits_of({std::nan("")}, bfloat16), 0x7fc0);
  EXPECT_EQ(bits_of({-0.0}, float32), 0x80000000);
}

TEST(Scalar, EncodesFloatsAsTheHardwareDoes) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  for (int exponent = -1080; exponent < 1023; ++exponent) {
    const double number = std::ldexp(std::uniform_real_distribution(-2.0, 2.0)(random), exponent);
    ASSERT_EQ(bits_of({number}, float64), std::bit_cast<std::uint64_t>(number));
    if (exponent >= 127) continue;
    ASSERT_EQ(bits_of({number}, float32), std::bit_cast<std::uint32_t>(static_cast<float>(number)));
  }
}

TEST(Scalar, PrintsTheLowBytesWithTheFewestDigits) {
  EXPECT_EQ(scalar_text(0xabff, int8), "-1");
  EXPECT_EQ(scalar_text(UINT64_MAX, uint32), "4294967295");
  EXPECT_EQ(scalar_text(1, boolean), "true");
  EXPECT_EQ(scalar_text(2, boolean), "2");
  EXPECT_EQ(scalar_text(0x2e66, float16), "0.1");
  EXPECT_EQ(scalar_text(0x2400, float16), "0.01563");
  EXPECT_EQ(scalar_text(0xfc00, float16), "-inf");
  EXPECT_EQ(scalar_text(0x7fc0, bfloat16), "nan");
  EXPECT_EQ(scalar_text(0x3f800001, float32), "1.0000001");
  EXPECT_EQ(scalar_text(std::bit_cast<std::uint64_t>(0.1), float64), "0.1");
}

TEST(Scalar, KnowsBothKindsOfFp8) {
  EXPECT_EQ(parse_number_type("__nv_fp8x2_e5m2"), (NumberType{float8_e5m2, 2}));
  EXPECT_EQ(bits_of({448.0}, float8_e4m3), 0x7e);
  EXPECT_EQ(bits_of({464.0}, float8_e4m3), 0x7e);
  EXPECT_EQ(bits_of({-0x1p-9}, float8_e4m3), 0x81);
  EXPECT_EQ(bits_of({57344.0}, float8_e5m2), 0x7b);
  EXPECT_EQ(bits_of({HUGE_VAL}, float8_e5m2), 0x7c);
  EXPECT_EQ(scalar_text(0x7f, float8_e4m3), "nan");
  for (const double number : {465.0, 511.0, 1e9, HUGE_VAL})
    EXPECT_THAT(refusal({number}, float8_e4m3), HasSubstr("holds at most ±448"));
  for (std::uint64_t bits = 0; bits < 0x7f; ++bits)
    ASSERT_EQ(bits_of({std::stod(scalar_text(bits, float8_e4m3))}, float8_e4m3), bits);
}

TEST(Scalar, ReadsBackEveryHalfThatItPrints) {
  for (const Scalar scalar : {float16, bfloat16}) {
    for (std::uint64_t bits = 0; bits <= bits_of({HUGE_VAL}, scalar); ++bits) {
      ASSERT_EQ(bits_of({std::stod(scalar_text(bits, scalar))}, scalar), bits);
    }
  }
}

}  // namespace
}  // namespace lt
