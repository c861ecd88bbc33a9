#include <cstdlib>

#include "harness/base/folders.hpp"
#include "harness/base/notices.hpp"
#include "harness/compile/program_cache.hpp"
#include "tests/inputs/support.hpp"

namespace warpsmith::cache_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string content = repeated("a part ", 100'000);

class Cache : public testing::Test {
 public:
  Cache() {
    setenv("WARPSMITH_HOME", home.path().c_str(), 1);
    static_cast<void>(take_notices());
  }
  ~Cache() override { setenv("WARPSMITH_HOME", usual_home.c_str(), 1); }

  Path part() {
    return built_once("part", [this](const Path& scratch) {
      ++builds;
      write_file(scratch / "made", content);
      return scratch / "made";
    });
  }

  Path usual_home = cache_folder().parent_path();
  TemporaryFolder home;
  int builds = 0;
};

std::vector<std::function<void(const Path&)>> kinds_of_damage() {
  return {[](const Path& file) { fs::resize_file(file, fs::file_size(file) - 1); },
          [](const Path& file) { write_file(file, std::string(fs::file_size(file), 0)); },
          [](const Path& file) {
            std::string bytes = read_file(file);
            bytes[bytes.size() / 2] ^= 1;
            write_file(file, bytes);
          },
          [](const Path& file) {
            fs::remove(file);
            fs::create_directories(file / "inside");
          }};
}

TEST_F(Cache, ADamagedPartIsBuiltAgainWithANotice) {
  const Path file = part();
  EXPECT_EQ(part(), file);
  EXPECT_EQ(builds, 1);
  EXPECT_THAT(take_notices(), IsEmpty());
  for (const auto& damage : kinds_of_damage()) {
    for (const Path& victim : {file, Path(file.string() + ".hash")}) {
      damage(victim);
      EXPECT_TRUE(read_file(part()) == content);
      EXPECT_THAT(take_notices(), ElementsAre(HasSubstr("damaged entry")));
    }
  }
  fs::remove(file);
  EXPECT_TRUE(read_file(part()) == content);
  EXPECT_EQ(builds, 10);
}

TEST_F(Cache, ADamagedProgramIsNotFound) {
  for (const auto& damage : kinds_of_damage()) {
    cache_build("key", {.ptx = "code"});
    EXPECT_EQ(find_cached_build("key").value().ptx, "code");
    damage(cache_folder() / "programs-1/key");
    EXPECT_FALSE(find_cached_build("key").has_value());
    EXPECT_THAT(take_notices(), ElementsAre(HasSubstr("damaged entry")));
  }
  cache_build("key", {});
  fs::rename(cache_folder() / "programs-1/key", cache_folder() / "programs-1/other");
  EXPECT_FALSE(find_cached_build("other").has_value());
}

TEST_F(Cache, OneThatCannotBeWrittenIsPassedOver) {
  // A file in its place stops root too.
  write_file(cache_folder(), "");
  cache_build("key", {});
  EXPECT_FALSE(find_cached_build("key").has_value());
  EXPECT_TRUE(read_file(part()) == content);
  EXPECT_TRUE(read_file(part()) == content);
  EXPECT_EQ(builds, 1);
  EXPECT_THAT(take_notices(), ElementsAre(HasSubstr("read-only or full")));
}

}  // namespace
}  // namespace warpsmith::cache_test
