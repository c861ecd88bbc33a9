// Whole inferences, of the launchers in launchers.cu.

#include <gmock/gmock.h>

#include "agents/roles/task_draft.hpp"
#include "harness/base/text.hpp"
#include "harness/infer/inference.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::probing_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using Outcome = Inference::Outcome;

const Path source = WARPSMITH_SOURCE_DIR "/tests/infer/launchers.cu";

Inference inferred(const std::string& launcher, Outcome expected = Outcome::done,
                   const std::vector<std::string>& sizes = {}) {
  Inference inference = infer_task({.file = source, .launcher = launcher, .sizes = sizes});
  EXPECT_EQ(inference.outcome, expected) << inference.problem << inference.definition;
  const TemporaryFolder folder;
  write_file(folder.path() / "task.toml", task_file_text(inference, source, folder.path()));
  EXPECT_NO_THROW(static_cast<void>(load_task(folder.path() / "task.toml"))) << inference.definition;
  return inference;
}

template <class... Parts>
auto has(Parts... parts) {
  return AllOf(HasSubstr(parts)...);
}

TEST(Inference, TellsSizesFromSettingsAndAccumulatorsFromInputs) {
  const Inference found = inferred("axpy");
  EXPECT_THAT(found.definition,
              has("n = { min = 1, max = 67108864 }\n", "block_size = 256", "x = { shape = [\"n\"] }",
                  R"(y = { shape = ["n"], role = "inout" })", "a = { range = [-2.0, 2.0] }", "n = 16777216"));
  EXPECT_THAT(found.notes, Contains(HasSubstr("Default sizes: n=16777216")));
}

TEST(Inference, NarrowsSizesAndValuesAndSaysWhy) {
  const Inference found = inferred("roots");
  EXPECT_THAT(found.definition, has("multiple_of = 4", "range = [0.125, 2.0]"));
  EXPECT_THAT(found.notes,
              AllOf(Contains(has("multiples of 4", "touches element")), Contains(has("`x`", "not finite"))));
  EXPECT_THAT(task_file_text(found, source, source.parent_path()), Not(HasSubstr("is kept to multiples")))
      << "said twice";
  EXPECT_THAT(inferred("whole_blocks").definition, HasSubstr("multiple_of = 128"));
}

TEST(Inference, KeepsASizeThatIsAskedForThoughItFails) {
  EXPECT_THAT(inferred("roots", Outcome::done, {"n=1001"}).definition,
              AllOf(Not(HasSubstr("multiple_of")), has("n = 1001", "its max follows from --set")));
}

TEST(Inference, DoesNotBendATaskRoundABug) {
  for (const char* launcher : {"one_too_far", "always_too_far", "unguarded"}) {
    EXPECT_THAT(
        inferred(launcher, Outcome::broken).definition,
        AllOf(Not(HasSubstr("multiple_of")), has("x = { shape = [\"n\"] }", R"(y = { shape = ["n"], role = "out" })")));
  }
}

TEST(Inference, FindsHalosPitchesAndScratch) {
  EXPECT_THAT(inferred("convolve").definition,
              has("x = { shape = [\"n + 2 * radius\"] }", "w = { shape = [\"2 * radius + 1\"] }"));
  EXPECT_THAT(inferred("gemm").definition, has(R"(shape = ["m", "k"], strides = ["lda", 1])",
                                               R"(b = { shape = ["k", "n"] })", R"(lda = { min = "k")"));
  EXPECT_THAT(inferred("sum").definition,
              has(R"(shape = ["(n + 127) / 128"], role = "scratch")", R"(total = { shape = [1], role = "out")"));
}

TEST(Inference, FindsWhatIndicesPointInto) {
  EXPECT_THAT(inferred("embed").definition,
              has(R"(range = [0, "table_rows - 1"])", R"(["table_rows", "width"])", "width = { min = 1, max = 1024 }"));
  EXPECT_THAT(inferred("count").definition,
              has(R"(range = [0, "bins - 1"])", R"(shape = ["bins"], dtype = "u32", role = "inout")"));
  EXPECT_THAT(inferred("scatter").definition, HasSubstr("structure = \"permutation\""));
  EXPECT_THAT(inferred("racy_count").definition, Not(HasSubstr("permutation")));
  EXPECT_THAT(inferred("spmv").definition, has(R"(["rows + 1"], dtype = "i32", structure = "offsets", total = "nnz")",
                                               R"(values = { shape = ["nnz"] })"));
}

