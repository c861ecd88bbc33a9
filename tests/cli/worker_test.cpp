#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "harness/base/text.hpp"
#include "harness/worker/job_json.hpp"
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

TEST_F(Workers, AKilledWorkerCostsNoCandidate) {
  ASSERT_EQ(verdict(scale_kernel), Verdict::correct);
  const std::vector<int> workers = child_processes();
  ASSERT_EQ(workers.size(), 1);
  kill(workers[0], SIGKILL);
  EXPECT_EQ(verdict(scale_kernel), Verdict::correct);
}

TEST_F(Workers, AFileThatKillsTwoIsUnsupported) {
  // This worker answers the setup, and dies when it reads the file.
  const Path program = scratch_.folder() / "worker";
  Json blank = reply_to_json({});
  blank["spent"] = false;
  std::string frame;
  Json::to_cbor(blank, frame);
  const auto size = static_cast<std::uint32_t>(frame.size());
  write_file(program.string() + ".frame", std::string(reinterpret_cast<const char*>(&size), sizeof size) + frame);
  write_file(program, "#!/bin/sh\necho >>\"$0.starts\"; cat \"$0.frame\" >&3; grep -qa deadly <&3; kill -9 $$\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);

  WorkerPool pool(request_, load_task(request_), {}, {.program = program});
  const Evaluation evaluation = pool.evaluate({"deadly\n"}, {}).value();
  EXPECT_EQ(evaluation.verdict(), Verdict::unsupported);
  EXPECT_THAT(evaluation.finding.value().message, testing::HasSubstr("died: Killed"));
  EXPECT_EQ(read_file(program.string() + ".starts"), "\n\n");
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
