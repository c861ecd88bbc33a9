#include "harness/launch/loaded_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/base/finding.hpp"
#include "harness/launch/launch_limits.hpp"
#include "harness/measure/occupancy.hpp"

namespace warpsmith {
namespace {

using protocol::Request;

constexpr int max_runtime_calls = 1'000'000;
constexpr std::size_t default_shared_limit = std::size_t{48} * 1024;
constexpr double gib = 1 << 30;
constexpr double max_scratch_gib = 8;

template <class T>
Bytes bytes_of(std::span<T> values) {
  const auto bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

std::string text_of(const Bytes& payload) { return {reinterpret_cast<const char*>(payload.data()), payload.size()}; }

std::uint32_t narrow(std::uint64_t word) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(word, UINT32_MAX));
}

Bytes device_facts(const DeviceSpec& spec) {
  protocol::DeviceFacts facts{.memory_bytes = static_cast<std::int64_t>(spec.memory_gib * gib),
                              .compute_capability = spec.compute_capability,
                              .sms = spec.sms,
                              .clock_khz = static_cast<int>(spec.clock_mhz * 1000),
                              .l2_bytes = static_cast<int>(spec.l2_mib * (1 << 20)),
                              .shared_per_sm = spec.shared_per_sm_kib * 1024,
                              .shared_per_block = spec.shared_per_block_kib * 1024,
                              .shared_reserved = spec.shared_reserved_kib * 1024,
                              .registers_per_sm = spec.registers_per_sm,
                              .max_warps_per_sm = spec.max_warps_per_sm,
                              .max_blocks_per_sm = spec.max_blocks_per_sm};
  spec.name.copy(facts.name.data(), facts.name.size() - 1);
  return bytes_of(std::span(&facts, 1));
}

}  // namespace

LoadedProgram::LoadedProgram(const Program& program, Device& device)
    : program_(program),
      device_(device),
      module_(device.load(program.code)),
      launcher_(program.launcher),
      handles_(program.handles) {}

LaunchPlan LoadedProgram::call(const CallArguments& arguments) {
  // Its static initialisers come first, and may call the runtime too.
  if (!std::exchange(started_, true)) serve_until_idle();
  arguments_ = arguments;
  freed_.clear();
  recorder_ = {};
  device_.begin_call();
  launcher_.reply({.payload = bytes_of(std::span(arguments.words))});
  serve_until_idle();
  device_.end_call();
  return std::move(recorder_.plan);
}

void LoadedProgram::serve_until_idle() {
  for (int calls = 0; calls < max_runtime_calls; ++calls) {
    Packet packet = launcher_.receive();
    if (packet.request == Request::next_call) return;
    launcher_.reply(serve(packet));
  }
  throw Rejection(Verdict::timeout, "the launcher made a million CUDA calls without returning");
}

