#include "drivers/system/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "drivers/system/error.hpp"

namespace lt {
namespace {

// At the end of the file.
bool write_all(const Descriptor& file, std::string_view bytes) {
  if (exceeds_file_size_limit(static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END)) + bytes.size())) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string write_error_text() { return errno == EFBIG ? "it is larger than `ulimit -f` allows" : system_error_text(); }

[[noreturn]] void cannot_write(const Path& path, const std::string& reason) {
  fail(Cause::failed, "cannot write {}: {}", path.string(), reason);
}

// Unlike weakly_canonical, it follows a link to a file that is not there yet.
Path behind_links(const Path& path) {
  constexpr int most_links = 40;  // as in Linux
  Path target = path;
  std::error_code ignored;
  for (int links = 0; std::filesystem::is_symlink(target, ignored); ++links) {
    if (links == most_links) cannot_write(path, std::generic_category().message(ELOOP));
    target = target.parent_path() / std::filesystem::read_symlink(target, ignored);
  }
  return target;
}

// Renaming onto /dev/null would replace the device.
bool is_special(const Path& target) {
  std::error_code ignored;
  return exists(target, ignored) && !is_regular_file(target, ignored);
}
constexpr const char* not_regular = "it is not a regular file";

constexpr std::string_view aside_suffix = ".partial";

// Process numbers would repeat among the containers and machines that share a folder.
std::string name_beside(const Path& target) {
  return fmt::format("{}.{:08x}{}", target.string(), std::random_device()(), aside_suffix);
}

// Some network file systems have no locks. Writing without one is better than losing a run's result.
void wait_for_lock(const Descriptor& file) {
  while (flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
}

}  // namespace

std::string system_error_text() { return std::generic_category().message(errno); }

bool exceeds_file_size_limit(std::size_t bytes) {
  rlimit most{};
  return getrlimit(RLIMIT_FSIZE, &most) == 0 && bytes > most.rlim_cur;
}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

MappedFile::MappedFile(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) {
    fail(Cause::bad_input, "cannot read {}: {}", path.string(), system_error_text());
  }
  if (!S_ISREG(status.st_mode)) fail(Cause::bad_input, "cannot read {}: it is not a regular file", path.string());
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address_ == MAP_FAILED) fail(Cause::bad_input, "cannot read {}: {}", path.string(), system_error_text());
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) munmap(address_, size_);
}

std::string read_file(const Path& path) { return std::string(MappedFile(path).bytes()); }

std::string_view read_text(std::string_view bytes, const std::string& file) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with('\xff') || bytes.starts_with('\xfe')) refuse({file}, "this is UTF-16; save it as UTF-8");
  return bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

void replace_file(const Path& path, std::string_view bytes, bool durable) {
  const Path target = behind_links(path);  // renaming onto a link would replace the link
  if (is_special(target)) cannot_write(path, not_regular);
  const std::string aside = name_beside(target);
  const Descriptor file(open(aside.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0 || !write_all(file, bytes) || (durable && fsync(file.get()) != 0) ||
      rename(aside.c_str(), target.c_str()) != 0) {
    const std::string reason = write_error_text();
    unlink(aside.c_str());
    cannot_write(path, reason);
  }
}

void remove_leftovers_of(const Path& path) {
  const Path target = std::filesystem::absolute(behind_links(path));
  const std::size_t length = name_beside(target).size();
  std::error_code ignored;
  for (const Path& other : std::filesystem::directory_iterator(target.parent_path(), ignored)) {
    const std::string& name = other.native();
    if (name.size() == length && name.starts_with(target.native() + ".") && name.ends_with(aside_suffix))
      unlink(name.c_str());
  }
}

std::optional<std::string> write_error(const Path& path, std::size_t bytes) {
  if (is_special(behind_links(path))) return not_regular;
  const std::string aside = name_beside(behind_links(path));
  const Descriptor file(open(aside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) return system_error_text();
  unlink(aside.c_str());
  return write_all(file, std::string(bytes, '.')) ? std::nullopt : std::optional(write_error_text());
}

LineAppender::LineAppender(const Path& path)
    : path_(path), file_(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (file_.get() < 0) cannot_write(path_, system_error_text());
}

void LineAppender::append(std::string_view line) {
  wait_for_lock(file_);  // O_APPEND alone is not atomic over NFS
  // A writer that was killed, or ran out of room, may have left half a line, which must not swallow this one.
  char last = '\n';
  const off_t size = lseek(file_.get(), 0, SEEK_END);
  const bool is_torn = size > 0 && pread(file_.get(), &last, 1, size - 1) == 1 && last != '\n';
  const std::string reason =
      write_all(file_, fmt::format("{}{}\n", is_torn ? "\n" : "", line)) ? "" : write_error_text();
  flock(file_.get(), LOCK_UN);
  if (!reason.empty()) cannot_write(path_, reason);
}

Descriptor lock_file(const Path& path) {
  // NFS locks only what is open for writing.
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0) cannot_write(path, system_error_text());
  wait_for_lock(file);
  return file;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "launchtune-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) cannot_write(pattern, system_error_text());
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace lt
