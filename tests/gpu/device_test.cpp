#include <gmock/gmock.h>

#include <cmath>
#include <thread>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/gpu/ceiling_kernels.hpp"
#include "tests/gpu/fake_gpu.hpp"

namespace warpsmith::device_test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<float> ones(32, 1.0F);

using Opening = FakeGpu;

TEST_F(Opening, ListsTheCards) {
  inject("CARDS", "2");
  const GpuProbe probe = probe_gpus();
  EXPECT_THAT(probe.names, ElementsAre("Fake GPU", "Fake GPU"));
  EXPECT_TRUE(probe.has_driver);
  EXPECT_EQ(probe.problem, "");
  EXPECT_THAT(trouble_with([] { std::ignore = open_gpu(2); }), HasSubstr("there is no GPU 2: the driver sees 2"));
}

TEST_F(Opening, TellsAnUnusableDriverFromNone) {
  inject("CARDS", "0");
  EXPECT_TRUE(probe_gpus().has_driver);
  EXPECT_THAT(probe_gpus().problem, HasSubstr("CUDA_VISIBLE_DEVICES"));

  inject("DRIVER_VERSION", "11080");
  EXPECT_TRUE(probe_gpus().has_driver);
  EXPECT_THAT(probe_gpus().problem, AllOf(HasSubstr("too old: it runs CUDA 11.8"), HasSubstr("install a driver")));

  inject("DRIVER_VERSION", "stub");
  EXPECT_FALSE(probe_gpus().has_driver);
  EXPECT_THAT(probe_gpus().problem, HasSubstr("the toolkit's stub"));
}

TEST_F(Opening, NeedsOnlyTheFirstDriverOfTheToolkitsMajorVersion) {
  inject("DRIVER_VERSION", std::to_string(toolkit().version / 1000 * 1000));
  EXPECT_EQ(probe_gpus().problem, "");
}

TEST_F(Opening, ABusyCardGetsARemedy) {
  inject("BUSY", "1");
  EXPECT_THAT(trouble_with([&] { gpu(); }), AllOf(HasSubstr("the card is busy"), HasSubstr("--device gpu:N")));
}

class Ceilings : public FakeGpu {
 protected:
  Path saved_file() {
    gpu();
    return *std::filesystem::directory_iterator(cache_folder() / "ceilings");
  }
};

TEST_F(Ceilings, MatchTheFakeCardsClock) {
  const DeviceSpec& spec = gpu().spec();
  EXPECT_EQ(spec.architecture(), "sm_90a");
  EXPECT_EQ(spec.sms, 2);
  EXPECT_EQ(spec.l2_mib, 0.25);
  EXPECT_EQ(spec.shared_per_block_kib, 227);
  EXPECT_EQ(spec.max_warps_per_sm, 64);

  // A warp's instruction takes 5 ns, a launch 2 µs, and the driver copies 40 bytes a nanosecond.
  const double fused_tflops = 64 / 5e3;
  EXPECT_NEAR(spec.fp32_tflops, fused_tflops, 0.05 * fused_tflops);
  EXPECT_NEAR(spec.fp64_tflops, fused_tflops, 0.05 * fused_tflops);
  EXPECT_NEAR(spec.dram_gb_per_s, 80, 4);
  EXPECT_NEAR(spec.launch_us, 2, 0.05);
  EXPECT_GT(spec.tensor_fp16_tflops, spec.fp32_tflops);
  EXPECT_THAT((std::vector{spec.l2_gb_per_s, spec.l1_latency_cycles, spec.l2_latency_cycles, spec.dram_latency_cycles}),
              Each(testing::Gt(0)));
}

TEST_F(Ceilings, DramIsAtLeastWhatItsClockAndWidthGive) {
  const Path file = saved_file();
  const std::string usual = read_file(file);
  std::filesystem::remove(file);
  replace_worker();
  inject("BUS_WIDTH", "512");
  EXPECT_EQ(gpu().spec().dram_gb_per_s, 128);
  write_file(file, usual);
}

TEST_F(Ceilings, AreMeasuredOnce) {
  const double measured = gpu().spec().fp32_tflops;
  replace_worker();
  inject("FAULTING_KERNEL", "fp32_rate");
  EXPECT_EQ(gpu().spec().fp32_tflops, measured);
}

TEST_F(Ceilings, AFileOfAnotherFormatOrDamagedIsNotTrustedAndOurFaultBlamesNoCandidate) {
  const Path file = saved_file();
  const std::string good = read_file(file);
  inject("FAULTING_KERNEL", "copy");
  for (const std::string& bad : {replace_all(good, "format = ", "format = 9"), good.substr(0, good.size() / 2)}) {
    replace_worker();
    write_file(file, bad);
    EXPECT_THAT(trouble_with([&] { gpu(); }), HasSubstr("measuring the ceilings of the Fake GPU failed"));
  }
  write_file(file, good);
}

