#include <gmock/gmock.h>

#include <bit>

#include "gpu_check/bare_device.hpp"
#include "harness/launch/tensor_map.hpp"
#include "tests/fake_driver/launches.hpp"
#include "tests/gpu/fake_gpu.hpp"

namespace warpsmith::launches_test {
namespace {

using testing::ElementsAre;

using Launches = FakeGpu;

constexpr SamplingRule two_rounds{.warm_up = {}, .fewest_rounds = 2, .most_rounds = 2};

TEST_F(Launches, CarryTheirClusterToTheDriverAndToReplays) {
  const Address size = upload(std::vector{0});
  Launch launch = call("cluster_size", size);
  launch.shape.grid = {32};
  launch.shape.cluster = {4};
  gpu().launch(launch);
  EXPECT_THAT(download<int>(size, 1), ElementsAre(4));
  EXPECT_EQ(gpu().resident_clusters(launch), 12) << "the SMs alone would hold 16";

  launch.shape.cluster = {16};
  launch.starts_early = true;
  const LaunchPlan plan{{{launch}}};
  std::ignore = gpu().time({.plans = {&plan}, .rule = two_rounds});
  EXPECT_THAT(download<int>(size, 1), ElementsAre(16));

  launch.shape.cluster = {3};
  EXPECT_EQ(finding_of(launch).verdict, Verdict::launch_error);
}

TEST_F(Launches, TakeTensorMapsFromTheDriver) {
  TensorMap map{.address = upload(std::vector<float>(256)),
                .extents = {32, 8},
                .strides = {128},
                .box = {16, 4},
                .steps = {1, 2},
                .rank = 2,
                .type = TensorMap::Type::f32,
                .swizzle = TensorMap::Swizzle::bytes_64,
                .l2_promotion = 3,
                .fills_with_nan = 1};
  const TensorMapBytes encoded = gpu().encode(map);
  EXPECT_EQ(gpu_check::open_bare_device(0, false)->encode(map), encoded) << "as ncu and compute-sanitizer see it";
  map.ignored = fake::driver_mark;
  EXPECT_EQ(encoded, std::bit_cast<TensorMapBytes>(map));
  map.box[0] = 32;
  EXPECT_THROW(std::ignore = gpu().encode(map), Rejection);
}

TEST_F(Launches, ReplayRowsAndDownloadsAsOneTransferEach) {
  const Address x = upload(std::vector<char>{1, 2, 3, 4, 5, 6, 7, 8});
  const Address y = upload(std::vector<char>(6), "y");
  gpu().repeat({Fill{{x, 1}, std::byte{9}}, 2, 4});
  const LaunchPlan plan{{{Rows{Copy{{y, 2}, x}, 2, 3, 4}}, {Download{{y, 6}}}}};
  EXPECT_NEAR(gpu().time({.plans = {&plan}, .rule = two_rounds}).at(0).median_us(), 2, 0.1);
  EXPECT_THAT(download<char>(y, 6), ElementsAre(9, 2, 0, 9, 6, 0));
}

TEST_F(Launches, FindNoPartOfL2SetAsideInAColdTiming) {
  const LaunchPlan plan{{{call("add_to_total", 1)}}};
  hooks().persisting_bytes = 1 << 16;
  std::ignore = gpu().time({.plans = {&plan}, .rule = two_rounds});
  EXPECT_EQ(hooks().persisting_bytes, 0);
}

}  // namespace
}  // namespace warpsmith::launches_test
