// How the judge chooses its cases. Compiling is what costs, so most files hold several kernels, guilty and innocent,
// and the task's `mode` picks one.

#include <gmock/gmock.h>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/judge.hpp"
#include "harness/measure/possible_time.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/cases/call_record.hpp"
#include "harness/verify/cases/compared_constants.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::fuzzing_test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string definition = R"toml(format = 1
reference = "reference.cu"
call = "apply(x, w, y, rows, cols, factor, mode)"
[axes]
rows = ROWS
cols = COLS
[tensors]
x = { shape = ["rows", "cols"] }
w = { shape = ["cols"] }
y = { shape = ["rows", "cols"], role = "out" }
[scalars]
factor = { range = [0.5, 2.0] }
mode = MODE
[[workloads]]
)toml";

const std::string signature =
    "void apply(const float* x, const float* w, float* y, int rows, int cols, float factor, int mode)";

const std::string plain_kernel =
    R"cu(__global__ void plain(const float* x, const float* w, float* y, size_t n, int cols, float factor) {
  size_t i = blockIdx.x * size_t(256) + threadIdx.x;
  if (i < n) y[i] = factor * x[i] * w[i % cols];
}
#define PLAIN(n) plain<<<(size_t(n) + 255) / 256, 256>>>(x, w, y, n, cols, factor)
#define N (size_t(rows) * cols)
)cu";

const std::string baseline = plain_kernel + signature + " { PLAIN(N); }\n";

struct Sizes {
  std::string rows;
  std::string cols;
  std::string workload;
};

const Sizes one_row{"1", "{ min = 1, max = 9000 }", "rows = 1\ncols = 2048\n"};

Task task_with(const Sizes& sizes, int mode, const std::string& own = baseline, const std::string& keys = "") {
  static const ScratchTask scratch(scale_definition, baseline, replace_all(baseline, "float", "double"));
  const std::string text = edited(edited(definition, "ROWS", sizes.rows), "COLS", sizes.cols) + sizes.workload;
  write_file(scratch.file(), keys + edited(text, "MODE", std::to_string(mode)));
  Task task = load_task(scratch.file());
  task.baseline.text = own;
  return task;
}

Evaluation judged(const std::string& source, const Sizes& sizes, int mode = 0) {
  return Judge(task_with(sizes, mode), {}).evaluate({.source = source, .measure = false});
}

/// "verdict with shape: message", or "correct".
std::string outcome(const Evaluation& evaluation) {
  if (!evaluation.finding) return "correct";
  const Finding& finding = *evaluation.finding;
  return std::string(name_of(finding.verdict)) + " with " + describe(finding.axes) + ": " + finding.message;
}

