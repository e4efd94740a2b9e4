#include "drivers/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "drivers/error.hpp"

namespace lt {
namespace {

// Tuners' results unpack to 5 to 30 times their size, and a bomb to 200 to 1,000 times.
constexpr std::size_t most_ratio = 100;
// How far any stretch of a file may run ahead of that ratio.
constexpr std::size_t grace_bytes = std::size_t{16} << 20;

// Gives `take` each unpacked piece, and the number of bytes that it came from.
void inflate_pieces(std::string_view bytes, const std::string& file, const auto& take) {
  constexpr int gzip_header = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + gzip_header) != Z_OK) fail(Cause::failed, "zlib cannot start");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);

  std::string chunk(std::size_t{1} << 16, '\0');
  while (true) {
    const std::size_t offered = std::min(bytes.size(), chunk.size());
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    take(std::string_view(chunk).substr(0, chunk.size() - stream.avail_out), offered - stream.avail_in);

    // `cat a.gz b.gz` and parallel compressors write several streams in a row.
    if (status == Z_STREAM_END && is_gzip(bytes)) {
      inflateReset(&stream);
    } else if (status == Z_STREAM_END || status == Z_BUF_ERROR) {
      return;
    } else if (status != Z_OK) {
      refuse({file}, "this gzip file is damaged: {}", stream.msg != nullptr ? stream.msg : zError(status));
    }
  }
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gunzip(std::string_view bytes, const std::string& file, std::size_t most_bytes) {
  constexpr std::string_view advice = "if you trust it, gunzip it first";
  std::size_t size = 0;
  std::size_t credit = grace_bytes;
  inflate_pieces(bytes, file, [&](std::string_view piece, std::size_t packed_bytes) {
    size += piece.size();
    credit += most_ratio * packed_bytes;
    if (size > most_bytes) refuse({file}, "this unpacks to more than {} MiB; {}", most_bytes >> 20, advice);
    if (piece.size() > credit) refuse({file}, "this unpacks to more than {} times its size; {}", most_ratio, advice);
    credit = std::min(credit - piece.size(), grace_bytes);
  });

  std::string text;
  text.reserve(size);
  inflate_pieces(bytes, file, [&](std::string_view piece, std::size_t /*packed_bytes*/) { text += piece; });
  return text;
}

}  // namespace lt
