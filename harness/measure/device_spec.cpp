#include "harness/measure/device_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <set>
#include <variant>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/measure/architecture.hpp"
#include "harness/measure/occupancy.hpp"

namespace warpsmith {
namespace {

/// A key of a device's file. Its range is far wider than GPUs vary, and only catches a wrong unit.
struct Figure {
  const char* key;
  std::variant<int DeviceSpec::*, double DeviceSpec::*> member;
  double least;
  double most;
  const char* help;
};

constexpr auto required_figures = std::to_array<Figure>({
    {"compute_capability", &DeviceSpec::compute_capability, 70, 999, "write it without its point, as 86 for 8.6"},
    {"sms", &DeviceSpec::sms, 1, 1024, "it counts streaming multiprocessors, not cores"},
    {"shared_per_sm_kib", &DeviceSpec::shared_per_sm_kib, 48, 256, "it is in KiB"},
    {"shared_per_block_kib", &DeviceSpec::shared_per_block_kib, 48, 256, "it is in KiB"},
    {"shared_reserved_kib", &DeviceSpec::shared_reserved_kib, 0, 16, "it is in KiB"},
    {"registers_per_sm", &DeviceSpec::registers_per_sm, 32768, 262144, "it counts 32-bit registers"},
    {"max_warps_per_sm", &DeviceSpec::max_warps_per_sm, 32, 128, "it counts warps of 32 threads"},
    {"max_blocks_per_sm", &DeviceSpec::max_blocks_per_sm, 1, 128, "it counts blocks"},
    {"clock_mhz", &DeviceSpec::clock_mhz, 100, 10000, "it is in MHz"},
    {"memory_gib", &DeviceSpec::memory_gib, 0.5, 8192, "it is in GiB"},
    {"l2_mib", &DeviceSpec::l2_mib, 0.1, 4096, "it is in MiB"},
    {"dram_gb_per_s", &DeviceSpec::dram_gb_per_s, 20, 100000, "it is in GB/s"},
    {"fp32_tflops", &DeviceSpec::fp32_tflops, 0.01, 10000, "it is in TFLOP/s"},
    {"fp64_tflops", &DeviceSpec::fp64_tflops, 0.0001, 10000, "it is in TFLOP/s"},
    {"tensor_fp16_tflops", &DeviceSpec::tensor_fp16_tflops, 0.01, 100000, "it is in TFLOP/s"},
});

constexpr auto optional_figures = std::to_array<Figure>({
    {"tensor_fp16_sum_tflops", &DeviceSpec::tensor_fp16_sum_tflops, 0.01, 100000, "it is in TFLOP/s"},
    {"tensor_tf32_tflops", &DeviceSpec::tensor_tf32_tflops, 0.01, 100000, "it is in TFLOP/s"},
    {"tensor_fp8_tflops", &DeviceSpec::tensor_fp8_tflops, 0.01, 100000, "it is in TFLOP/s"},
    {"tensor_int8_tops", &DeviceSpec::tensor_int8_tops, 0.01, 100000, "it is in TOP/s"},
    {"tensor_fp64_tflops", &DeviceSpec::tensor_fp64_tflops, 0.01, 100000, "it is in TFLOP/s"},
    {"launch_us", &DeviceSpec::launch_us, 0.1, 100, "it is in microseconds"},
    {"l2_gb_per_s", &DeviceSpec::l2_gb_per_s, 20, 1000000, "it is in GB/s"},
    {"l1_latency_cycles", &DeviceSpec::l1_latency_cycles, 1, 10000, "it is in cycles"},
    {"l2_latency_cycles", &DeviceSpec::l2_latency_cycles, 1, 10000, "it is in cycles"},
    {"dram_latency_cycles", &DeviceSpec::dram_latency_cycles, 1, 10000, "it is in cycles"},
});

void read_figure(const Figure& figure, const TomlValue& value, DeviceSpec& spec) {
  const auto* whole = std::get_if<int DeviceSpec::*>(&figure.member);
  const double number = value.number();
  if (!(number >= figure.least && number <= figure.most) || (whole != nullptr && number != std::trunc(number))) {
    value.fail(fmt::format("`{}` must be {}from {} to {}", figure.key, whole != nullptr ? "a whole number " : "",
                           figure.least, figure.most),
               figure.help);
  }
  if (whole != nullptr) {
    spec.** whole = static_cast<int>(number);
  } else {
    spec.*std::get<double DeviceSpec::*>(figure.member) = number;
  }
}

/// True too where the toolkit does not know the architecture, which is said when the device is used.
bool holds_its_largest_block(const DeviceSpec& spec) try {
  return occupancy(spec, {.registers = 32}, 32, std::size_t{1024} * spec.shared_per_block_kib).blocks_per_sm > 0;
} catch (const EnvironmentError&) {
  return true;
}

void check_consistency(const DeviceSpec& spec, const TomlValue& file) {
  if (trim(spec.name).empty() || spec.name.size() > 100 ||
      std::ranges::any_of(spec.name, [](unsigned char letter) { return letter < ' '; })) {
    file.at("name").fail("`name` must be one line of 1 to 100 bytes");
  }
  if (spec.shared_per_block_kib + spec.shared_reserved_kib > spec.shared_per_sm_kib) {
    file.at("shared_per_block_kib").fail("with `shared_reserved_kib`, it must fit in `shared_per_sm_kib`");
  }
  if (!holds_its_largest_block(spec)) {
    file.at("shared_per_sm_kib")
        .fail(fmt::format("no SM of compute capability {} has this much shared memory", spec.compute_capability),
              "copy the three `shared_` figures from a shipped device of that capability");
  }
  const double lanes = spec.fp32_tflops * 1e6 / (2 * spec.sms * spec.clock_mhz);
  if (lanes < 16 || lanes > 512) {
    file.at("fp32_tflops")
        .fail(fmt::format("with `sms` and `clock_mhz` it makes {:.3g} lanes an SM, where GPUs have 64 or 128", lanes),
              "check the units");
  }
  if (spec.fp64_tflops > spec.fp32_tflops)
    file.at("fp64_tflops").fail("it must not be above `fp32_tflops`", "check the units");
}

DeviceSpec read_device_file(const Path& path) {
  const TomlValue file = TomlValue::read(path);
  file.check_format(1);
  std::vector<std::string> keys{"format", "name"};
  std::ranges::transform(required_figures, std::back_inserter(keys), &Figure::key);
  std::ranges::transform(optional_figures, std::back_inserter(keys), &Figure::key);
  file.allow_only(keys);

  DeviceSpec spec{.name = file.at("name").text()};
  for (const Figure& figure : required_figures) read_figure(figure, file.at(figure.key), spec);
  for (const Figure& figure : optional_figures) {
    if (const TomlValue* value = file.find(figure.key)) read_figure(figure, *value, spec);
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
  if (lower_case(name).ends_with(".toml")) return read_device_file(name);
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
  const auto add = [&](auto member) { figures += fmt::format("{:.6g} ", static_cast<double>(spec.*member)); };
  for (const Figure& figure : required_figures) std::visit(add, figure.member);
  for (const Figure& figure : optional_figures) std::visit(add, figure.member);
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
