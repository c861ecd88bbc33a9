#include "tests/fake_driver/context.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>

#include "harness/base/finding.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "tests/fake_driver/switches.hpp"

namespace warpsmith::fake {
namespace {

// The clock. A kernel's time follows from the instructions that it executes and from nothing else.
constexpr double instruction_ns = 5;
constexpr double kernel_start_ns = 2000;
constexpr double transfer_start_ns = 1000;
constexpr double transfer_bytes_per_ns = 40;
constexpr double host_call_ns = 5000;
constexpr double relative_noise = 0.002;

constexpr std::size_t queue_depth = 1024;
constexpr int hang_after_instructions = 200'000'000;

bool holds(const std::map<Address, std::size_t>& extents, Address address, std::size_t bytes) {
  const auto next = extents.upper_bound(address);
  return next != extents.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second;
}

bool is_named_by(const std::string& test_switch_name, const Launch& launch) {
  const std::string part = test_switch(test_switch_name);
  return !part.empty() && contains(launch.kernel->symbol, part);
}

CUresult error_for(const Finding& finding) {
  if (finding.verdict == Verdict::memory_error) {
    return contains(finding.message, "align") ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  if (finding.verdict != Verdict::unsupported) return CUDA_ERROR_LAUNCH_FAILED;
  std::fprintf(stderr, "fake driver: %s\n", finding.message.c_str());
  return CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace

Hooks& hooks() {
  static auto* const only = new Hooks;
  return *only;
}

DeviceSpec fake_card() {
  return {.name = "Fake GPU",
          .compute_capability = test_number("COMPUTE_CAPABILITY", 90),
          .sms = 2,
          .clock_mhz = 100,
          .memory_gib = test_number("MEMORY_MIB", 8192) / 1024.0,
          .l2_mib = 0.25,
          .shared_per_sm_kib = 228,
          .shared_per_block_kib = 227,
          .shared_reserved_kib = 1,
          .max_warps_per_sm = 64,
          .max_blocks_per_sm = 32};
}

bool is_emulated(const DeviceCode& code) { return code.kernels.size() != 1 || code.kernels[0].symbol != "tensor_rate"; }

Context::Context() : emulator(emulator::make_emulator(fake_card())) {}

void Context::enqueue(Stream& stream, Stream::Operation operation) {
  if (stream.queue.size() >= queue_depth) synchronize();
  host_clock_ns += host_call_ns;
  stream.queue.emplace_back(std::move(operation), host_clock_ns);
}

void Context::enqueue_transfer(Stream& stream, Work::Kind kind, std::size_t bytes, std::function<void()> transfer) {
  enqueue(stream, [this, kind, bytes, transfer = std::move(transfer)](Stream& on) {
    transfer();
    complete(on, {.kind = kind}, transfer_start_ns + static_cast<double>(bytes) / transfer_bytes_per_ns);
    return true;
  });
}

void Context::enqueue_kernel(Stream& stream, Launch launch) {
  enqueue(stream, [this, launch = std::move(launch)](Stream& on) { return run_kernel(on, launch); });
  if (test_number("BLOCKING_LAUNCHES", 0) != 0) synchronize();
}

emulator::Counters Context::emulate(const Launch& launch) const {
  if (launch.module == nullptr) {
    std::uint64_t iterations = 0;
    std::memcpy(&iterations, launch.arguments.back().data(), sizeof iterations);
    return {.warp_instructions = iterations * launch.shape.grid.count() * launch.shape.block.count() * 16};
  }
  emulator->settings() = {
      .instruction_budget = static_cast<std::uint64_t>(test_number("INSTRUCTION_LIMIT", hang_after_instructions)),
      .count = static_cast<bool>(hooks().profile)};
  emulator->launch(launch);
  return emulator->take_counters().back().total;
}

bool Context::run_kernel(Stream& stream, const Launch& launch) {
  if (is_named_by("FAULTING_KERNEL", launch)) {
    sticky_error = static_cast<CUresult>(test_number("FAULT_CODE", CUDA_ERROR_ILLEGAL_ADDRESS));
  }
  is_hung_ = is_hung_ || is_named_by("HANGING_KERNEL", launch);
  if (is_hung_ || sticky_error != CUDA_SUCCESS) return false;
  try {
    const emulator::Counters counters = emulate(launch);
    if (hooks().serialises_kernels) stream.clock_ns = std::max(stream.clock_ns, last_kernel_end_ns_);
    const double start_ns = stream.clock_ns;
    complete(stream, {.counters = counters},
             kernel_start_ns + instruction_ns * static_cast<double>(counters.warp_instructions));
    last_kernel_end_ns_ = stream.clock_ns;
    if (const std::string log = test_switch("KERNEL_LOG"); !log.empty()) {
      std::ofstream(log, std::ios::app) << launch.kernel->symbol << ' ' << std::llround(stream.clock_ns - start_ns)
                                        << '\n';
    }
    return true;
  } catch (const Rejection& rejection) {
    is_hung_ = rejection.finding.verdict == Verdict::timeout || rejection.finding.verdict == Verdict::sync_error;
    if (!is_hung_) sticky_error = error_for(rejection.finding);
    return false;
  }
}

void Context::complete(Stream& stream, Work work, double duration_ns) {
  work.start_ns = static_cast<std::uint64_t>(stream.clock_ns);
  stream.clock_ns += duration_ns * (1 + relative_noise * noise_.bell());
  work.end_ns = static_cast<std::uint64_t>(stream.clock_ns);
  hooks().has_unsynchronised_work = true;
  if (hooks().trace) hooks().trace(work);
  if (hooks().profile) hooks().profile(work);
}

void Context::run_all() {
  for (bool progressed = true; progressed;) {
    progressed = false;
    // The newest stream goes first and as far as it can, whatever was enqueued earlier elsewhere.
    for (auto stream = streams.rbegin(); stream != streams.rend() && !progressed; ++stream) {
      if (stream->queue.empty()) continue;
      const auto& [operation, enqueued_ns] = stream->queue.front();
      stream->clock_ns = std::max(stream->clock_ns, enqueued_ns);
      progressed = operation(*stream);
      if (progressed) stream->queue.pop_front();
      require(sticky_error == CUDA_SUCCESS, sticky_error);
    }
  }
}

bool Context::poll(Stream& stream) {
  run_all();
  if (stream.queue.empty()) host_clock_ns = std::max(host_clock_ns, stream.clock_ns);
  return stream.queue.empty();
}

void Context::synchronize() {
  // Long enough for another thread of the host to release a stream that waits for it.
  const Clock::time_point deadline = deadline_after(Seconds(10));
  while (!std::ranges::all_of(streams, [&](Stream& stream) { return poll(stream); })) {
    if (is_hung_ || Clock::now() > deadline) {
      std::fputs("fake driver: this call would never return\n", stderr);
      std::abort();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool Context::is_device_memory(Address address, std::size_t bytes) const {
  return holds(allocations, address, bytes) || std::ranges::any_of(modules, [&](const LoadedModule& module) {
           return holds(module.variables, address, bytes);
         });
}

bool Context::is_pinned(const void* pointer) const {
  const auto address = reinterpret_cast<Address>(pointer);
  const auto next = pinned.upper_bound(address);
  return next != pinned.begin() && address < std::prev(next)->first + std::prev(next)->second.size();
}

std::size_t Context::free_bytes() const {
  auto left = static_cast<std::size_t>(fake_card().memory_gib * 0x1p30);
  for (const auto& [address, bytes] : allocations) left -= std::min(left, bytes);
  return left;
}

}  // namespace warpsmith::fake