Packet LoadedProgram::serve(Packet& packet) {
  const protocol::Words& words = packet.words;
  const Extent range{words[0], words[1]};
  const std::uint64_t stream = words[2];
  Packet answer;
  switch (packet.request) {
    case Request::announce:
      handles_.push_back({words[0], words[1], text_of(packet.payload)});
      break;
    case Request::describe_device:
      answer.payload = device_facts(device_.spec());
      break;
    case Request::describe_kernel:
      return describe_kernel(kernel_at(words[0]));
    case Request::allow_shared:
      allow_shared(kernel_at(words[0]), words[1]);
      break;
    case Request::resident_blocks:
      if (words[1] == 0 || words[1] > 1024 || words[2] > shared_allowed(kernel_at(words[0]))) break;
      answer.words[0] =
          occupancy(device_.spec(), kernel_at(words[0]), static_cast<int>(words[1]), words[2]).blocks_per_sm;
      break;
    case Request::launch:
      launch(packet);
      break;
    case Request::allocate:
      answer.words[0] = allocate(words[0]);
      break;
    case Request::release:
      release(words[0]);
      break;
    case Request::is_device_address:
      answer.words[0] = is_on_device({words[0], 1}) ? 1 : 0;
      break;
    case Request::find_variable:
      answer.words = {variable(words[0]).address, variable(words[0]).bytes};
      break;
    case Request::fill:
      if (range.bytes > 0) run(Fill{checked(range, "a memset"), static_cast<std::byte>(words[3])}, stream);
      break;
    case Request::upload:
      if (packet.payload.empty()) break;
      run(Upload{checked({words[0], packet.payload.size()}, "a copy's target").address, std::move(packet.payload)},
          stream);
      break;
    case Request::download:
      answer.payload.resize(checked(range, "a copy's source").bytes);
      device_.read(range.address, answer.payload);
      recorder_.plan.bytes_read_back += range.bytes;
      run(Synchronize{}, 0);
      break;
    case Request::copy:
      if (range.bytes == 0) break;
      run(Copy{checked(range, "a copy's target"), checked({words[3], range.bytes}, "a copy's source").address}, stream);
      break;
    case Request::record_event:
      run(RecordEvent{narrow(words[0])}, stream);
      break;
    case Request::wait_for_event:
      run(WaitForEvent{narrow(words[0])}, stream);
      break;
    case Request::synchronize:
      run(Synchronize{}, 0);
      break;
    case Request::next_call:
    case Request::unsupported:
      throw Rejection(Verdict::unsupported, "the harness does not provide " + text_of(packet.payload).substr(0, 200));
  }
  return answer;
}

void LoadedProgram::run(Operation operation, std::uint64_t stream) {
  device_.begin_step({operation, narrow(stream)});
  if (const auto* kernel = std::get_if<Launch>(&operation)) device_.launch(*kernel);
  if (const auto* fill = std::get_if<Fill>(&operation)) device_.fill(*fill);
  if (const auto* copy = std::get_if<Copy>(&operation)) device_.copy(*copy);
  if (const auto* upload = std::get_if<Upload>(&operation)) device_.write(upload->to, upload->data);
  recorder_.add(std::move(operation), stream);
}

void LoadedProgram::launch(const Packet& packet) {
  const auto word = [&](std::size_t i) { return narrow(packet.words.at(i)); };
  const KernelInfo& kernel = kernel_at(packet.words[0]);
  Launch launch{module_.get(), &kernel, {{word(1), word(2), word(3)}, {word(4), word(5), word(6)}, word(7)}};
  check_launch(device_.spec(), kernel, launch.shape, shared_allowed(kernel), static_cast<int>(word(9) & INT32_MAX));
  if (packet.payload.size() !=
      std::reduce(kernel.parameter_sizes.begin(), kernel.parameter_sizes.end(), std::size_t{})) {
    throw Rejection(Verdict::launch_error, "the arguments do not fit the parameters of " + kernel.name);
  }
  auto next = packet.payload.begin();
  for (const std::uint32_t size : kernel.parameter_sizes) {
    launch.arguments.emplace_back(next, next + size);
    next += size;
  }
  run(std::move(launch), packet.words[8]);
}

Packet LoadedProgram::describe_kernel(const KernelInfo& kernel) const {
  int threads = std::min(kernel.max_threads, 1024);
  while (threads > 32 && occupancy(device_.spec(), kernel, threads, 0).blocks_per_sm == 0) threads -= 32;
  return {.words = {narrow(kernel.registers), narrow(kernel.static_shared_bytes), narrow(kernel.stack_bytes),
                    narrow(threads), shared_allowed(kernel)},
          .payload = bytes_of(std::span(kernel.parameter_sizes))};
}

