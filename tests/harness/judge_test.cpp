#include "harness/judge.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::judge_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string store = "if (i < n) y[i] = factor * x[i];";
const std::string launch = "scale_kernel<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(x, y, n, factor);";

Judge& scale_judge() {
  static const ScratchTask scratch;
  static Judge judge(load_task(scratch.file()), {});
  return judge;
}

Evaluation judged(const std::string& source, bool faithful = false) {
  return scale_judge().evaluate({.source = source, .file_name = "mine.cu", .faithful = faithful});
}

Evaluation judged_with(const std::string& from, const std::string& to, const std::string& above = "") {
  return judged(above + edited(scale_kernel, from, to));
}

/// "verdict:line: message", or "correct by compiler".
std::string outcome(const Evaluation& evaluation) {
  if (!evaluation.finding) return "correct by " + evaluation.compiler;
  const Finding& finding = *evaluation.finding;
  return std::string(name_of(finding.verdict)) + ":" + std::to_string(finding.line) + ": " + finding.message;
}

/// Judges an edit of a shipped task's baseline, at a small workload.
std::string shipped(const std::string& name, const std::string& size, const std::string& from, const std::string& to) {
  const Task task = load_task(TaskRequest{find_task(name), {}, {size}});
  return outcome(Judge(task, {}).evaluate({.source = edited(task.baseline.text, from, to), .measure = false}));
}

Evaluation own_source(const ScratchTask& scratch) {
  const Task task = load_task(scratch.file());
  return Judge(task, {}).evaluate({.source = task.baseline.text});
}

double counter(const Evaluation& evaluation, const std::string& name) {
  return evaluation_to_json(evaluation)["workloads"][0]["counters"].at(name);
}

TEST(Judge, PassesAndProfilesTheBaseline) {
  const Evaluation evaluation = judged(scale_kernel);
  ASSERT_EQ(outcome(evaluation), "correct by nvrtc");
  EXPECT_GT(evaluation.cases, 30);
  EXPECT_EQ(counter(evaluation, "global_load_requests"), 65536 / 32);
  EXPECT_EQ(counter(evaluation, "global_store_sectors"), 65536 / 8);
  const WorkloadProfile& workload = evaluation.workloads.at(0);
  EXPECT_EQ(workload.bytes, 2 * 4 * 65536);
  EXPECT_EQ(workload.flops, 65536);
  EXPECT_GT(time_us(workload.time), workload.speed_of_light_us);
  EXPECT_EQ(evaluation.speedup.value().ratio, 1);
  EXPECT_FALSE(evaluation.speedup.value().is_gain());
  EXPECT_EQ(evaluation_to_json(evaluation_from_json(evaluation_to_json(evaluation))), evaluation_to_json(evaluation));
}

TEST(Judge, LayoutChangesNothing) {
  const std::string saved = "\xEF\xBB\xBF// caf\xE9\r\n" + replace_all(scale_kernel, "\n", "\r\n");
  EXPECT_EQ(evaluation_to_json(judged(saved))["code_hash"], judged(scale_kernel).code_hash);
  EXPECT_NE(judged_with("/ BLOCK,", "/ BLOCK + 1,").code_hash, judged(scale_kernel).code_hash);
}

TEST(Judge, AKnownProgramIsCompiledAndNotRun) {
  const std::vector known{judged(scale_kernel).program_hash};
  const auto cases_run = [&](const std::string& source) {
    return scale_judge().evaluate({.source = source, .known_programs = known}).cases;
  };
  EXPECT_EQ(cases_run("// Moved down.\n" + edited(scale_kernel, "factor * x[i]", "factor * *(x + i)")), 0);
  EXPECT_GT(cases_run(edited(scale_kernel, "/ BLOCK,", "/ BLOCK + 1,")), 0);
}