Inference guessed(const std::string& launcher) {
  return infer_task({.file = source.parent_path() / "guesses.cu", .launcher = launcher});
}

TEST(Guesses, ThatMayCauseARaceAreAskedFor) {
  const Inference pitched = guessed("rows");
  EXPECT_EQ(pitched.outcome, Outcome::incomplete);
  EXPECT_THAT(pitched.definition, HasSubstr("pitch = \"?\"  # FILL IN"));
  const Inference indexed = guessed("pairs");
  EXPECT_EQ(indexed.outcome, Outcome::incomplete) << indexed.definition;
  EXPECT_THAT(indexed.problem, HasSubstr("probes cannot tell"));
  EXPECT_EQ(guessed("racy_total").outcome, Outcome::done);
}

TEST(Guesses, GiveTensorCoresWholeTilesAndTheGpuEnoughBlocks) {
  EXPECT_THAT(guessed("tiles").definition, HasSubstr("multiple_of = 32"));
  EXPECT_THAT(guessed("tally").definition, HasSubstr("n = 8192  # a guess"));
}

TEST(Guesses, APitchInBytesFollowsItsRow) {
  const Inference found = guessed("pixels");
  EXPECT_EQ(found.outcome, Outcome::done) << found.problem;
  EXPECT_THAT(found.definition, HasSubstr(R"(pitch_bytes = "4 * width")"));
}

TEST(Guesses, ALaunchThatCoversOnlySomeShapesIsKeptToThem) {
  const Inference found = guessed("square");
  EXPECT_THAT(found.definition, HasSubstr(R"(rows = { min = "cols")"));
  EXPECT_THAT(found.notes, Contains(HasSubstr("the launch is too small")));
}

TEST(Guesses, ALaunchWithItsSidesSwappedIsKeptToSquares) {
  const Inference found = guessed("swapped");
  EXPECT_THAT(found.definition, has(R"(n = "m")", R"(x = { shape = ["m", "m"] })"));
  EXPECT_THAT(found.notes, Contains(HasSubstr("the launch is wrong")));
}

TEST(Guesses, RowsOfAGuessedShapeDoNotOverlap) {
  EXPECT_THAT(guessed("corner").definition, HasSubstr("cols = { min = 16,"));
}

TEST(Guesses, AKernelForWholeTilesGetsNoSmallerOnes) {
  EXPECT_THAT(guessed("flip").definition, testing::ContainsRegex("cols = . min = 64, [^}]*multiple_of = 64"));
}

TEST(Guesses, AnImageHasTheChannelsThatAreRead) {
  const TemporaryFolder folder;
  write_file(folder.path() / "blue.cu", R"(#include <torch/extension.h>
__global__ void k(const float* x, float* y) { y[blockIdx.x] = x[3 * blockIdx.x + 2]; }
void blue(torch::Tensor image, torch::Tensor y) {
  const int height = image.size(0), width = image.size(1);
  k<<<height * width, 1>>>(image.data_ptr<float>(), y.data_ptr<float>());
})");
  EXPECT_THAT(infer_task({.file = folder.path() / "blue.cu"}).definition, HasSubstr(R"(["height", "width", 3])"));
}

TEST(Guesses, AnOutputThatFlagsMayLeaveAloneIsAnInputToo) {
  EXPECT_THAT(guessed("any_set").definition, HasSubstr(R"(found = { shape = [1], dtype = "bool", role = "inout")"));
}

TEST(Headers, AreTakenFromTheFolderThatTheBuildNamesOrTheLikestSibling) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "sort-tests/main.cu";
  write_file(folder.path() / ".git/HEAD", "");
  write_file(file, "#include \"kernels.h\"\n");
  for (const char* sibling : {"add-cuda", "scan-cuda", "sort-cuda"})
    write_file(folder.path() / sibling / "kernels.h", "");
  EXPECT_THAT(infer_task({.file = file}).notes, Contains("kernels.h is taken from ../sort-cuda."));
  write_file(file.parent_path() / "Makefile", "CFLAGS = -I../scan-cuda\n");
  EXPECT_THAT(infer_task({.file = file}).notes, Contains("kernels.h is taken from ../scan-cuda."));
}

