#include "drivers/system/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "drivers/system/error.hpp"

namespace lt {
namespace {

// Gives `take` each unpacked piece.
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
    take(std::string_view(chunk).substr(0, chunk.size() - stream.avail_out));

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
  std::size_t size = 0;
  inflate_pieces(bytes, file, [&](std::string_view piece) {
    size += piece.size();
    if (size > most_bytes)
      refuse({file}, "this unpacks to more than {} MiB; if you trust it, gunzip it first", most_bytes >> 20);
  });
  std::string text;
  text.reserve(size);
  inflate_pieces(bytes, file, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace lt
