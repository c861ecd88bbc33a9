#include "agents/roles/device_sheet.hpp"

#include <array>

#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "harness/measure/device_spec.hpp"
#include "knowledge_base/steering.hpp"

namespace warpsmith::agents {
namespace {

struct Ability {
  const char* name;
  int first;  ///< Compute capability, as is the next.
  int last = 999;
  bool is_emulated = true;
};

constexpr std::array abilities{
    Ability{"fp16 tensor cores (`wmma`, `mma.sync`)", 70},
    Ability{"int8 tensor cores and `ldmatrix`", 75},
    Ability{"bf16, tf32 and fp64 tensor cores", 80},
    Ability{"`cp.async`, `mbarrier` and `redux.sync`", 80},
    Ability{"fp8 tensor cores", 89},
    Ability{"TMA (`cp.async.bulk`), `stmatrix` and clusters", 90},
    Ability{"`wgmma`", 90, 90},
    Ability{"`tcgen05`", 100, 110, false},
    Ability{"fp4 and block-scaled tensor cores", 100, 999, false},
};

/// The device's own description, else any of its architecture, which has the same limits for each SM.
std::optional<DeviceSpec> nearest_spec(const DeviceName& device) {
  std::optional<DeviceSpec> nearest;
  for (const std::string& name : device_spec_names()) {
    DeviceSpec spec = load_device_spec(name);
    if (spec.name == device.name) return spec;
    if (spec.architecture() == device.architecture) nearest = std::move(spec);
  }
  return nearest;
}

}  // namespace

std::string device_sheet(const DeviceName& device) {
  const bool is_emulated = device.kind == "emulator";
  const int capability = compute_capability_of(device.architecture);
  std::vector<std::string> has;
  std::vector<std::string> lacks;
  for (const auto& [name, first, last, in_emulator] : abilities) {
    (capability >= first && capability <= last && (in_emulator || !is_emulated) ? has : lacks).emplace_back(name);
  }
  TemplateFields fields{{"name", device.name},
                        {"architecture", device.architecture},
                        {"has", join(has, "; ")},
                        {"lacks", join(lacks, "; ")},
                        switch_field("is_emulated", is_emulated)};
  if (const std::optional<DeviceSpec> spec = nearest_spec(device)) {
    fields.insert(fields.end(), {{"sms", spec->name == device.name ? std::to_string(spec->sms) : ""},
                                 {"warps", std::to_string(spec->max_warps_per_sm)},
                                 {"registers", std::to_string(spec->registers_per_sm)},
                                 {"shared_kib", std::to_string(spec->shared_per_sm_kib)},
                                 {"block_kib", std::to_string(spec->shared_per_block_kib)}});
  }
  return std::string(trim(fill_template("prompts/device.md", fields)));
}

}  // namespace warpsmith::agents
