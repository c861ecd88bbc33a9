#include "harness/launch/launcher_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpsmith {
namespace {

constexpr double gib = 1 << 30;
constexpr double max_scratch_gib = 8;
constexpr std::size_t max_buffers = 4096;

/// The entry that starts last at or before the address.
template <class Value>
const Value* nearest(const std::map<Address, Value>& entries, Address address) {
  const auto next = entries.upper_bound(address);
  return next == entries.begin() ? nullptr : &std::prev(next)->second;
}

}  // namespace

bool lies_in(const Extent& range, const Extent& whole) {
  return range.bytes <= whole.bytes && range.address - whole.address <= whole.bytes - range.bytes;
}

void LauncherMemory::begin_call(std::vector<Extent> tensors, bool keeps_freed) {
  tensors_ = std::move(tensors);
  keeps_freed_ = keeps_freed;
  for (const Buffer& buffer : std::exchange(kept_, {})) held_bytes_ -= buffer.extent().bytes;
}

std::uint64_t LauncherMemory::most_bytes() const {
  return static_cast<std::uint64_t>(std::min(device_.spec().memory_gib, max_scratch_gib) * gib);
}

std::uint64_t LauncherMemory::free_bytes() const { return most_bytes() - held_bytes_; }

Extent LauncherMemory::allocate(std::uint64_t bytes) {
  if (bytes > free_bytes()) {
    const double held = (static_cast<double>(held_bytes_) + static_cast<double>(bytes)) / gib;
    const bool fits_device = held <= device_.spec().memory_gib;
    throw Rejection(
        fits_device ? Verdict::unsupported : Verdict::launch_error,
        fmt::format("cudaMalloc brings the launcher's own memory to {:.1f} GiB; the {} allows {:.0f}", held,
                    fits_device ? "harness" : "device", fits_device ? max_scratch_gib : device_.spec().memory_gib));
  }
  if (allocations_.size() + kept_.size() >= max_buffers) {
    throw Rejection(Verdict::unsupported, fmt::format("the launcher holds over {} buffers at once", max_buffers));
  }
  Buffer buffer(device_, bytes, "a cudaMalloc buffer", 1);
  const Extent extent = buffer.extent();
  device_.spoil({extent, poison});
  allocations_.emplace(extent.address, std::move(buffer));
  held_bytes_ += bytes;
  return extent;
}

Extent LauncherMemory::retire(Address address) {
  auto entry = allocations_.extract(address);
  if (entry.empty()) {
    throw Rejection(Verdict::launch_error,
                    "cudaFree was given a pointer that the launcher did not allocate, or has freed");
  }
  return retired_.insert(std::move(entry)).position->second.extent();
}

void LauncherMemory::release(Address retired) {
  auto entry = retired_.extract(retired);
  if (keeps_freed_) {
    kept_.push_back(std::move(entry.mapped()));
  } else {
    held_bytes_ -= entry.mapped().extent().bytes;
  }
}

bool LauncherMemory::holds(const Extent& range) const {
  const Extent* variable = nearest(variables_, range.address);
  const Buffer* buffer = nearest(allocations_, range.address);
  return (variable != nullptr && lies_in(range, *variable)) ||
         (buffer != nullptr && lies_in(range, buffer->extent())) ||
         std::ranges::any_of(tensors_, [&](const Extent& tensor) { return lies_in(range, tensor); });
}

void LauncherMemory::require(const Footprint& footprint, const std::string& of) const {
  const auto& [first_row, is_written, rows, pitch] = footprint;
  const char* side = is_written ? "target" : "source";
  if (!holds({first_row.address, 1})) {
    throw Rejection(Verdict::launch_error, fmt::format("the {} of {} is not in device memory", side, of));
  }
  if (rows > 1 && first_row.bytes > pitch) {
    throw Rejection(Verdict::launch_error, fmt::format("the {} of {} has rows wider than their pitch", side, of));
  }
  std::size_t span = 0;
  if (__builtin_mul_overflow(rows - 1, pitch, &span) || __builtin_add_overflow(span, first_row.bytes, &span) ||
      !holds({first_row.address, span})) {
    throw Rejection(Verdict::memory_error, fmt::format("the {} of {} runs past the end of its buffer", side, of));
  }
}

}  // namespace warpsmith
