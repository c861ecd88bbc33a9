#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "harness/base/launch_shape.hpp"
#include "harness/compile/program.hpp"
#include "harness/measure/device_spec.hpp"

namespace warpsmith {

struct Extent {
  Address address = 0;
  std::size_t bytes = 0;
};

/// Device code, loaded. Its variables keep their values from one launch to the next.
class Module {
 public:
  virtual ~Module() = default;

  /// A __device__ or __constant__ variable, by its symbol.
  [[nodiscard]] virtual std::optional<Extent> variable(const std::string& symbol) = 0;
};

struct Launch {
  Module* module = nullptr;
  const KernelInfo* kernel = nullptr;
  LaunchShape shape;
  std::vector<Bytes> arguments;
};

struct Fill {
  Extent to;
  std::byte value{};
};

struct Copy {
  Extent to;
  Address from = 0;
};

struct Upload {
  Address to = 0;
  Bytes data;
};

struct RecordEvent {
  std::uint32_t event = 0;
};

struct WaitForEvent {
  std::uint32_t event = 0;
};

/// The host waited: everything before this ends before anything after it starts.
struct Synchronize {};

using Operation = std::variant<Launch, Fill, Copy, Upload, RecordEvent, WaitForEvent, Synchronize>;

struct Step {
  Operation operation;
  std::uint32_t stream = 0;  ///< 0 is the caller's.
};

/// What one call of a launcher asked of the device, in order. Timing replays it without the launcher.
struct LaunchPlan {
  std::vector<Step> steps;
  std::size_t bytes_read_back = 0;  ///< If any, later steps may depend on the data.
};

/// A GPU or the emulator. Callers check launch shapes and address ranges first, so both refuse the same things.
/// A kernel's fault is a Rejection; trouble with the device itself is an EnvironmentError.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceSpec& spec() const = 0;

  /// `code` must outlive the module, and the module must not outlive the device.
  [[nodiscard]] virtual std::unique_ptr<Module> load(const DeviceCode& code) = 0;

  /// Aligned to 256 bytes, with contents unspecified. Findings call it by `name`, and count in elements.
  [[nodiscard]] virtual Address allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) = 0;
  virtual void release(Address address) noexcept = 0;

  // Each of these has finished when it returns.
  virtual void write(Address to, std::span<const std::byte> data) = 0;
  virtual void read(Address from, std::span<std::byte> data) = 0;
  virtual void fill(const Fill& fill) = 0;
  virtual void copy(const Copy& copy) = 0;
  virtual void launch(const Launch& launch) = 0;

  /// A fill whose bytes count as never written.
  virtual void spoil(const Fill& garbage) { fill(garbage); }

  // For a device that checks the order of a call's steps. Each is announced before it runs.
  virtual void begin_call() {}
  virtual void begin_step(const Step& /*step*/) {}
  virtual void end_call() {}
};

}  // namespace warpsmith