TEST_F(Ceilings, ThoseOfASharedCardAreNotKept) {
  const Path file = saved_file();
  const std::string good = read_file(file);
  replace_worker();
  std::filesystem::remove(file);
  inject("PROCESSES", "200");
  EXPECT_GT(gpu().spec().fp32_tflops, 0);
  EXPECT_FALSE(std::filesystem::exists(file));
  write_file(file, good);
}

TEST(CeilingKernels, TheTensorKernelCompilesForEachGeneration) {
  for (const int capability : {75, 80, 90}) {
    EXPECT_THAT(gpu::compile_tensor_kernel({.compute_capability = capability}),
                HasSubstr(capability == 90   ? "m64n128k16"
                          : capability == 80 ? "m16n8k16"
                                             : "m16n8k8"));
  }
}

using Running = FakeGpu;

TEST_F(Running, MovesDataAndLaunches) {
  const Address x = upload(ones);
  const Address y = gpu().allocate(128, "y", 4);
  EXPECT_EQ(x % 256, 0);
  gpu().launch(call("scale", x, 3.0F));
  gpu().copy({{y, 128}, x});
  gpu().fill({{x, 128}, std::byte{0}});
  EXPECT_THAT(download<float>(y, 32), Each(3.0F));
  EXPECT_THAT(download<float>(x, 32), Each(0.0F));
  EXPECT_EQ(warnings(), "");
}

TEST_F(Running, EmptyTensorsAreFine) {
  const Address empty = upload(std::vector<float>());
  gpu().fill({{empty, 0}});
  gpu().copy({{empty, 0}, empty});
  EXPECT_THAT(finding_of(call("poke", empty, 0LL)).message, HasSubstr("which has 0 elements"));
}

TEST_F(Running, WorksFromAnotherThread) {
  const Address x = upload(ones);
  const Launch launch = call("scale", x, 2.0F);
  std::thread([&] { EXPECT_EQ(trouble_with([&] { gpu().launch(launch); }), ""); }).join();
  EXPECT_THAT(download<float>(x, 32), Each(2.0F));
}

TEST_F(Running, VariablesKeepTheirValues) {
  const Extent total = module().variable("total").value();
  gpu().launch(call("add_to_total", 1));
  gpu().launch(call("add_to_total", 2));
  EXPECT_EQ(total.bytes, 4);
  EXPECT_THAT(download<int>(total.address, 1), ElementsAre(5 + 32 * 3));
  EXPECT_FALSE(module().variable("missing"));
}