TEST(Launchers, TheOneSuggestedCanBeCalled) {
  const TemporaryFolder folder;
  write_file(folder.path() / "two.cu",
             "__global__ void rows(float** x) {}\n__global__ void flat(float* x) {}\n"
             "int main() { float **p, *x; rows<<<1, 1>>>(p); flat<<<1, 1>>>(x); }\n");
  EXPECT_THAT(infer_task({.file = folder.path() / "two.cu"}).launchers, testing::ElementsAre("flat", "rows"));
}

TEST(Fragments, AreJudgedWithinTheFileThatIncludesThem) {
  const TemporaryFolder folder;
  const Path part = folder.path() / "part.cu";
  const auto of = [&](const char* name) { return infer_task({.file = folder.path() / name}); };
  write_file(part, "__global__ void part(real* x) { x[threadIdx.x] = 0; }\n");
  write_file(folder.path() / "host.cu", "int main() {}\n");
  EXPECT_THAT(of("host.cu").problem, HasSubstr("beside it: part.cu"));
  EXPECT_EQ(of("part.cu").outcome, Outcome::incomplete);
  write_file(folder.path() / "whole.cu",
             "#define real float\n#include \"part.cu\"\nint main() { real* x; part<<<1, 48>>>(x); }\n");
  const Inference within = of("part.cu");
  EXPECT_THAT(task_file_text(within, part, folder.path()),
              has(R"(source = "whole.cu")", R"(editable = ["part.cu"])", "shape = [48]"));
}

/// Gives its replies in turn, and keeps the prompts.
struct Drafter : llm::Provider {
  std::optional<llm::Reply> ask(const llm::Prompt& prompt, std::stop_token /*stop*/) override {
    prompts.push_back(prompt.user);
    return llm::Reply{.text = "Here it is.\n```toml\nformat = 1\n" + replies.at(prompts.size() - 1) + "```\n",
                      .cost_usd = 0.25};
  }
  [[nodiscard]] std::optional<double> worst_cost_usd(const llm::Prompt& /*prompt*/) const override { return 0.5; }

  std::vector<std::string> replies;
  std::vector<std::string> prompts;
};

const std::string true_draft = R"toml(call = "whole_blocks(x, y, n)"
[axes]
n = { min = 128, max = 4096, multiple_of = 128 }
[tensors]
x = { shape = ["n"] }
y = { shape = ["n"], role = "out" }
[[workloads]]
n = 4096
)toml";

std::string problem_with(const std::string& definition) {
  const TemporaryFolder folder;
  const Path draft = folder.path() / "draft.toml";
  write_file(draft, task_file_text({.definition = definition}, source, folder.path()));
  return infer_task({.draft = draft}).problem;
}

TEST(Drafts, AreHeldToWhatProbesSee) {
  const auto with = [](const std::string& from, const std::string& to) {
    return problem_with(replace_all(true_draft, from, to));
  };
  EXPECT_EQ(problem_with(true_draft), "");
  EXPECT_THAT(with("x = { shape = [\"n\"]", "x = { shape = [\"n / 2\"]"),
              HasSubstr("`x` has 64 elements, but element 127"));
  EXPECT_THAT(with("[\"n\"], role", "[\"n + 1\"], role"), HasSubstr("only 128 are written"));
  EXPECT_THAT(with("multiple_of = 128", "multiple_of = 256"), HasSubstr("need not be a multiple of 256"));
}

TEST(Drafts, AreMendedAFewTimesAndMayNotWeakenTheChecks) {
  Drafter model;
  model.replies = {"allow = [\"race\"]\n" + true_draft,
                   replace_all(true_draft, "\"out\"", R"("inout", file = "x.npy")"), true_draft};
  const Inference known{.launcher = "whole_blocks"};
  agents::DraftRequest request{"", known, {}, {}, problem_with};
  const agents::DraftResult result = agents::draft_task(request, model, {});
  EXPECT_EQ(result.problem, "");
  EXPECT_EQ(result.cost_usd, 0.75);
  EXPECT_THAT(model.prompts.at(1), has("refused", "allow"));

  model.prompts.clear();
  request.max_cost_usd = 0.6;
  EXPECT_THAT(agents::draft_task(request, model, {}).problem, HasSubstr("--max-cost"));
  EXPECT_EQ(model.prompts.size(), 1);
}

}  // namespace
}  // namespace warpsmith::probing_test