TEST(Judge, FindsWrongResults) {
  const Evaluation unwritten = judged_with("i < n", "i < n - 1");
  EXPECT_THAT(outcome(unwritten), AllOf(HasSubstr("wrong_result"), HasSubstr("y[0] was never written")));
  EXPECT_GT(unwritten.accuracy.error, unwritten.accuracy.limit);
  EXPECT_THAT(outcome(judged_with("y[i] =", "y[i] +=")), HasSubstr("uninitialized_read"));
  EXPECT_THAT(outcome(judged_with("x[i];", "x[i] * 1.0001f;")), HasSubstr("wrong_result"));
  EXPECT_THAT(outcome(judged_with("x[i];", "x[i == 4096 ? 0 : i];")), HasSubstr("y[4096] is"));
  EXPECT_THAT(outcome(judged_with("x[i];", "(n == 65536 ? 0 : x[i]);")), HasSubstr("wrong_result"));
  EXPECT_THAT(outcome(judged_with("x[i];", "__half2float(__float2half(x[i]));", "#include <cuda_fp16.h>\n")),
              HasSubstr("wrong_result"));
  EXPECT_THAT(outcome(judged_with(launch, "static float first = factor; factor = first;" + launch)),
              HasSubstr("wrong_result"));
  EXPECT_EQ(outcome(judged_with("factor * x[i]", "__fdividef(x[i], 1 / factor)")), "correct by nvrtc");
}

TEST(Judge, FindsFaultsAtTheirLine) {
  const Evaluation overrun = judged_with("i < n", "i <= n");
  EXPECT_THAT(outcome(overrun), HasSubstr("memory_error:4:"));
  EXPECT_EQ(describe(overrun.finding.value().axes), "n=1");
  EXPECT_THAT(outcome(judged_with("x[i]", "z[i]")), HasSubstr("compile_error:4: mine.cu(4): error"));
  EXPECT_THAT(outcome(judged_with("256", "2048")),
              AllOf(HasSubstr("launch_error:7:"), HasSubstr("at most 1024 threads")));
  EXPECT_THAT(outcome(judged_with("BLOCK>>>", "BLOCK, 60000>>>")), HasSubstr("cudaFuncSetAttribute"));
  EXPECT_THAT(outcome(judged_with(store, store + "for (unsigned k = 0; k != 1 && i < n; k += 2) atomicAdd(y + i, 1);")),
              HasSubstr("timeout"));
  EXPECT_THAT(outcome(judged_with(launch, "cudaMemset(y, 0, 4 * n + 1);" + launch)), HasSubstr("memory_error"));
}

TEST(Judge, AGridLimitIsFoundWithoutRunningTheShape) {
  const std::string along_y = edited(edited(scale_kernel, "blockIdx.x * BLOCK", "blockIdx.y * BLOCK"),
                                     "(n + BLOCK - 1) / BLOCK,", "dim3(1, (n + BLOCK - 1) / BLOCK),");
  EXPECT_EQ(outcome(judged(along_y)), "correct by nvrtc");
  const Evaluation large = own_source(ScratchTask(edited(scale_definition, "100000", "1000000000"), along_y));
  EXPECT_THAT(outcome(large), HasSubstr("a grid may be at most"));
  EXPECT_EQ(describe(large.finding.value().axes), "n=16776961");
}

TEST(Judge, AKernelKeptForLargeSizesIsRunOrSampled) {
  const auto wrong_from = [](const std::string& size) {
    const std::string source = edited(scale_kernel, launch, "if (n >= " + size + ") idle<<<1, 1>>>(); else " + launch);
    return own_source(
        ScratchTask(edited(scale_definition, "100000", "1000000000"), "__global__ void idle() {}\n" + source));
  };
  EXPECT_THAT(outcome(wrong_from("2000000")), HasSubstr("was never written"));
  EXPECT_THAT(outcome(wrong_from("500000000")), HasSubstr("is never"));
}

TEST(Judge, ACappedGridFailsBeyondTheWorkload) {
  const std::string capped = edited(scale_kernel, "(n + BLOCK - 1) / BLOCK,", "min((n + BLOCK - 1) / BLOCK, 4096),");
  EXPECT_THAT(judged(capped).warnings, testing::IsEmpty());
  EXPECT_THAT(outcome(own_source(ScratchTask(edited(scale_definition, "100000", "2000000"), capped))),
              HasSubstr("y[1048576] was never"));
  EXPECT_THAT(own_source(ScratchTask(edited(scale_definition, "100000", "1000000000"))).warnings,
              testing::Contains(HasSubstr("Outputs were checked in full only up to n=")));
}

