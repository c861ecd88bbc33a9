#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/card_profile.hpp"
#include "harness/measure/machine_code.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/sizes/block_sample.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::diagnosis_test {
namespace {

using testing::HasSubstr;

constexpr const char* definition = R"toml(format = 1
call = "run(x, y, fault, mended)"
[axes]
fault = { min = 0, max = 20 }
mended = { min = 0, max = 1 }
[tensors]
x = { shape = [4194304] }
y = { shape = [4194304], role = "out" }
[[workloads]]
fault = 0
mended = 0
)toml";

// Each kernel has one fault, on the line that names it, unless it is MENDED.
const std::string source = R"(constexpr int N = 1 << 22;
#define KERNEL template <bool MENDED> __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL columns(const float* x, float* y) {
  const int i = MENDED ? INDEX : blockIdx.x * 256 + threadIdx.x % 32 * 8 + threadIdx.x / 32;
  y[i] = x[i];  // uncoalesced
}
KERNEL tiles(const float* x, float* y) {
  __shared__ float tile[32][32 + MENDED];
  for (int row = threadIdx.x / 32; row < 32; row += 8) tile[row][threadIdx.x % 32] = x[blockIdx.x * 1024 + row * 32 + threadIdx.x % 32];
  __syncthreads();
  for (int row = threadIdx.x / 32; row < 32; row += 8) y[blockIdx.x * 1024 + row * 32 + threadIdx.x % 32] = tile[threadIdx.x % 32][row];  // bank_conflicts
}
KERNEL branches(const float* x, float* y, int steps) {
  float v = x[INDEX];
  const int own = (MENDED ? threadIdx.x / 32 : threadIdx.x) % 4 == 0 ? steps : 0;
  for (int i = 0; i < own; ++i) v = v * v + 0.1f;  // divergence
  y[INDEX] = v;
}
KERNEL constants(const float* x, float* y) {
  float v = x[INDEX];
  for (int i = 0; i < 32; ++i) v = MENDED ? v * 0.7f + 0.1f : float(v * 0.7 + 0.1);  // fp64
  y[INDEX] = v;
}
KERNEL sums(const float* x, float* y) {
  float v = 0;
  for (int i = INDEX; i < N; i += gridDim.x * 256) v += x[i];
  __shared__ float warps[8];
  if (MENDED) {
    for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(~0u, v, step);
    warps[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int i = 1; i < 8; ++i) v += warps[i];
  }
  atomicAdd(y, v);  // atomic_contention
}
KERNEL elements(const float* x, float* y) {
  if (MENDED) reinterpret_cast<float4*>(y)[INDEX] = reinterpret_cast<const float4*>(x)[INDEX];
  if (!MENDED) y[INDEX] = x[INDEX];  // narrow_accesses
}
__global__ void loop(const float* x, float* y, int n) {
  for (int i = INDEX; i < n / 4; i += gridDim.x * blockDim.x) reinterpret_cast<float4*>(y)[i] = reinterpret_cast<const float4*>(x)[i];
}
KERNEL __launch_bounds__(256, MENDED ? 1 : 8) crowded(const float* x, float* y, int steps) {
  float v[48];
  for (int j = 0; j < 48; ++j) v[j] = x[INDEX + j * 65536];
  for (int i = 0; i < steps; ++i) {
#pragma unroll
    for (int j = 0; j < 48; ++j) v[j] = v[j] * v[(j + 1) % 48] + 0.1f;  // spills
  }
  for (int j = 0; j < 48; ++j) y[INDEX + j * 65536] = v[j];
}
template <bool M> void launch(const float* x, float* y, int fault) {
  if (fault == 0) columns<M><<<N / 256, 256>>>(x, y);
  if (fault == 1) tiles<M><<<N / 1024, 256>>>(x, y);
  if (fault == 2) branches<M><<<N / 256, 256>>>(x, y, 400);
  if (fault == 3) constants<M><<<N / 256, 256>>>(x, y);
  if (fault == 4) sums<M><<<1024, 256>>>(x, y);
  if (fault == 5) elements<M><<<N / (M ? 1024 : 256), 256>>>(x, y);
  if (fault == 6) loop<<<M ? 1024 : 16, 256>>>(x, y, N);
  if (fault == 7) loop<<<N / 128 / (M ? 2 : 1), M ? 64 : 32>>>(x, y, N);
  for (int i = 0; fault == 8 && i < N; i += M ? N : N / 4) loop<<<M ? 4096 : 1024, 256>>>(x + i, y + i, M ? N : N / 4);
  if (fault == 9) crowded<M><<<256, 256>>>(x, y, 64);
}
void run(const float* x, float* y, int fault, int mended) { (mended ? launch<true> : launch<false>)(x, y, fault); }
)";