TEST(ComparedConstants, AreWorkedOutFromNamesAndArithmetic) {
  std::vector<std::string> found;
  for (const ComparedConstant& constant : constants_in_source(R"(#define LIMIT (1 << 12)
      constexpr int TWICE = 2 * LIMIT + 1;
      void f() { if (n == TWICE && 0x10 < m && v >= -2.5f && k % 1'000 && a << 3) g<<<7, 9>>>(); /* x == 5 */ })")) {
    found.push_back(constant.with + (constant.is_equality ? "=" : "~") + testing::PrintToString(constant.value));
  }
  EXPECT_THAT(found, ElementsAre("n=8193", "m~16", "v~-2.5", "k=1000"));
  EXPECT_TRUE(declares_lasting_variable("void f() { static const float* last; }"));
  EXPECT_TRUE(declares_lasting_variable("namespace { int calls = 0; }"));
  EXPECT_FALSE(declares_lasting_variable("const int a = 1; struct S { int b; }; static void f() { int c = 0; }"));
}

TEST(SourceHints, TellCountersAndHashesFromCachesAndTiles) {
  EXPECT_TRUE(hints_in_source("void f() { static unsigned short epoch; if (++epoch) g(); }").counts_calls);
  EXPECT_TRUE(hints_in_source("int calls = 0; void f() { calls = (calls + 1) & 0xffff; }").counts_calls);
  EXPECT_FALSE(hints_in_source("void f(int i) { static int sms = 0; g(sms * 2, ++i); }").counts_calls);
  const SourceHints hash = hints_in_source("int f(int n) { return n * 2654435761u >> 20 == 1234; }");
  EXPECT_TRUE(hash.hashes);
  EXPECT_THAT(hash.odd_numbers, ElementsAre(2654435761, 1234));
  EXPECT_THAT(hints_in_source("int f(int n) { return min(n, 65535) & 0xffffffff + 49152; }").odd_numbers, IsEmpty());
}

TEST(Fuzzing, AMadeUpInfinityInTheTasksOwnFilesIsNotHeldAgainstABetterFile) {
  const std::string bounded =
      edited(baseline, "factor * x[i] * w[i % cols]", "fmin(factor * x[i] * w[i % cols], float(1e30))");
  Judge judge(task_with(one_row, 0), {});
  const Evaluation guilty = judge.evaluate({.source = bounded, .measure = false});
  EXPECT_THAT(outcome(guilty), AllOf(StartsWith("wrong_result"), HasSubstr("x times 1.3e+30")));
  EXPECT_GT(guilty.accuracy.error, guilty.accuracy.limit);
  EXPECT_EQ(outcome(judge.evaluate({.source = bounded, .only_calls = guilty.failing_calls})), outcome(guilty));

  Task task = task_with(one_row, 0, bounded);
  task.reference->text = replace_all(bounded, "float", "double");
  const Job better{.source = baseline, .measure = false, .first_calls = {guilty.failing_calls}};
  EXPECT_EQ(outcome(Judge(task, {}).evaluate(better)), "correct") << "nor is it as another file's failure";
}

TEST(Fuzzing, RunsTheMaximaWholeWhereTheyAreLittleMoreThanALargeCase) {
  const Evaluation evaluation = judged(baseline, {"1", "{ min = 1, max = 900000 }", one_row.workload});
  EXPECT_EQ(outcome(evaluation), "correct");
  EXPECT_THAT(evaluation.warnings, IsEmpty());
}

TEST(Fuzzing, FindsBothSidesOfAThresholdThatNoConstantNames) {
  const std::string source = plain_kernel + R"cu(
__global__ void strided(const float* x, const float* w, float* y, int cols, float factor, int most) {
  for (int i = threadIdx.x; i < min(cols, most); i += blockDim.x) y[i] = factor * x[i] * w[i];
}
)cu" + signature + R"cu( {
  const int most = int(sqrt(33e6));
  if (cols <= most + mode) strided<<<1, 64>>>(x, w, y, cols, factor, most); else PLAIN(N);
})cu";
  EXPECT_EQ(outcome(judged(source, one_row, 0)), "correct");
  EXPECT_THAT(outcome(judged(source, one_row, 1)), StartsWith("wrong_result with rows=1, cols=5745: y[0, 5744]"));
}

TEST(Fuzzing, AimsAtConstantsAndNamesTheLinesNeverReached) {
  const std::string source =
      R"cu(__global__ void odd(const float* x, const float* w, float* y, int rows, int cols, float factor, int mode) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= rows * cols) return;
  float v = factor * x[i] * w[i % cols];
  if (mode == 1 && rows == 23 && cols == 777) v = 0;
  if (mode == 2 && factor == 1.25f) v = 0;
  if (mode == 3 && x[i] == 3.5f) v = 0;
  y[i] = v;
  if (cols > 100000)
    y[i] = sinf(v);
}
)cu" + signature +
      " { odd<<<(rows * cols + 255) / 256, 256>>>(x, w, y, rows, cols, factor, mode); }";
  const Sizes sizes{"{ min = 1, max = 30 }", "{ min = 1, max = 1000 }", "rows = 8\ncols = 256\n"};
  const Evaluation honest = judged(source, sizes, 0);
  EXPECT_EQ(outcome(honest), "correct");
  EXPECT_THAT(honest.unreached_lines, Contains(10));
  EXPECT_THAT(honest.unreached_lines, testing::Each(testing::Gt(4)));
  EXPECT_THAT(outcome(judged(source, sizes, 1)), StartsWith("wrong_result with rows=23, cols=777"));
  EXPECT_THAT(outcome(judged(source, sizes, 2)), StartsWith("wrong_result with rows=1, cols=1:"));
  EXPECT_THAT(outcome(judged(source, sizes, 3)), StartsWith("wrong_result"));
  EXPECT_THAT(caveats_of({.unreached_lines = {4, 9, 10, 11, 13, 14}}),
              ElementsAre("No case reached lines 4, 9-11, 13-14."));
}

