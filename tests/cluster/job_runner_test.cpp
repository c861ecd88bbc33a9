#include "src/cluster/job_runner.hpp"

#include <nlohmann/json.hpp>

#include "harness/worker/job_json.hpp"
#include "tests/cluster/fixture.hpp"

namespace warpsmith::cluster::job_runner_test {
namespace {

using testing::HasSubstr;

/// Answers with what it was allowed.
struct Witness : Evaluator {
  std::optional<Evaluation> evaluate(const Job& job, std::stop_token /*stop*/) override {
    return Evaluation{.printed = fmt::format("rivals {}, python {}", job.rivals, job.python_rivals)};
  }
  [[nodiscard]] int slots() const override { return 1; }
};

TEST_F(Cluster, AWorkerRunsNoCodeWithoutASandboxUnlessItsOwnerAllows) {
  start_server();
  const auto answer = [&](const std::string& message, Permissions permissions) {
    JobRunner runner(
        client().connection(), [](const UnpackedTask&) { return std::make_unique<Witness>(); }, permissions);
    return json_text(decode(runner.answer(message, {}).value().bytes));
  };
  const auto job = [&] {
    const TaskRequest request{.file = task_.file(), .run_python = true};
    const Json sent{{"task_id", "1"},
                    {"task", {{"bytes", PackedTask(request, load_task(request), {}, {}).take_bytes()}}},
                    {"headers", FileTree().to_json()},
                    {"job", job_to_json({.rivals = true, .python_rivals = true})}};
    return encode({{"bytes", encode(sent)}});
  };
  EXPECT_THAT(answer(job(), {}), HasSubstr("rivals false, python false"));
  write_file(task_.folder() / "reference.py", "import torch\n");
  write_file(task_.file(), edited(scale_definition, "reference.cu", "reference.py"));
  EXPECT_THAT(failure_of([&] { answer(job(), {}); }), HasSubstr("start the worker with --run-python"));
  EXPECT_THAT(answer(job(), {true, true}), HasSubstr("rivals true, python true"));
  EXPECT_THAT(answer("not a job", {}), HasSubstr("cannot read the job"));
}

}  // namespace
}  // namespace warpsmith::cluster::job_runner_test