Bench& shared_bench() {
  static const ScratchTask scratch(definition, source, "");
  static Bench bench(load_task(scratch.file()), {});
  return bench;
}

WorkloadProfile profile_of(int fault, bool mended) {
  Bench& bench = shared_bench();
  return profile_sample(bench, bench.baseline.program(), {{{"fault", fault}, {"mended", mended ? 1 : 0}}}).value();
}

/// 0 if no line names it.
int line_naming(const std::string& kind) {
  const std::vector<std::string_view> lines = split_lines(source);
  const auto found = std::ranges::find_if(lines, [&](std::string_view line) { return line.ends_with("// " + kind); });
  return found == lines.end() ? 0 : static_cast<int>(found - lines.begin()) + 1;
}

const Hotspot* hotspot_named(const WorkloadProfile& profile, const std::string& kind) {
  const auto found = std::ranges::find(profile.hotspots, kind, &Hotspot::kind);
  return found == profile.hotspots.end() ? nullptr : &*found;
}

struct Fault {
  int number;
  std::string kind;
};

void PrintTo(const Fault& fault, std::ostream* out) { *out << fault.kind; }

class Mending : public testing::TestWithParam<Fault> {};

TEST_P(Mending, GainsWhatWasEstimated) {
  const auto& [number, kind] = GetParam();
  const WorkloadProfile faulty = profile_of(number, false);
  const WorkloadProfile mended = profile_of(number, true);
  const Hotspot* spot = hotspot_named(faulty, kind);
  ASSERT_NE(spot, nullptr) << describe(faulty, source);
  EXPECT_EQ(spot->line, kind == "spills" ? 0 : line_naming(kind));
  const double gain = time_us(faulty.time) / time_us(mended.time);
  EXPECT_GT(gain, 1.05);
  EXPECT_NEAR(spot->gain / gain, 1, 0.2) << describe(faulty, source) << describe(mended, source);
  RecordProperty("gains", std::to_string(spot->gain) + " estimated, " + std::to_string(gain) + " after mending");
  if (kind != "low_occupancy") {
    EXPECT_EQ(hotspot_named(mended, kind), nullptr) << describe(mended, source);
  }
}

INSTANTIATE_TEST_SUITE_P(Diagnosis, Mending,
                         testing::Values(Fault{0, "uncoalesced"}, Fault{1, "bank_conflicts"}, Fault{2, "divergence"},
                                         Fault{3, "fp64"}, Fault{4, "atomic_contention"}, Fault{5, "narrow_accesses"},
                                         Fault{6, "small_grid"}, Fault{7, "low_occupancy"}, Fault{8, "launch_overhead"},
                                         Fault{9, "spills"}),
                         testing::PrintToStringParamName());

