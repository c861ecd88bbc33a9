#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "harness/base/finding.hpp"
#include "harness/base/launch_shape.hpp"
#include "harness/compile/program.hpp"
#include "harness/launch/tensor_map.hpp"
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
  bool starts_early = false;  ///< It runs beside the kernel before it in its stream, until it waits for that.
};

struct Fill {
  Extent to;
  std::byte value{};
};

struct Copy {
  Extent to;
  Address from = 0;
};

/// A fill or a copy in two dimensions.
struct Rows {
  std::variant<Fill, Copy> first;
  std::size_t count = 0;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;

  [[nodiscard]] std::variant<Fill, Copy> operator[](std::size_t row) const;
};

struct Upload {
  Address to = 0;
  Bytes data;
};

struct Download {
  Extent from;
};

/// cudaMallocAsync or cudaFreeAsync: where in a stream a buffer's life begins or ends. It takes no time.
struct Lifetime {
  Extent buffer;
  bool ends = false;
};

struct RecordEvent {
  std::uint32_t event = 0;
};

struct WaitForEvent {
  std::uint32_t event = 0;
};

/// The host waited: for all work, for the step's stream, or for an event. All later steps start after that.
struct Synchronize {
  enum class Scope : std::uint8_t { device, stream, event };

  Scope scope = Scope::device;
  std::uint32_t event = 0;
};

using Operation =
    std::variant<Launch, Fill, Copy, Upload, RecordEvent, WaitForEvent, Synchronize, Rows, Download, Lifetime>;

struct Step {
  Operation operation;
  std::uint32_t stream = 0;  ///< 0 is the caller's.
  int line = 0;              ///< Of the launcher's call, if known.
  bool may_overlap = false;  ///< Other work of the call may run at the same time.
};

/// How a call falls short of being one piece of work in its caller's stream. See conduct_watch.hpp.
struct StreamConduct {
  std::optional<Finding> unjoined;   ///< The caller's next work does not wait for some of it.
  std::optional<Finding> premature;  ///< Some of it does not wait for the caller's earlier work.
  std::optional<Finding> astray;     ///< Either of those, if the caller's `stream` is a non-blocking one.
};

/// What one call of a launcher asked of the device, in order. Timing replays it without the launcher.
struct LaunchPlan {
  std::vector<Step> steps;
  std::size_t bytes_read_back = 0;  ///< If any, later steps may depend on the data.
  StreamConduct conduct;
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
  virtual void repeat(const Rows& rows);

  /// A valid map, as this device's kernels take it. It holds for as long as the memory that it describes.
  [[nodiscard]] virtual TensorMapBytes encode(const TensorMap& map);

  /// How many of this launch's clusters can run at once.
  [[nodiscard]] virtual std::uint64_t resident_clusters(const Launch& launch);

  /// A fill whose bytes count as never written.
  virtual void spoil(const Fill& garbage) { fill(garbage); }

  // For a device that checks the order of a call's steps. Each is announced before it runs.
  virtual void begin_call() {}
  virtual void begin_step(const Step& /*step*/) {}
  virtual void end_call() {}
};

}  // namespace warpsmith