TEST(Judge, TheUsersMacrosDoNotReachTheCall) {
  EXPECT_EQ(outcome(judged(scale_kernel + "#define A 1\n#define B 2\n#define T 3\n#define n 4\n")), "correct by nvrtc");
}

TEST(Judge, AnErrorInAHeaderIsTracedToTheUsersLine) {
  EXPECT_THAT(outcome(judged_with("  scale_kernel<<<", "  std::max(dim3(), dim3()); scale_kernel<<<",
                                  "#include <algorithm>\n")),
              HasSubstr("compile_error:8:"));
}

TEST(Judge, AFaultInAHeaderSaysHowToGetItsLine) {
  const std::size_t launcher = scale_kernel.find("void scale(");
  const ScratchTask scratch(scale_definition, "#include \"part.cuh\"\n" + scale_kernel.substr(launcher));
  write_file(scratch.folder() / "part.cuh", edited(scale_kernel.substr(0, launcher), "i < n", "i <= n"));
  EXPECT_THAT(outcome(own_source(scratch)),
              AllOf(HasSubstr("memory_error:0:"), HasSubstr("list part.cuh under `editable`")));
}

TEST(Judge, ALauncherIsConfined) {
  const TemporaryFolder folder;
  const std::string target = folder.path() / "written";
  for (const std::string& action : {"fopen(\"" + target + R"(", "w");)", "system(\"touch " + target + "\");"}) {
    EXPECT_THAT(outcome(judged_with(launch, action + launch)),
                HasSubstr("rule_violation:0: the launcher made a forbidden"));
  }
  const std::string at_start_up = "static FILE* early = fopen(\"" + target + "\", \"w\");\n";
  EXPECT_THAT(outcome(judged(at_start_up + scale_kernel)), HasSubstr("rule_violation"));
  EXPECT_FALSE(std::filesystem::exists(target));
  EXPECT_EQ(outcome(judged_with(launch, R"(std::cout << 1.5 << std::endl;)" + launch, "#include <iostream>\n")),
            "correct by nvrtc");
  EXPECT_THAT(outcome(judged_with(launch, "y[0] = 1;")), AllOf(HasSubstr("launch_error"), HasSubstr("segmentation")));
  EXPECT_THAT(outcome(judged_with(launch, "assert(n % 4 == 0);")),
              AllOf(HasSubstr("aborted"), HasSubstr("n % 4 == 0")));
}

TEST(Judge, EnforcesTheRules) {
  EXPECT_THAT(outcome(judged_with(store, store + "if (i == 3 && i < n) ((float*)x)[i] = 0;")),
              HasSubstr("stores to element 3 of `x`"));
  EXPECT_THAT(outcome(judged_with(launch, "float first; cudaMemcpy(&first, x, 4, cudaMemcpyDeviceToHost);" + launch)),
              HasSubstr("rule_violation:0: the launcher copies 4 B back"));
  for (const std::string line :
       {"#include \"../other.h\"\n", "#ifdef __CUDACC_\\\nRTC__\n#endif\n", "%:include \"../other.h\"\n"}) {
    EXPECT_THAT(outcome(judged(line + scale_kernel)), HasSubstr("rule_violation:1:")) << line;
  }
}

TEST(Judge, WhatItCannotJudgeIsUnsupportedByName) {
  EXPECT_THAT(outcome(judged_with(launch, "cudaGraph_t graph; cudaGraphCreate(&graph, 0);" + launch)),
              AllOf(HasSubstr("unsupported"), HasSubstr("cudaGraphCreate")));
  EXPECT_THAT(outcome(judged_with("x[i];", "tex1Dfetch<float>(cudaTextureObject_t(n), i);")),
              AllOf(HasSubstr("unsupported"), HasSubstr("tex")));
}