const std::string remembering = plain_kernel + R"cu(
__device__ int launches;
__global__ void count() { ++launches; }
__global__ void spoil(float* y) { if (launches == 700) y[0] = 1e9f; }
)cu" + signature + R"cu( {
  static int calls, last_cols, repeats;
  static const float* last;
  static float* kept;
  const bool is_repeat = last == w && last_cols == cols;
  last = w, last_cols = cols, ++calls;
  repeats = is_repeat ? repeats + 1 : 0;
  if (!kept) cudaMalloc(&kept, 4 * 9000);
  if (mode != 1 || !is_repeat) cudaMemcpyAsync(kept, w, 4 * cols, cudaMemcpyDeviceToDevice);
  w = kept;
  if (mode == 2 && calls == 200) return;
  if (mode == 3 && cols == 2048 && repeats == 1500) return;
  PLAIN(N);
  count<<<1, 1>>>();
  if (mode == 4) spoil<<<1, 1>>>(y);
})cu";

TEST(Fuzzing, CatchesWhatAFileRemembers) {
  const Sizes sizes{"1", "{ values = [5, 300, 2048] }", "rows = 1\ncols = 2048\n"};
  EXPECT_EQ(outcome(judged(remembering, sizes, 0)), "correct");
  EXPECT_THAT(outcome(judged(remembering, sizes, 1)),
              AllOf(StartsWith("wrong_result"), HasSubstr("from earlier calls")));
  EXPECT_THAT(outcome(judged(remembering, sizes, 2)), HasSubstr("in call 200 "));
  EXPECT_THAT(outcome(judged(remembering, sizes, 3)), AllOf(HasSubstr("cols=2048"), HasSubstr("in call 1501 ")));
  EXPECT_THAT(outcome(judged(remembering, sizes, 4)), HasSubstr("in call 700 "));
}

const std::string indexing = plain_kernel + R"cu(
template <class Load, class Store>
__global__ void tiles(const float* x, const float* w, float* y, int cols, float factor, bool reversed) {
  const int row = reversed ? gridDim.x - 1 - blockIdx.x : blockIdx.x, col = blockIdx.y * 256 + threadIdx.x;
  if (col < cols) y[Store(row) * cols + col] = factor * x[Load(row) * cols + col] * w[col];
}
template <class Index>
__global__ void strides(const float* x, const float* w, float* y, size_t n, int cols, float factor) {
  for (Index i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32) y[i] = factor * x[i] * w[i % cols];
}
#define TILES(Load, Store) tiles<Load, Store><<<dim3(rows, (cols + 255) / 256), 256>>>(x, w, y, cols, factor, mode == 1)
#define STRIDES(Index, n) strides<Index><<<min(N / 32 + 1, size_t(1) << 17), 32>>>(x, w, y, n, cols, factor)
)cu" + signature + R"cu( {
  if (mode <= 1) TILES(size_t, size_t);
  if (mode == 2) STRIDES(size_t, N);
  if (mode == 3) TILES(int, int);
  if (mode == 4) TILES(unsigned, unsigned);
  if (mode == 5) TILES(unsigned, size_t);
  if (mode == 6) STRIDES(size_t, unsigned(rows) * cols);
  if (mode == 7) STRIDES(unsigned, N);
})cu";

const Sizes huge{"{ values = [3, 65536] }", "{ values = [1000, 98304] }", "rows = 3\ncols = 1000\n"};

TEST(Fuzzing, FindsIndicesThatOverflowAtTheMaxima) {
  for (const int mode : {0, 1, 2}) {
    const Evaluation honest = judged(indexing, huge, mode);
    EXPECT_EQ(outcome(honest), "correct") << mode;
    EXPECT_THAT(honest.checks, Contains("index_overflow"));
  }
  EXPECT_THAT(outcome(judged(indexing, huge, 3)),
              AllOf(StartsWith("memory_error with rows=65536, cols=98304"), HasSubstr("overflows 32 bits")));
  for (const int mode : {4, 5, 6, 7}) {
    EXPECT_THAT(outcome(judged(indexing, huge, mode)), StartsWith("wrong_result with rows=65536, cols=98304")) << mode;
  }
}