void LoadedProgram::allow_shared(const KernelInfo& kernel, std::uint64_t bytes) {
  const int most = device_.spec().shared_per_block_kib * 1024 - kernel.static_shared_bytes;
  if (most < 0 || bytes > static_cast<std::uint64_t>(most)) {
    throw Rejection(
        Verdict::launch_error,
        fmt::format("cudaFuncSetAttribute asks for {} B of dynamic shared memory for {}, and the {} allows {}", bytes,
                    kernel.name, device_.spec().name, most));
  }
  shared_allowed_[&kernel] = bytes;
}

std::size_t LoadedProgram::shared_allowed(const KernelInfo& kernel) const {
  const auto raised = shared_allowed_.find(&kernel);
  if (raised != shared_allowed_.end()) return raised->second;
  return default_shared_limit - std::min<std::size_t>(kernel.static_shared_bytes, default_shared_limit);
}

Address LoadedProgram::allocate(std::uint64_t bytes) {
  if (bytes == 0) return 0;
  double held = static_cast<double>(bytes) / gib;
  for (const auto& [address, buffer] : allocations_) held += static_cast<double>(buffer.extent().bytes) / gib;
  if (held > std::min(device_.spec().memory_gib, max_scratch_gib)) {
    const bool fits_device = held <= device_.spec().memory_gib;
    throw Rejection(
        fits_device ? Verdict::unsupported : Verdict::launch_error,
        fmt::format("cudaMalloc brings the launcher's own memory to {:.1f} GiB; the {} allows {:.0f}", held,
                    fits_device ? "harness" : "device", fits_device ? max_scratch_gib : device_.spec().memory_gib));
  }
  Buffer buffer(device_, bytes, "a cudaMalloc buffer", 1);
  const Extent extent = buffer.extent();
  device_.spoil({extent, poison});
  allocations_.emplace(extent.address, std::move(buffer));
  return extent.address;
}

void LoadedProgram::release(Address address) {
  if (address == 0) return;
  auto entry = allocations_.extract(address);
  if (entry.empty()) {
    throw Rejection(Verdict::launch_error,
                    "cudaFree was given a pointer that the launcher did not allocate, or has freed");
  }
  if (arguments_.for_replay) freed_.push_back(std::move(entry.mapped()));
}

Extent LoadedProgram::variable(std::uint64_t handle) {
  const std::optional<Extent> extent = module_->variable(symbol_at(handle));
  if (!extent)
    throw Rejection(Verdict::launch_error, symbol_at(handle) + " is not a __device__ or __constant__ variable");
  return variables_[handle] = *extent;
}

const std::string& LoadedProgram::symbol_at(std::uint64_t handle) const {
  for (const HostHandle& known : handles_) {
    if (handle - known.address < known.size) return known.symbol;
  }
  throw Rejection(Verdict::launch_error,
                  "a CUDA call was given something that is neither a kernel nor a device variable");
}

const KernelInfo& LoadedProgram::kernel_at(std::uint64_t handle) const {
  const auto found = std::ranges::find(program_.code.kernels, symbol_at(handle), &KernelInfo::symbol);
  if (found == program_.code.kernels.end())
    throw Rejection(Verdict::launch_error, symbol_at(handle) + " is not a kernel");
  return *found;
}

bool LoadedProgram::is_on_device(const Extent& range) const {
  const auto holds = [&](const Extent& whole) {
    return range.bytes <= whole.bytes && range.address - whole.address <= whole.bytes - range.bytes;
  };
  return std::ranges::any_of(arguments_.tensors, holds) ||
         std::ranges::any_of(variables_, [&](const auto& entry) { return holds(entry.second); }) ||
         std::ranges::any_of(allocations_, [&](const auto& entry) { return holds(entry.second.extent()); });
}

Extent LoadedProgram::checked(const Extent& range, const char* action) const {
  if (is_on_device(range)) return range;
  if (is_on_device({range.address, 1})) {
    throw Rejection(Verdict::memory_error,
                    fmt::format("{} of {} B runs past the end of its buffer", action, range.bytes));
  }
  throw Rejection(Verdict::launch_error, fmt::format("{} is not in device memory", action));
}

}  // namespace warpsmith
