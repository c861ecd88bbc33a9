#include "harness/measure/device_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/measure/architecture.hpp"
#include "harness/measure/device_figures.hpp"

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

constexpr std::array<Key<double>, 7> real_keys{{
    {"clock_mhz", &DeviceSpec::clock_mhz},
    {"memory_gib", &DeviceSpec::memory_gib},
    {"l2_mib", &DeviceSpec::l2_mib},
    {"dram_gb_per_s", &DeviceSpec::dram_gb_per_s},
    {"fp32_tflops", &DeviceSpec::fp32_tflops},
    {"fp64_tflops", &DeviceSpec::fp64_tflops},
    {"tensor_fp16_tflops", &DeviceSpec::tensor_fp16_tflops},
}};

constexpr std::array<Key<double>, 10> optional_keys{{
    {"tensor_fp16_sum_tflops", &DeviceSpec::tensor_fp16_sum_tflops},
    {"tensor_tf32_tflops", &DeviceSpec::tensor_tf32_tflops},
    {"tensor_fp8_tflops", &DeviceSpec::tensor_fp8_tflops},
    {"tensor_int8_tops", &DeviceSpec::tensor_int8_tops},
    {"tensor_fp64_tflops", &DeviceSpec::tensor_fp64_tflops},
    {"launch_us", &DeviceSpec::launch_us},
    {"l2_gb_per_s", &DeviceSpec::l2_gb_per_s},
    {"l1_latency_cycles", &DeviceSpec::l1_latency_cycles},
    {"l2_latency_cycles", &DeviceSpec::l2_latency_cycles},
    {"dram_latency_cycles", &DeviceSpec::dram_latency_cycles},
}};

void check_consistency(const DeviceSpec& spec, const TomlValue& file) {
  if (spec.compute_capability < 70 || spec.compute_capability > 999) {
    file.at("compute_capability").fail("write it without its point, as 86 for 8.6; the oldest supported is 70");
  }
  if (spec.shared_per_block_kib + spec.shared_reserved_kib > spec.shared_per_sm_kib) {
    file.at("shared_per_block_kib").fail("with `shared_reserved_kib`, it must fit in `shared_per_sm_kib`");
  }
  if (spec.shared_per_sm_kib > 256) file.at("shared_per_sm_kib").fail("it is in KiB, and at most 256");
  if (spec.max_warps_per_sm < 32 || spec.max_warps_per_sm > 128) {
    file.at("max_warps_per_sm").fail("it counts warps of 32 threads, from 32 to 128");
  }
  const double lanes = spec.fp32_tflops * 1e6 / (2 * spec.sms * spec.clock_mhz);
  if (lanes < 16 || lanes > 512) {
    file.at("fp32_tflops")
        .fail(fmt::format("with `sms` and `clock_mhz` it makes {:.3g} lanes an SM, where GPUs have 64 or 128; check "
                          "the units",
                          lanes));
  }
}

DeviceSpec read_device_file(const Path& path) {
  const TomlValue file = TomlValue::read(path);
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
  check_consistency(spec, file);
  return with_typical_figures(std::move(spec));
}

/// "GeForce RTX 3090", "rtx_3090" and "3090" are one name.
std::string plain_device_name(const std::string& name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  for (const char* brand : {"nvidia", "geforce", "rtx"}) plain = replace_all(plain, brand, "");
  return plain;
}

}  // namespace

DeviceSpec load_device_spec(const std::string& name) {
  if (name.ends_with(".toml")) return read_device_file(name);
  const std::vector<std::string> known = device_spec_names();
  const auto path_of = [](const std::string& stem) { return resource("configs/devices/" + stem + ".toml"); };
  auto found = std::ranges::find(known, name);
  if (found == known.end()) found = std::ranges::find(known, plain_device_name(name), plain_device_name);
  if (found != known.end()) return read_device_file(path_of(*found));
  for (const std::string& stem : known) {
    DeviceSpec spec = read_device_file(path_of(stem));
    if (plain_device_name(spec.name) == plain_device_name(name)) return spec;
  }
  throw InputError(
      fmt::format("no device `{}` is described\nhelp: {}\nhelp: to add one, use --device emulator:FILE.toml", name,
                  suggestion(name, known)));
}

std::string hash_of_figures(const DeviceSpec& spec) {
  std::string figures;
  for (const auto& [key, member] : whole_keys) figures += fmt::format("{} ", spec.*member);
  for (const auto& [key, member] : real_keys) figures += fmt::format("{:.6g} ", spec.*member);
  for (const auto& [key, member] : optional_keys) figures += fmt::format("{:.6g} ", spec.*member);
  return content_hash({figures});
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