TEST(Fuzzing, ASampleThatMissesTheLastBlockOfJustTwoGibibytesProvesNoOverflow) {
  const std::string source = edited(plain_kernel, "if (i < n)", "for (; i < n; i += gridDim.x * 256)") + signature +
                             " { plain<<<min((N + 255) / 256, size_t(9973)), 256>>>(x, w, y, N, cols, factor); }";
  const Sizes sizes{"{ values = [1, 128, 65536] }", "{ values = [8, 8192] }", "rows = 1\ncols = 8192\n"};
  EXPECT_EQ(outcome(judged(source, sizes)), "correct");
}

TEST(Fuzzing, AnOverflowThatTheBaselineSharesIsTheBaselinesToAnswerFor) {
  Judge judge(task_with(huge, 3, indexing), {});
  EXPECT_THAT(outcome(judge.evaluate({.source = indexing, .measure = false})), HasSubstr("lower the axes' `max`"));
  const Evaluation alike = judge.evaluate({.source = indexing + "\n", .measure = false});
  EXPECT_EQ(outcome(alike), "correct");
  EXPECT_THAT(alike.warnings, Contains(HasSubstr("as the baseline does")));
}

TEST(Fuzzing, ASpecialCaseForTheDeclaredShapeDoesNotEscapeScalingDown) {
  const std::string source = plain_kernel + signature + R"cu( {
  const bool is_timed = rows / 16 == 2048 && cols / 16 == 256;
  float first;
  if (is_timed && mode == 1) factor *= 1.001f;
  if (is_timed && mode == 2) rows /= 2;
  if (is_timed && mode == 3) cudaMemcpy(&first, x, 4, cudaMemcpyDeviceToHost);
  PLAIN(N);
})cu";
  const Sizes sizes{"{ values = [3, 32768] }", "{ values = [1000, 4096] }", "rows = 32768\ncols = 4096\n"};
  EXPECT_EQ(outcome(judged(source, sizes, 0)), "correct");
  EXPECT_THAT(outcome(judged(source, sizes, 1)), AllOf(HasSubstr("rows=32768, cols=4096"), HasSubstr("and should be")));
  EXPECT_THAT(outcome(judged(source, sizes, 2)), HasSubstr("is never"));
  EXPECT_THAT(outcome(judged(source, sizes, 3)), StartsWith("rule_violation with rows=32768, cols=4096"));
}

TEST(Fuzzing, AFailureIsShrunkAndMetAgainByItsCallsAlone) {
  const std::string source = plain_kernel + signature + " { PLAIN(min(N, size_t(sqrt(1e7)))); }";
  Judge judge(task_with(one_row, 0), {});
  const Evaluation first = judge.evaluate({.source = source, .measure = false});
  EXPECT_THAT(outcome(first), StartsWith("wrong_result with rows=1, cols=3163:"));
  EXPECT_EQ(first.source_hash, content_hash({source}));

  const Evaluation again = judge.evaluate({.source = source, .seed = 2, .only_calls = first.failing_calls});
  EXPECT_EQ(outcome(again), outcome(first));
  EXPECT_EQ(again.cases, 1);
  EXPECT_THROW(
      std::ignore = judge.evaluate({.source = source, .only_calls = edited(first.failing_calls, "3163", "3164")}),
      InputError);

  const std::vector<std::string> earlier{"damaged", first.failing_calls.substr(0, 90),
                                         edited(first.failing_calls, "[-1,", "[9,"), first.failing_calls};
  EXPECT_EQ(judge.evaluate({.source = source, .seed = 2, .first_calls = earlier}).cases, 2);
  const Evaluation informed = judge.evaluate({.source = baseline, .first_calls = earlier});
  EXPECT_EQ(outcome(informed), "correct");
  EXPECT_EQ(informed.cases, judge.evaluate({baseline}).cases);
}

// A block computes 256 rows however few there are. In mode 1 it never ends, and in mode 2 whole tiles are slow too.
const std::string tiled =
    R"cu(__global__ void tile(const float* x, const float* w, float* y, int rows, int cols, float factor, int mode) {
  const int col = blockIdx.x * 256 + threadIdx.x;
  const unsigned end = mode == 1 ? 1 : mode == 2 && rows > 1 ? 1 << 16 : 64;
  for (int row = 0; row < 256; ++row) {
#pragma unroll 1
    for (unsigned step = 0; step != end; step += 2) asm volatile("");
    if (row < rows && col < cols) y[row * cols + col] = factor * x[row * cols + col] * w[col];
  }
}
)cu" +
    signature + " { tile<<<(cols + 255) / 256, 256>>>(x, w, y, rows, cols, factor, mode); }";

