#include "drivers/files.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace lt::testing {
namespace {

using ::testing::HasSubstr;

TEST(Files, ReadsBackAnyBytesAndLeavesNothingAside) {
  const Scratch scratch;
  for (const std::string& bytes : {std::string("a\0b", 3), std::string()}) {
    replace_file(scratch / "file", bytes);
    EXPECT_EQ(read_file(scratch / "file"), bytes);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
}

TEST(Files, LeavesAReaderTheOldFileWhole) {
  const Scratch scratch;
  const MappedFile old(scratch.write("file", "old"));
  replace_file(scratch / "file", "new");
  EXPECT_EQ(old.bytes(), "old");
}

TEST(Files, WritesThroughALinkEvenToAFileThatIsNotThereYet) {
  const Scratch scratch;
  std::filesystem::create_symlink("target", scratch / "link");
  for (const char* text : {"first", "second"}) {
    replace_file(scratch / "link", text);
    EXPECT_TRUE(std::filesystem::is_symlink(scratch / "link"));
    EXPECT_EQ(read_file(scratch / "target"), text);
  }
}

TEST(Files, RefusesWhatIsMissingOrNoRegularFile) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  std::filesystem::create_symlink("loop", scratch / "loop");
  EXPECT_THAT(error_of([&] { read_file(scratch / "absent"); }), HasSubstr("absent: No such file"));
  EXPECT_THAT(error_of([&] { read_file(scratch / "pipe"); }), HasSubstr("not a regular file"));
  EXPECT_THAT(error_of([&] { replace_file(scratch / "pipe", ""); }), HasSubstr("not a regular file"));
  EXPECT_THAT(error_of([&] { replace_file(scratch / "absent/file", ""); }), HasSubstr("file: No such file"));
  EXPECT_THAT(error_of([&] { replace_file(scratch / "loop", ""); }), HasSubstr("symbolic links"));
}

TEST(Files, EndsAHalfLineBeforeAppending) {
  const Scratch scratch;
  LineAppender(scratch.write("log", "whole\nha")).append("next");
  LineAppender(scratch / "log").append("last");
  EXPECT_EQ(read_file(scratch / "log"), "whole\nha\nnext\nlast\n");
}

TEST(Files, HoldsAFoldersLockWhileItsDescriptorLives) {
  const Scratch scratch;
  const Descriptor rival(open(scratch.path().c_str(), O_RDONLY));
  {
    const Descriptor lock = lock_folder(scratch.path());
    EXPECT_NE(flock(rival.get(), LOCK_EX | LOCK_NB), 0);
  }
  EXPECT_EQ(flock(rival.get(), LOCK_EX | LOCK_NB), 0);
}

TEST(Files, RemovesATemporaryFolderWithAllThatItHolds) {
  Path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    replace_file(path / "file", "text");
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace lt::testing