TEST_F(Running, OptsInToSharedMemoryUpToTheCardsLimit) {
  const Address x = upload(ones);
  Launch launch = call("use_shared", x, 25'000 - 1);
  launch.shape.dynamic_shared_bytes = 100'000;
  gpu().launch(launch);
  EXPECT_EQ(download<float>(x, 1)[0], 31);

  launch.shape.dynamic_shared_bytes = 300'000;
  const Finding finding = finding_of(launch);
  EXPECT_EQ(finding.verdict, Verdict::launch_error);
  EXPECT_THAT(finding.message, HasSubstr("a block can have 232448"));
}

TEST_F(Running, ARefusedLaunchLeavesTheCardUsable) {
  Launch launch = call("scale", upload(ones), 2.0F);
  launch.shape.block = {2048};
  EXPECT_EQ(finding_of(launch).verdict, Verdict::launch_error);
  launch.shape.block = {32};
  EXPECT_EQ(finding_of(launch).verdict, Verdict::correct);
}

TEST_F(Running, TooLittleMemoryNamesTheSizeAndReleasingMakesRoom) {
  gpu();
  inject("MEMORY_MIB", "16");
  const Address first = gpu().allocate(10 << 20, "a", 4);
  EXPECT_THAT(trouble_with([&] { std::ignore = gpu().allocate(10 << 20, "b", 4); }),
              AllOf(HasSubstr("10.1 MiB for `b`"), HasSubstr("too little free memory")));
  EXPECT_THAT(trouble_with([&] { std::ignore = gpu().allocate(SIZE_MAX, "c", 4); }), HasSubstr("too little"));
  gpu().release(first);
  EXPECT_EQ(trouble_with([&] { std::ignore = gpu().allocate(10 << 20, "b", 4); }), "");
}

using Guards = FakeGpu;

TEST_F(Guards, NameTheTensorAndTheElement) {
  upload(ones, "bystander");
  const Address y = upload(ones, "y");
  const Finding after = finding_of(call("poke", y, 32LL));
  EXPECT_EQ(after.verdict, Verdict::memory_error);
  EXPECT_EQ(after.message, "`poke` wrote past the end of `y`, which has 32 elements: element 32");
  EXPECT_EQ(finding_of(call("poke", y, -3LL)).message,
            "`poke` wrote before the start of `y`, which has 32 elements: element -3");
  // The zones were mended, and the ends themselves are fine.
  EXPECT_EQ(finding_of(call("poke", y, 0LL)).verdict, Verdict::correct);
  EXPECT_EQ(finding_of(call("poke", y, 31LL)).verdict, Verdict::correct);
  EXPECT_FALSE(gpu().is_lost());
}

TEST_F(Guards, CatchACopyThatOverrunsBothTensorsByAnyNumberOfBytes) {
  for (std::size_t size = 27; size <= 32; ++size) {
    const Address from = upload(std::vector<char>(size, 1), "from");
    const Address to = upload(std::vector<char>(size, 2), "to");
    EXPECT_EQ(finding_of(call("copy_bytes", to, from)).verdict, size == 32 ? Verdict::correct : Verdict::memory_error);
  }
}

TEST_F(Guards, AStrayReadGivesNaN) {
  const Address x = upload(ones);
  EXPECT_TRUE(std::isnan(download<float>(x + 128, 1)[0]));
  EXPECT_TRUE(std::isnan(download<double>(x - 8, 1)[0]));
}

// The fake aborts on any call that would block on a hung card, so these also test every destructor.
using Faults = FakeGpu;

TEST_F(Faults, AWildAddressCostsOneWorker) {
  const Address x = upload(ones);
  const Finding finding = finding_of(call("poke", x, 1LL << 28));
  EXPECT_EQ(finding.verdict, Verdict::memory_error);
  EXPECT_EQ(finding.message, "`poke` read or wrote an address outside any allocation (CUDA_ERROR_ILLEGAL_ADDRESS)");
  EXPECT_TRUE(gpu().is_lost());
  // The next candidate is not blamed.
  EXPECT_THAT(trouble_with([&] { gpu().launch(call("scale", x, 2.0F)); }), HasSubstr("lost to an earlier fault"));
  replace_worker();
  EXPECT_EQ(finding_of(call("scale", upload(ones), 2.0F)).verdict, Verdict::correct);
}

TEST_F(Faults, EachHasItsVerdict) {
  inject("FAULTING_KERNEL", "scale");
  for (const auto& [code, verdict] : {std::pair{716, Verdict::memory_error},
                                      {714, Verdict::memory_error},
                                      {710, Verdict::launch_error},
                                      {719, Verdict::launch_error},
                                      {702, Verdict::timeout}}) {
    inject("FAULT_CODE", std::to_string(code));
    EXPECT_EQ(finding_of(call("scale", upload(ones), 2.0F)).verdict, verdict) << code;
    EXPECT_TRUE(gpu().is_lost());
    replace_worker();
  }
}

TEST_F(Faults, BadHardwareIsNoVerdict) {
  inject("FAULTING_KERNEL", "scale");
  inject("FAULT_CODE", "214");  // ECC
  EXPECT_THAT(trouble_with([&] { gpu().launch(call("scale", upload(ones), 2.0F)); }),
              HasSubstr("no fault of the kernel"));
  EXPECT_TRUE(gpu().is_lost());
}

TEST_F(Faults, AHangIsATimeout) {
  const Address x = upload(ones);
  inject("INSTRUCTION_LIMIT", "100000");
  gpu().set_time_limit(Seconds(0.02));
  const Finding finding = finding_of(call("spin", x));
  EXPECT_EQ(finding.verdict, Verdict::timeout);
  EXPECT_EQ(finding.message, "`spin` had not finished after 0.02 s on the GPU");
  EXPECT_TRUE(gpu().is_lost());
  gpu().release(x);
}

TEST_F(Faults, ASharedCardGetsLonger) {
  gpu().set_time_limit(Seconds(0.01));
  inject("HANGING_KERNEL", "scale");
  inject("PROCESSES", "200");
  EXPECT_THAT(finding_of(call("scale", upload(ones), 2.0F)).message, HasSubstr("after 0.04 s"));
  EXPECT_THAT(warnings(), HasSubstr("another program is using GPU 0"));
}

// Two locks in one process exclude each other just as two in different processes do.
TEST(CardLock, AdmitsOneHolderWhoMayNest) {
  const TemporaryFolder folder;
  gpu::CardLock first(folder.path() / "lock");
  {
    gpu::CardLock second(folder.path() / "lock");
    EXPECT_EQ(first.members(), 2);
    ASSERT_TRUE(first.acquire({}) && first.acquire({}));
    first.release();
    EXPECT_FALSE(second.acquire({}));
    first.release();
    EXPECT_TRUE(second.acquire({}));
    EXPECT_FALSE(first.acquire({}));
  }
  // As when a worker is killed.
  EXPECT_EQ(first.members(), 1);
  EXPECT_TRUE(first.acquire({}));
}

TEST(CardLock, WithoutAFileNothingWaits) {
  const TemporaryFolder folder;
  gpu::CardLock lock(folder.path() / "missing/lock");
  EXPECT_FALSE(lock.is_usable());
  EXPECT_TRUE(lock.acquire({}));
}

}  // namespace
}  // namespace warpsmith::device_test
