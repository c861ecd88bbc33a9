#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <thread>

#include "harness/base/text.hpp"
#include "harness/worker/worker_pool.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::worker_test {
namespace {

const std::string endless =
    edited(scale_kernel, "  scale_kernel<<<", "  for (volatile int spin = 0; spin == 0;) {}\n  scale_kernel<<<");

class Workers : public testing::Test {
 protected:
  [[nodiscard]] Verdict verdict(const std::string& source) { return pool_.evaluate({source}, {}).value().verdict(); }

  ScratchTask scratch_;
  TaskRequest request_{scratch_.file()};
  WorkerPool pool_{request_, load_task(request_), {}, {.program = own_executable().parent_path() / "warpsmith"}};
};

std::vector<int> child_processes() {
  std::vector<int> children;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    std::error_code gone;
    if (std::filesystem::read_symlink(process.path() / "exe", gone).filename() != "warpsmith") continue;
    if (contains(read_file(process.path() / "status"), "PPid:\t" + std::to_string(getpid()) + "\n")) {
      children.push_back(std::stoi(process.path().filename()));
    }
  }
  return children;
}

TEST_F(Workers, ACrashCostsOneCandidate) {
  ASSERT_EQ(verdict(scale_kernel), Verdict::correct);
  const std::vector<int> workers = child_processes();
  ASSERT_EQ(workers.size(), 1);
  auto held = std::async([&] { return verdict(endless); });
  kill(workers[0], SIGKILL);
  EXPECT_EQ(held.get(), Verdict::unsupported);
  EXPECT_EQ(verdict(scale_kernel), Verdict::correct);
}

TEST_F(Workers, AHungLauncherCostsOneCandidate) {
  EXPECT_EQ(verdict(endless), Verdict::timeout);
  EXPECT_EQ(verdict(scale_kernel), Verdict::correct);
}

TEST_F(Workers, AStopRequestEndsTheWorker) {
  ASSERT_EQ(verdict(scale_kernel), Verdict::correct);
  const std::stop_source stop;
  auto held = std::async([&] { return pool_.evaluate({endless}, stop.get_token()); });
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  stop.request_stop();
  EXPECT_FALSE(held.get().has_value());
  EXPECT_EQ(verdict(scale_kernel), Verdict::correct);
}

}  // namespace
}  // namespace warpsmith::worker_test
