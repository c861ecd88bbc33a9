#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/paths.hpp"
#include "tests/inputs/support.hpp"

namespace warpsmith::files_test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Files : public testing::Test {
 public:
  Files() { write_file(file, "old"); }

  TemporaryFolder folder;
  Path file = folder.path() / "file";
  Path other = folder.path() / "other";
};

std::string writing(const Path& path) {
  return refusal_of<EnvironmentError>([&] { write_file(path, "new"); });
}

TEST_F(Files, WhatIsNotAFileIsRefusedAndNotWaitedFor) {
  ASSERT_EQ(mkfifo(other.c_str(), 0600), 0);
  EXPECT_THAT(refusal_of([&] { return read_file(other); }), HasSubstr("a pipe that nothing writes to"));
  EXPECT_THAT(refusal_of([&] { return read_file(folder.path()); }), HasSubstr("it is a folder"));
  EXPECT_THAT(refusal_of([&] { return read_file("/dev/zero"); }), HasSubstr("limit of 16 MiB"));
  fs::resize_file(file, std::uintmax_t{1} << 31);
  EXPECT_THAT(refusal_of([&] { return read_file(file); }), HasSubstr("limit of 1024 MiB"));
}

TEST_F(Files, APipeWithAWriterIsRead) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Descriptor reading(ends[0]);
  ASSERT_EQ(write(Descriptor(ends[1]).number(), "text", 4), 4);
  EXPECT_EQ(read_file("/dev/fd/" + std::to_string(ends[0])), "text");
}

TEST_F(Files, WritingKeepsTheModeAndEveryLink) {
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink("file", other);
  EXPECT_EQ(writing(other), "accepted");
  EXPECT_TRUE(fs::is_symlink(other));
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  fs::create_hard_link(file, folder.path() / "twin");
  write_file(file, "newer");
  EXPECT_EQ(read_file(folder.path() / "twin"), "newer");
}

TEST_F(Files, WritingSparesAReadOnlyFileAndADanglingLink) {
  fs::permissions(file, fs::perms::owner_read);
  EXPECT_THAT(writing(file), HasSubstr("read-only"));
  EXPECT_EQ(read_file(file), "old");
  fs::create_symlink("absent", other);
  EXPECT_THAT(writing(other), HasSubstr("a link to a file that does not exist"));
  EXPECT_TRUE(fs::is_symlink(other));
}

TEST_F(Files, WritingToADescriptorGoesOnWhereItStands) {
  const Descriptor appending(open(file.c_str(), O_WRONLY | O_APPEND));
  // As /dev/stdout does.
  fs::create_symlink("/proc/self/fd/" + std::to_string(appending.number()), other);
  EXPECT_EQ(writing(other), "accepted");
  EXPECT_EQ(read_file(file), "oldnew");
}

TEST_F(Files, ATemporaryFolderIsOneThatNvccCanRunIn) {
  const Path usual = folder.path().parent_path();
  const auto root_for = [&](const char* name) {
    fs::create_directories(folder.path() / name);
    setenv("TMPDIR", (folder.path() / name).c_str(), 1);
    return TemporaryFolder().path().parent_path();
  };
  EXPECT_EQ(root_for("it's, é #1"), folder.path() / "it's, é #1");
  EXPECT_EQ(root_for("$(id)"), "/tmp");
  setenv("TMPDIR", other.c_str(), 1);
  EXPECT_THAT(refusal_of<EnvironmentError>([] { return TemporaryFolder().path(); }), HasSubstr("help: set TMPDIR"));
  setenv("TMPDIR", usual.c_str(), 1);
}

TEST_F(Files, APathMayBeSpelledAsOnWindows) {
  const Path meant = folder.path() / "src/référence.cu";
  write_file(meant, "");
  for (const char* name : {"SRC/RéFéRENCE.CU", "src\\référence.cu", "src\référence.cu", "src/r\xE9\x66\xE9rence.cu"})
    EXPECT_EQ(path_meant(folder.path(), name), meant) << name;
  EXPECT_EQ(path_meant(folder.path(), "absent"), folder.path() / "absent");
  write_file(folder.path() / "FILE", "");
  EXPECT_EQ(path_meant(folder.path(), "file"), file);
  EXPECT_THAT(refusal_of([&] { return path_meant(folder.path(), "File"); }), HasSubstr("could mean"));
}

}  // namespace
}  // namespace warpsmith::files_test
