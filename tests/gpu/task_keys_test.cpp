#include "harness/verify/workspace.hpp"
#include "tests/gpu/judging.hpp"
#include "tests/support/packed_task.hpp"

namespace warpsmith::task_keys_test {
namespace {

using TaskKeys = FakeGpu;

TEST_F(TaskKeys, TheCardDrawsEveryStructureAsTheHostDoes) {
  const ScratchTask scratch(R"toml(call = "f()"
[tensors]
start = { shape = [301], role = "inout" }
column = { shape = [70], role = "inout" }
sorted = { shape = [2, 20], role = "inout", structure = "sorted", strides = [1, 3] }
order = { shape = [2, 20], role = "inout", structure = "permutation", align = 4 }
wave = { shape = [9], formula = "sin(i) / 3", strides = [2] }
[matrices.a]
shape = [300, 40]
row_offsets = "start"
col_indices = "column"
)toml");
  const Task task = load_task(scratch.file());
  const std::unique_ptr<Processor> card = make_device_processor(gpu());
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Case test{{}, Values::normal, seed};
    Workspace tensors = Workspace::placed_for(task, test, gpu());
    tensors.draw_inputs(*card, test);
    std::vector<Bytes> expected = draw_inputs(task, test).tensors;
    expected.back().clear();
    ASSERT_EQ(tensors.outputs(), expected);
    tensors.require_unchanged(*card, test);
    gpu().fill({{tensors.buffers().back().address + (seed % 2) * sizeof(float), 1}, std::byte{1}});
    EXPECT_THAT([&] { tensors.require_unchanged(*card, test); },
                testing::ThrowsMessage<Rejection>(
                    testing::HasSubstr(seed % 2 == 0 ? "wave[0] was changed" : "padding 1 after wave[0]")));
  }
}

TEST_F(TaskKeys, EachSideIsTimedOnWhatItsOwnPrepareMade) {
  const PackedTask scratch(PackedTask::Fault::none, "32");
  const Task task = load_task(scratch.file());
  const std::string unreversed =
      edited(edited(task.baseline.text, "cols - 1 - threadIdx.x", "threadIdx.x"), "r.cols - 1 - col", "col");
  const Evaluation evaluation = Judge(task, first_card).evaluate({unreversed});
  ASSERT_EQ(outcome(evaluation), "correct");
  EXPECT_THAT(evaluation.checks, testing::Contains("timed_outputs"));
  EXPECT_EQ(basis_of(evaluation.workloads.at(0).prepare_time.value()), "measured");
  EXPECT_NEAR(evaluation.speedup.value().ratio, 1, 0.1);
}

}  // namespace
}  // namespace warpsmith::task_keys_test
