#include "harness/device_choice.hpp"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/gpu/gpu.hpp"

namespace warpsmith {

std::string DeviceChoice::text() const {
  if (!gpu) return "emulator:" + emulated;
  return more_gpus.empty() ? "gpu:" + std::to_string(*gpu) : "gpu";
}

DeviceChoice choose_device(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string kind = lower_case(text.substr(0, colon));
  const std::string detail = colon == std::string::npos ? "" : text.substr(colon + 1);
  DeviceChoice choice;
  if (kind == "emulator") {
    // Workers and resumed runs have other working folders.
    if (!detail.empty())
      choice.emulated = lower_case(detail).ends_with(".toml") ? std::filesystem::absolute(detail).string() : detail;
    static_cast<void>(load_device_spec(choice.emulated));
    return choice;
  }
  int index = 0;
  const char* end = detail.data() + detail.size();
  const auto [last, error] = std::from_chars(detail.data(), end, index);
  const bool numbered = detail.empty() || (last == end && error == std::errc() && index >= 0);
  if (!(kind == "gpu" && numbered) && !(kind == "auto" && detail.empty())) {
    throw InputError(
        fmt::format("unknown device `{}`\nhelp: use auto, gpu, gpu:N, emulator or emulator:NAME, with one of: {}", text,
                    join(device_spec_names(), ", ")));
  }
  const GpuProbe probe = probe_gpus();
  if (index < std::ssize(probe.names)) {
    choice.gpu = index;
    // Times from different models could not be ranked together.
    for (int other = 1; detail.empty() && other < std::ssize(probe.names); ++other) {
      if (probe.names[other] == probe.names[0]) choice.more_gpus.push_back(other);
    }
  } else if (kind == "gpu") {
    throw EnvironmentError(probe.names.empty()
                               ? probe.problem
                               : fmt::format("there is no GPU {}; the last is gpu:{}", index, probe.names.size() - 1));
  } else if (probe.has_driver) {
    choice.warning = "using the emulator: " + probe.problem;
  }
  return choice;
}

}  // namespace warpsmith
