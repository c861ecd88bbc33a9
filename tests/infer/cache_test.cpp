#include <gmock/gmock.h>

#include "harness/worker/inference_worker.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::cache_test {
namespace {

TEST(InferenceCache, ADamagedOrUnwritableEntryChangesNothing) {
  const ScratchTask scratch;
  const auto definition = [&] {
    const Path program = own_executable().parent_path() / "warpsmith";
    return infer_in_worker({.file = scratch.folder() / "kernel.cu"}, {}, program).value().definition;
  };
  const std::string first = definition();
  const Path folder = cache_folder() / "inferences-1";
  const Path entry = std::filesystem::directory_iterator(folder)->path();
  const std::string sound = read_file(entry);
  // From 1 to 3 is one bit, and gives another task that is just as well-formed.
  for (const std::string& damaged :
       {edited(sound, "min = 1,", "min = 3,"), sound.substr(0, 9), std::string(sound.size(), '\0')}) {
    write_file(entry, damaged);
    EXPECT_EQ(definition(), first);
    EXPECT_EQ(read_file(entry), sound);
  }
  // A file in the folder's place stops even the superuser from writing there.
  std::filesystem::remove_all(folder);
  write_file(folder, "");
  EXPECT_EQ(definition(), first);
}

}  // namespace
}  // namespace warpsmith::cache_test
