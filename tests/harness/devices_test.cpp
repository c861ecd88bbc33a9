#include <gtest/gtest.h>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/device_choice.hpp"
#include "harness/measure/occupancy.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::devices_test {
namespace {

TEST(Devices, EachShippedOneLoadsAndHoldsItsOwnLimits) {
  const std::vector<std::string> names = device_spec_names();
  EXPECT_GE(names.size(), 17);
  for (const std::string& name : names) {
    const DeviceSpec device = load_device_spec(name);
    EXPECT_EQ(occupancy(device, {.registers = 32}, 256, 0).blocks_per_sm, device.max_warps_per_sm / 8) << name;
    EXPECT_EQ(occupancy(device, {.registers = 32}, 32, device.shared_per_block_kib << 10).blocks_per_sm, 1) << name;
    EXPECT_GT(device.l2_gb_per_s, device.dram_gb_per_s) << name;
    EXPECT_GT(device.launch_us, 0) << name;
  }
}

TEST(Devices, AreFoundByTheirUsualSpellings) {
  for (const char* name : {"rtx3090", "RTX 3090", "rtx_3090", "3090", "NVIDIA GeForce RTX 3090"}) {
    EXPECT_EQ(load_device_spec(name).sms, 82) << name;
  }
  EXPECT_EQ(load_device_spec("H100 SXM").sms, 132);
  EXPECT_EQ(load_device_spec("h100_pcie").sms, 114);
  EXPECT_THROW(static_cast<void>(load_device_spec("h1000")), InputError);
}

TEST(Devices, AUsersFileIsReadAndItsFaultsAreNamed) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "mine.toml";
  const auto outcome = [&](const std::string& from, const std::string& to) -> std::string {
    write_file(file, edited(read_file(resource("configs/devices/l4.toml")), from, to));
    try {
      return std::to_string(load_device_spec(choose_device("emulator:" + file.string()).emulated).sms);
    } catch (const InputError& error) {
      return error.what();
    }
  };
  EXPECT_EQ(outcome("sms = 58", "sms = 60"), "60");
  EXPECT_PRED2(contains, outcome("sms = 58", "sm = 58"), "did you mean `sms`");
  EXPECT_PRED2(contains, outcome("sms = 58", "sms = 0"), "mine.toml:5");
  EXPECT_PRED2(contains, outcome("= 89", "= 8"), "as 86 for 8.6");
  EXPECT_PRED2(contains, outcome("= 89", "= 8.9"), "as 86 for 8.6");
  EXPECT_PRED2(contains, outcome("= 2040", "= 2.04"), "it is in MHz");
  EXPECT_PRED2(contains, outcome("= 2040", "= nan"), "`clock_mhz` must be from 100 to 10000");
  EXPECT_PRED2(contains, outcome("= 2040", "= 204"), "check the units");
  EXPECT_PRED2(contains, outcome("= 300", "= 0.3"), "it is in GB/s");
  EXPECT_PRED2(contains, outcome("= 65536", "= 64"), "it counts 32-bit registers");
  EXPECT_PRED2(contains, outcome("sm_kib = 100", "sm_kib = 228"), "no SM of compute capability 89");
  EXPECT_PRED2(contains, outcome("NVIDIA L4", ""), "`name` must be one line");
  EXPECT_PRED2(contains, outcome("= 99", "= 128"), "must fit in `shared_per_sm_kib`");
}

TEST(Occupancy, FollowsRegistersAndSharedMemory) {
  const DeviceSpec h100 = load_device_spec("H100");
  EXPECT_EQ(occupancy(h100, {.registers = 65}, 256, 0).blocks_per_sm, 3);
  EXPECT_EQ(occupancy(h100, {.registers = 65}, 256, 0).limit, "registers");
  EXPECT_EQ(occupancy(h100, {.registers = 32}, 256, 100'000).blocks_per_sm, 2);
  EXPECT_EQ(occupancy(h100, {.registers = 128}, 1024, 0).blocks_per_sm, 0);
  DeviceSpec narrow = h100;
  narrow.max_blocks_per_sm = 5;
  EXPECT_EQ(occupancy(narrow, {.registers = 32}, 32, 0).blocks_per_sm, 5);
}

}  // namespace
}  // namespace warpsmith::devices_test
