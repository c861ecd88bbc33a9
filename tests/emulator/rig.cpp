#include "tests/emulator/rig.hpp"

#include <algorithm>
#include <stdexcept>

#include "harness/compile/nvrtc.hpp"

namespace warpsmith::emulator {

int Compiled::line_of(std::string_view mark) const {
  const std::size_t at = source.find("// " + std::string(mark) + "\n");
  if (at == std::string::npos) throw std::logic_error("no line is marked " + std::string(mark));
  return static_cast<int>(std::ranges::count(std::string_view(source).substr(0, at), '\n')) + 1;
}

Compiled compile(std::string source, const std::vector<std::string>& options) {
  NvrtcInput input{.source = "#define KERNEL extern \"C\" __global__ void\n#line 1 \"kernel.cu\"\n" + source,
                   .options = options};
  input.options.insert(input.options.end(), {"-lineinfo", "-std=c++17"});
  if (std::ranges::none_of(options, [](const std::string& option) { return option.starts_with("-arch"); })) {
    input.options.emplace_back("-arch=compute_90");
  }
  NvrtcOutput output = run_nvrtc(input);
  if (!output.succeeded) throw std::logic_error(output.log);
  return {std::move(source), {.ptx = std::move(output.ptx)}};
}

Compiled assemble(std::string_view body, std::string_view before) {
  std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n";
  ptx.append(before).append("\n.visible .entry k(.param .u64 p)\n{\n").append(body).append("\n}\n");
  return {.code = {.ptx = std::move(ptx)}};
}

Rig::Rig(const Compiled& compiled, const Settings& settings)
    : device_(make_emulator({.name = "test",
                             .compute_capability = 90,
                             .sms = 4,
                             .shared_per_sm_kib = 228,
                             .max_warps_per_sm = 64,
                             .max_blocks_per_sm = 8})) {
  device_->settings() = settings;
  module_ = device_->load(compiled.code);
}

LaunchCounters Rig::launch(const std::string& kernel, LaunchShape shape, std::vector<Bytes> arguments) {
  const KernelInfo info{.symbol = kernel};
  device_->launch({module_.get(), &info, shape, std::move(arguments)});
  return device_->take_counters().at(0);
}

Finding Rig::finding_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Rejection& rejection) {
    return rejection.finding;
  }
  return {.verdict = Verdict::correct};
}

std::string summary(const Finding& finding) {
  return std::string(name_of(finding.verdict)) + (finding.message.empty() ? "" : ": " + finding.message);
}

}  // namespace warpsmith::emulator
