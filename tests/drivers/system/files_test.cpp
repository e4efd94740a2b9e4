#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "drivers/system/files.hpp"
#include "drivers/system/process.hpp"
#include "drivers/system/resource_limits.hpp"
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

TEST(Files, EndsAHalfLineThatAnotherWriterLeftMeanwhile) {
  const Scratch scratch;
  LineAppender log(scratch / "log");
  log.append("first");
  std::ofstream(scratch / "log", std::ios::app) << "ha";
  log.append("next");
  EXPECT_EQ(read_file(scratch / "log"), "first\nha\nnext\n");
}

TEST(Files, RemovesOnlyItsOwnLeftovers) {
  const Scratch scratch;
  const Path leftover = scratch.write("file.0123abcd.partial", "");
  for (const char* name : {"file", "file.old.partial", "filo.0123abcd.partial"}) scratch.write(name, "");
  remove_leftovers_of(scratch / "file");
  EXPECT_FALSE(std::filesystem::exists(leftover));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 3);
}

TEST(Capacity, IsTheLeastThatAnyControlGroupAboveThisProcessAllows) {
  const Scratch root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(usable_memory_bytes(root.path()), 8000 * 1024);
  EXPECT_EQ(usable_cores(root.path()), std::stoi(run_program({"env", "-i", "nproc"}).out));

  root.write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "4096\n");
  EXPECT_EQ(usable_memory_bytes(root.path()), 4096);
  EXPECT_EQ(usable_cores(root.path()), 1);

  root.write("proc/self/cgroup", "4:memory:/hidden\n3:cpu,cpuacct:/\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(usable_memory_bytes(root.path()), 8192);
  EXPECT_EQ(usable_cores(root.path()), 1);
}

TEST(Files, HoldsAFilesLockWhileItsDescriptorLives) {
  const Scratch scratch;
  const Descriptor rival(open(scratch.write("file", "").c_str(), O_RDONLY));
  {
    const Descriptor lock = lock_file(scratch / "file");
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