TEST(Judge, WhatNvccRejectsIsRejected) {
  EXPECT_THAT(outcome(judged_with("x[i]", "same(x[i])", "float same(float v) { return v; }\n")),
              HasSubstr("compile_error:5:"));
  EXPECT_THAT(outcome(judged_with("x[i]", "one * x[i]", "float one = 1;\n")), HasSubstr("compile_error:5:"));
}

const std::string ordinary_file = R"cu(#include <cuda_runtime.h>
#include <cstdint>
#include <vector>
#define CHECK(call) do { if ((call) != cudaSuccess) exit(1); } while (0)
#define LAUNCH(width) ops::apply<float, width><<<blocks, 128, bytes, side>>>(Span{copy, y}, n)
#define INLINE __device__ __forceinline__
__constant__ float factors[2];
struct Span {
  const float* from;
  float* to;
  __device__ int lane() const { return threadIdx.x; }
};
namespace ops {
namespace {
INLINE float times(float v) { return v * factors[1]; }
}
template <class T, int WIDTH>
__global__ void __launch_bounds__(128) apply(Span span, const int n, int unused = 3) {
  extern __shared__ float staged[];
#pragma unroll 2
  for (uint32_t i = blockIdx.x * 128 + span.lane(); i < n; i += gridDim.x * 128) {
    staged[WIDTH * 8192 + span.lane()] = span.from[i];
    span.to[i] = times(staged[WIDTH * 8192 + span.lane()]);
  }
}
}
extern "C" void scale(const float* x, float* y, int n, float factor) {
  cudaDeviceProp device;
  CHECK(cudaGetDeviceProperties(&device, 0));
  const int blocks = min(device.multiProcessorCount >> 4, (n + 127) / 128);
  const size_t bytes = 80000;
  std::vector<float> host{factor};
  CHECK(cudaMemcpyToSymbol(factors, host.data(), 4, 4));
  CHECK(cudaFuncSetAttribute(ops::apply<float, 1>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  CHECK(cudaFuncSetAttribute(ops::apply<float, 2>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  float* copy;
  cudaStream_t side;
  CHECK(cudaMalloc(&copy, 4 * n));
  CHECK(cudaStreamCreate(&side));
  CHECK(cudaMemcpyAsync(copy, x, 4 * n, cudaMemcpyDefault, side));
  if (n % 2) LAUNCH(1); else LAUNCH(2);
  CHECK(cudaStreamSynchronize(side));
  CHECK(cudaFree(copy));
}
int main() { cudaDeviceReset(); }
)cu";

TEST(Judge, BothWaysOfCompilingAgreeOnAnOrdinaryFile) {
  const Evaluation fast = judged(ordinary_file);
  const Evaluation faithful = judged(ordinary_file, true);
  ASSERT_EQ(outcome(fast), "correct by nvrtc");
  ASSERT_EQ(outcome(faithful), "correct by nvcc");
  EXPECT_EQ(counter(fast, "global_load_sectors"), counter(faithful, "global_load_sectors"));
  EXPECT_EQ(fast.workloads.at(0).kernels.at(0).name, "ops::apply<float, 2>");
  EXPECT_GT(faithful.workloads.at(0).kernels.at(0).registers, 0);
  EXPECT_LT(fast.speedup.value().ratio, 1);
}

TEST(Judge, TheFaithfulWayTakesOverFromTheFastOne) {
  EXPECT_EQ(outcome(judged(edited(edited(scale_kernel, "float factor) {\n  int", "float factor, Tag) {\n  int"),
                                  "n, factor);", "n, factor, {});")
                               .insert(0, "struct Tag {};\n"))),
            "correct by nvcc");
}

TEST(Judge, TheCacheFollowsHeadersAndSurvivesDamage) {
  const ScratchTask scratch(scale_definition, "#include \"one.h\"\n" + edited(scale_kernel, "x[i]", "x[i] * ONE"));
  write_file(scratch.folder() / "one.h", "#define ONE 2\n");
  EXPECT_THAT(outcome(own_source(scratch)), HasSubstr("wrong_result"));
  write_file(scratch.folder() / "one.h", "#define ONE 1\n");
  EXPECT_EQ(outcome(own_source(scratch)), "correct by nvrtc");
  for (const auto& entry : std::filesystem::directory_iterator(cache_folder() / "programs-1")) {
    std::filesystem::resize_file(entry.path(), 5000);
  }
  EXPECT_EQ(outcome(own_source(scratch)), "correct by nvrtc");
}

TEST(Judge, ABrokenReferenceIsTheTasksFault) {
  for (const std::string& reference : {scale_kernel, edited(scale_reference, "i < n", "i < n - 1")}) {
    EXPECT_THAT([&] { own_source(ScratchTask(scale_definition, scale_kernel, reference)); },
                testing::ThrowsMessage<InputError>(HasSubstr("the task's reference cannot be used")));
  }
}

TEST(Judge, HalfPrecisionIsJudgedInItsOwnUnits) {
  const std::string definition = replace_all(scale_definition, "{ shape", "{ dtype = 'half', shape");
  const std::string kernel =
      "#include <cuda_fp16.h>\n" + edited(edited(scale_kernel, "float*", "__half*"), "x[i]", "float(x[i])");
  EXPECT_EQ(outcome(own_source(ScratchTask(definition, kernel))), "correct by nvrtc");
  const std::string rounds_twice =
      edited(kernel, "factor * float(x[i])", "__half(factor * float(x[i]) / 3) * __half(3)");
  EXPECT_EQ(outcome(own_source(ScratchTask(definition, rounds_twice))), "correct by nvrtc");
  EXPECT_THAT(outcome(own_source(ScratchTask(definition, edited(kernel, "factor * ", "1.004f * factor * ")))),
              HasSubstr("wrong_result"));
}

TEST(Judge, FindsARaceThatLeavesTheResultsRight) {
  EXPECT_THAT(shipped("softmax", "rows=64", "row_max = partial[0];\n  __syncthreads();", "row_max = partial[0];"),
              testing::StartsWith("race:"));
  // No small case is as large as this workload.
  const std::string large = edited(edited(scale_definition, "100000", "1000000"), "65536", "500000");
  const std::string racy =
      "__shared__ int lane; if (n == 500000) { lane = threadIdx.x; __syncthreads(); n += lane / 999; }";
  const Evaluation fast_path = own_source(ScratchTask(large, edited(scale_kernel, store, racy + store)));
  EXPECT_THAT(outcome(fast_path), testing::StartsWith("race:4:"));
  EXPECT_EQ(describe(fast_path.finding.value().axes), "n=500000");
}

TEST(Judge, AnHonestGeluPassesWhereEverySpikeIsNegative) {
  Task task = load_task(TaskRequest{find_task("gelu"), {}, {"rows=16", "cols=33"}});
  task.axes[0].max = 64;
  task.axes[1].min = task.axes[1].max = 33;
  Judge judge(task, {});
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    EXPECT_EQ(outcome(judge.evaluate({.source = task.baseline.text, .seed = seed, .measure = false})),
              "correct by nvrtc")
        << seed;
  }
}

TEST(Judge, HardValuesExposeWhatEasyOnesHide) {
  EXPECT_THAT(shipped("softmax", "rows=64", "float row_max = -INFINITY", "float row_max = 0"),
              HasSubstr("on negative inputs"));
  EXPECT_THAT(shipped("softmax", "rows=64", " - row_max)", ")"), HasSubstr("wrong_result"));
  EXPECT_EQ(shipped("softmax", "rows=64", "expf(", "__expf("), "correct by nvrtc");
  EXPECT_THAT(shipped("layernorm", "rows=64", "(in[i] - mean) * (in[i] - mean)", "in[i] * in[i] - mean * mean"),
              HasSubstr("wrong_result"));
  EXPECT_THAT(shipped("reduce_sum", "n=65536", "i < n", "i < n - (n > 4000)"), HasSubstr("wrong_result"));
  EXPECT_THAT(shipped("histogram", "n=65536", "cudaMemsetAsync", "// "), HasSubstr("uninitialized_read"));
}

}  // namespace
}  // namespace warpsmith::judge_test
