#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lt {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();
  int get() const { return number_; }

 private:
  int number_;
};

// A file's bytes, mapped and so of any size. A file that cannot be read is bad input.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();
  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

std::string read_file(const Path& path);

// The text in the bytes of `file`: UTF-8, without the byte order mark that editors on Windows write.
std::string_view read_text(std::string_view bytes, const std::string& file);

// Writing past `ulimit -f` would end the process with SIGXFSZ.
bool exceeds_file_size_limit(std::size_t bytes);

// Writes aside and renames, so that a reader sees the old file or the new one, never a part.
// `durable` waits for the disk, so that the same holds after a power cut.
void replace_file(const Path& path, std::string_view bytes, bool durable = true);
// Removes what writers that were killed left aside. No other may be at work.
void remove_leftovers_of(const Path& path);
// Why a file of that size could not be written there now, found by trying beside it.
std::optional<std::string> write_error(const Path& path, std::size_t bytes);

// A log that several processes may add to.
class LineAppender {
 public:
  explicit LineAppender(const Path& path);
  void append(std::string_view line);

 private:
  Path path_;
  Descriptor file_;
};

// Opens a file, made if need be, once nobody else holds its lock, and holds that while the descriptor lives.
Descriptor lock_file(const Path& path);

// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();
  const Path& path() const { return path_; }

 private:
  Path path_;
};

// The system's words for `errno`.
std::string system_error_text();

}  // namespace lt