TEST(Diagnosis, SharesTheTimeOutAndSurvivesStorage) {
  const WorkloadProfile profile = profile_of(1, false);
  EXPECT_NEAR(profile.kernels.at(0).share, 1, 1e-9);
  EXPECT_EQ(std::ranges::max(profile.line_costs, {}, &LineCost::share).line, line_naming("bank_conflicts"));
  double shares = 0;
  for (const LineCost& cost : profile.line_costs) shares += cost.share;
  EXPECT_NEAR(shares, 0.85, 0.15);

  const Evaluation stored = evaluation_from_json(evaluation_to_json({.workloads = {profile}}));
  EXPECT_EQ(describe(stored.workloads.at(0), source), describe(profile, source));
  const LineCost dearest = std::ranges::max(stored.workloads[0].line_costs, {}, &LineCost::share);
  const KernelProfile& kernel = stored.workloads[0].kernels.at(0);
  EXPECT_EQ(dearest.kernel, kernel.name);
  for (const NamedValues* part : {&dearest.counters, &kernel.counters}) {
    EXPECT_EQ(value_named(*part, "shared_bank_conflicts"), value_named(profile.counters, "shared_bank_conflicts"));
  }
  EXPECT_EQ(value_named(dearest.counters, "global_load_sectors"), std::nullopt);
}

TEST(Diagnosis, ComesFromTheCardsCountersWhereTheEmulatorHasNone) {
  const auto hotspots = [](double conflicts) {
    WorkloadProfile profile{.counter_source = CounterSource::card};
    add_card_counters(profile, {{"shared_wavefronts", 3200},
                                {"shared_bank_conflicts", conflicts},
                                {"global_load_requests", 100},
                                {"global_load_sectors", 1600},
                                {"threads_per_instruction", 32},
                                {"stall_mio_throttle", 5},
                                {"stall_long_scoreboard", 4}});
    return profile.hotspots;
  };
  EXPECT_THAT(hotspots(30), testing::IsEmpty());
  const std::vector<Hotspot> found = hotspots(3100);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].message, "bank conflicts: 32.0 times the fewest wavefronts");
  EXPECT_NEAR(found[0].gain, 1.94, 0.01);
}

TEST(MachineCode, IsCountedByWidthAndPlacedOnLines) {
  const Disassembly kernels = parse_disassembly(R"(
.text._Z1kPf:
	//## File "/cuda/include/crt/mma.hpp", line 634 inlined at "/tmp/a/kernel.cu", line 3
	//## File "/tmp/a/kernel.cu", line 3 inlined at "/tmp/a/kernel.cu", line 12
	//## File "/tmp/a/kernel.cu", line 12
        /*0000*/                   HMMA.16816.F32 R12, R20.reuse, R12, RZ ;
        /*0010*/              @!P0 LDG.E.128.CONSTANT R4, desc[UR4][R2.64] ;
.L_x_1:
        /*0020*/                   STL [R1+0x8], R27   (*"SpillRefill"*);
	//## File "/tmp/a/kernel.cu", line 13
        /*0030*/                   LDG.E.LTC128B R8, desc[UR4][R2.64] ;
        /*0040*/                   LDL.U8 R9, [R3] ;
        /*0050*/                   NOP;
)");
  const DisassembledKernel& kernel = kernels.at("_Z1kPf");
  EXPECT_EQ(kernel.code.instructions, 5);
  EXPECT_EQ(kernel.code.opcodes,
            (NamedValues{{"HMMA", 1}, {"LDG.128", 1}, {"LDG.32", 1}, {"LDL.8", 1}, {"STL.32", 1}}));
  EXPECT_EQ(kernel.spills_by_line, (std::map<int, int>{{3, 1}}));
}

TEST(MachineCode, ConfirmsVectorLoadsAndPlacesSpills) {
  if (!find_nvdisasm()) GTEST_SKIP() << "nvdisasm is not installed";
  Evaluation evaluation{.workloads = {profile_of(5, false), profile_of(5, true), profile_of(9, false)}};
  add_machine_code(evaluation, shared_bench().baseline.program().code);
  ASSERT_THAT(evaluation.warnings, testing::IsEmpty());
  EXPECT_THAT(describe(evaluation.workloads[0], source), HasSubstr("; no wide global loads"));
  EXPECT_THAT(describe(evaluation.workloads[1], source), HasSubstr("LDG.128 ×1, STG.128 ×1"));
  const Hotspot* spills = hotspot_named(evaluation.workloads[2], "spills");
  ASSERT_NE(spills, nullptr);
  EXPECT_EQ(spills->line, line_naming("spills"));
}

}  // namespace
}  // namespace warpsmith::diagnosis_test