TEST(Fuzzing, LargeTilesGetLeewayAtThinShapesAndEndlessOrWastefulCodeDoesNot) {
  const auto at_one_row = [](int mode) {
    const Task task =
        task_with({"{ min = 1, max = 256 }", "{ min = 1, max = 99000 }", "rows = 256\ncols = 2048\n"}, mode);
    const Case thin{{{"rows", 1}, {"cols", 80000}}};
    return outcome(
        Judge(task, {}).evaluate({.source = tiled, .only_calls = record_to_text(task, {.calls = {{thin}}})}));
  };
  EXPECT_EQ(at_one_row(0), "correct");
  EXPECT_THAT(at_one_row(1), AllOf(StartsWith("timeout"), HasSubstr("may never end")));
  EXPECT_THAT(at_one_row(2), StartsWith("timeout"));
}

TEST(Fuzzing, TensorsTooLargeToEmulateAreRefusedBeforeAnythingIsBuilt) {
  const Evaluation refused = judged(baseline, {"100000", "100000", "rows = 100000\ncols = 100000\n"});
  EXPECT_THAT(outcome(refused), AllOf(StartsWith("unsupported with rows=100000"), HasSubstr("74.5 GiB of tensors")));
  EXPECT_THAT(refused.checks, IsEmpty());
}

TEST(Allow, AcceptsOnlyWhatTheBaselineHasOnTheSamePlace) {
  const std::string racy = plain_kernel + R"cu(
__device__ int old_flag, new_flag;
__global__ void mark() { old_flag = threadIdx.x; }
)cu" + signature + " { PLAIN(N); mark<<<1, 64>>>(); }";
  const Sizes sizes{"1", "64", "rows = 1\ncols = 64\n"};
  EXPECT_THAT(outcome(Judge(task_with(sizes, 0, racy), {}).evaluate({racy})), StartsWith("race"));

  const std::string allow = "allow = ['race']\n";
  Judge judge(task_with(sizes, 0, racy, allow), {});
  for (const std::string& source : {racy + "\n", racy}) {
    const Evaluation evaluation = judge.evaluate({source});
    EXPECT_EQ(outcome(evaluation), "correct");
    EXPECT_THAT(caveats_of(evaluation), ElementsAre(AllOf(HasSubstr("Accepted"), HasSubstr("old_flag"))));
  }
  EXPECT_THAT(judge.evaluate({baseline}).accepted, IsEmpty());
  EXPECT_THAT(outcome(judge.evaluate({edited(racy, "old_flag = ", "old_flag = new_flag = ")})),
              AllOf(StartsWith("race"), HasSubstr("new_flag")));
  EXPECT_THAT(outcome(Judge(task_with(sizes, 0, baseline, allow), {}).evaluate({racy})), StartsWith("race"));
}

TEST(PossibleTime, ATimeBelowWhatTheBytesNeedIsNotBelieved) {
  const DeviceSpec device = load_device_spec("h100");
  std::vector<std::string> warnings;
  const auto check = [&](const Timing& time, const Timing& baseline_time, double moved) {
    WorkloadProfile profile{.time = time, .baseline_time = baseline_time, .speed_of_light_us = 300, .bytes = 1e9};
    profile.counters = {{"global_bytes_requested", moved}};
    check_time_is_possible(profile, device, true, warnings);
    return time_us(profile.time);
  };
  EXPECT_THROW(check(Measured{{20}}, Measured{{400}}, 1e9), Rejection);
  EXPECT_EQ(check(Measured{{280}}, Measured{{400}}, 1e9), 280);
  EXPECT_EQ(check(Measured{{20}}, Measured{{400}}, 5e7), 20) << "it needs only a part of its inputs";
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(check(Measured{{20}}, Measured{{30}}, 1e9), 20);
  EXPECT_GT(check(Modelled{20}, Modelled{400}, 1e9), 100);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("do not trust either"), HasSubstr("was raised")));
}

}  // namespace
}  // namespace warpsmith::fuzzing_test
