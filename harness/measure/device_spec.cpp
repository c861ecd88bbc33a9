#include "harness/measure/device_spec.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith {
namespace {

template <class T>
using Key = std::pair<const char*, T DeviceSpec::*>;

constexpr std::array<Key<int>, 8> whole_keys{{
    {"compute_capability", &DeviceSpec::compute_capability},
    {"sms", &DeviceSpec::sms},
    {"shared_per_sm_kib", &DeviceSpec::shared_per_sm_kib},
    {"shared_per_block_kib", &DeviceSpec::shared_per_block_kib},
    {"shared_reserved_kib", &DeviceSpec::shared_reserved_kib},
    {"registers_per_sm", &DeviceSpec::registers_per_sm},
    {"max_warps_per_sm", &DeviceSpec::max_warps_per_sm},
    {"max_blocks_per_sm", &DeviceSpec::max_blocks_per_sm},
}};

constexpr std::array<Key<double>, 12> real_keys{{
    {"clock_mhz", &DeviceSpec::clock_mhz},
    {"memory_gib", &DeviceSpec::memory_gib},
    {"l2_mib", &DeviceSpec::l2_mib},
    {"dram_gb_per_s", &DeviceSpec::dram_gb_per_s},
    {"fp32_tflops", &DeviceSpec::fp32_tflops},
    {"fp64_tflops", &DeviceSpec::fp64_tflops},
    {"tensor_fp16_tflops", &DeviceSpec::tensor_fp16_tflops},
    {"launch_us", &DeviceSpec::launch_us},
    {"l2_gb_per_s", &DeviceSpec::l2_gb_per_s},
    {"l1_latency_cycles", &DeviceSpec::l1_latency_cycles},
    {"l2_latency_cycles", &DeviceSpec::l2_latency_cycles},
    {"dram_latency_cycles", &DeviceSpec::dram_latency_cycles},
}};

constexpr std::array<Key<double>, 5> optional_keys{{
    {"tensor_fp16_sum_tflops", &DeviceSpec::tensor_fp16_sum_tflops},
    {"tensor_tf32_tflops", &DeviceSpec::tensor_tf32_tflops},
    {"tensor_fp8_tflops", &DeviceSpec::tensor_fp8_tflops},
    {"tensor_int8_tops", &DeviceSpec::tensor_int8_tops},
    {"tensor_fp64_tflops", &DeviceSpec::tensor_fp64_tflops},
}};

}  // namespace

DeviceSpec load_device_spec(const std::string& name) {
  const std::vector<std::string> known = device_spec_names();
  const auto found = std::ranges::find(known, lower_case(name), lower_case);
  if (found == known.end()) throw InputError("no device `" + name + "` is described\nhelp: " + suggestion(name, known));

  const TomlValue file = TomlValue::read(resource("configs/devices/" + *found + ".toml"));
  file.check_format(1);
  std::vector<std::string> keys{"format", "name"};
  for (const auto& key : whole_keys) keys.emplace_back(key.first);
  for (const auto& key : real_keys) keys.emplace_back(key.first);
  for (const auto& key : optional_keys) keys.emplace_back(key.first);
  file.allow_only(keys);

  const auto checked = [&](std::string_view key) -> const TomlValue& {
    const TomlValue& value = file.at(key);
    const bool may_be_zero = key == "shared_reserved_kib" && value.number() == 0;
    if (!may_be_zero && !(value.number() > 0 && value.number() < 1e7))
      value.fail("it must be between 0 and 10 million");
    return value;
  };
  DeviceSpec spec{.name = file.at("name").text()};
  for (const auto& [key, member] : whole_keys) spec.*member = static_cast<int>(checked(key).integer());
  for (const auto& [key, member] : real_keys) spec.*member = checked(key).number();
  for (const auto& [key, member] : optional_keys) {
    if (file.find(key) != nullptr) spec.*member = checked(key).number();
  }
  return spec;
}

std::vector<std::string> device_spec_names() {
  std::set<std::string> names;
  for (const Path& root : {shipped_folder(), config_folder()}) {
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(root / "configs/devices", missing)) {
      if (entry.path().extension() == ".toml") names.insert(entry.path().stem());
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace warpsmith
