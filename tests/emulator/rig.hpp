#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {

/// CUDA source and its PTX. A line that ends in a comment can be found by that comment.
struct Compiled {
  std::string source;
  DeviceCode code;

  [[nodiscard]] int line_of(std::string_view mark) const;
};

/// In `source`, KERNEL stands for `extern "C" __global__ void`.
[[nodiscard]] Compiled compile(std::string source, const std::vector<std::string>& options = {});

/// A module whose kernel `k` has this body, and one pointer as its parameter `p`.
[[nodiscard]] Compiled assemble(std::string_view body, std::string_view before = "");

/// A small emulated GPU, with one module loaded.
class Rig {
 public:
  explicit Rig(const Compiled& compiled, const Settings& settings = {.instruction_budget = 50'000'000, .count = true});

  [[nodiscard]] Emulator& device() { return *device_; }
  [[nodiscard]] Module& module() { return *module_; }

  template <class T>
  [[nodiscard]] Address zeros(std::size_t count, const std::string& name = "out") {
    return device_->allocate(count * sizeof(T), name, sizeof(T));
  }

  template <class T>
  [[nodiscard]] Address upload(const std::vector<T>& values, const std::string& name = "in") {
    const Address address = zeros<T>(values.size(), name);
    device_->write(address, std::as_bytes(std::span(values)));
    return address;
  }

  template <class T>
  [[nodiscard]] std::vector<T> download(Address address, std::size_t count) {
    std::vector<T> values(count);
    device_->read(address, std::as_writable_bytes(std::span(values)));
    return values;
  }

  template <class... Arguments>
  LaunchCounters run(const std::string& kernel, LaunchShape shape, const Arguments&... arguments) {
    return launch(kernel, shape, {bytes_of(arguments)...});
  }

  /// The launch's finding, which is `correct` if there is none.
  template <class... Arguments>
  [[nodiscard]] Finding judge(const std::string& kernel, LaunchShape shape, const Arguments&... arguments) {
    return finding_of([&] { run(kernel, shape, arguments...); });
  }

  [[nodiscard]] static Finding finding_of(const std::function<void()>& action);

 private:
  template <class T>
  static Bytes bytes_of(const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return {bytes.begin(), bytes.end()};
  }

  LaunchCounters launch(const std::string& kernel, LaunchShape shape, std::vector<Bytes> arguments);

  std::unique_ptr<Emulator> device_;
  std::unique_ptr<Module> module_;
};

[[nodiscard]] inline LaunchShape shape(std::uint32_t blocks, std::uint32_t threads, std::uint32_t shared_bytes = 0) {
  return {{blocks}, {threads}, shared_bytes};
}

/// "verdict: message", so that one comparison shows both.
[[nodiscard]] std::string summary(const Finding& finding);

}  // namespace warpsmith::emulator
