#include "harness/emulator/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::size_t smallest_mapping = std::size_t{1} << 20;  // Below this, system calls cost more than zeroing.
constexpr std::size_t largest_allocation = std::size_t{1} << (slot_bits - 1);
constexpr std::size_t releases_before_reuse = std::size_t{1} << 16;

// A huge fill maps one tile of the value again and again. The largest allocation then takes 8,192 mappings.
constexpr std::size_t tile_bytes = std::size_t{16} << 20;
constexpr std::size_t smallest_lazy_fill = 16 * tile_bytes;

/// False if the system refuses, which may leave part of the range as it was.
bool map_tiles(std::byte* start, std::size_t bytes, std::byte value) {
  constexpr int access = PROT_READ | PROT_WRITE;
  constexpr int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
  if (value == std::byte{0}) return mmap(start, bytes, access, flags | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
  const int file = memfd_create("fill", MFD_CLOEXEC);
  const Bytes tile(tile_bytes, value);
  bool is_mapped = file >= 0 && write(file, tile.data(), tile_bytes) == static_cast<ssize_t>(tile_bytes);
  for (std::size_t done = 0; done < bytes && is_mapped; done += tile_bytes) {
    is_mapped = mmap(start + done, tile_bytes, access, flags, file, 0) != MAP_FAILED;
  }
  if (file >= 0) close(file);
  return is_mapped;
}

}  // namespace

ZeroPages::ZeroPages(std::size_t bytes) {
  void* data = bytes < smallest_mapping
                   ? std::calloc(bytes + 1, 1)
                   : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == nullptr || data == MAP_FAILED) {
    throw EnvironmentError(fmt::format("the emulator cannot get {} bytes of memory; use smaller sizes", bytes));
  }
  data_ = {static_cast<std::byte*>(data), Release{bytes}};
}

void ZeroPages::fill(std::size_t offset, std::size_t bytes, std::byte value) const {
  const auto set = [&](std::size_t from, std::size_t to) {
    std::memset(data() + from, static_cast<int>(value), to - from);
  };
  const std::size_t end = offset + bytes;
  if (bytes < smallest_lazy_fill) return set(offset, end);
  const std::size_t first_tile = (offset + tile_bytes - 1) / tile_bytes * tile_bytes;
  const std::size_t end_of_tiles = end / tile_bytes * tile_bytes;
  if (!map_tiles(data() + first_tile, end_of_tiles - first_tile, value)) {
    throw EnvironmentError(fmt::format("the emulator cannot fill {} bytes of memory; use smaller sizes", bytes));
  }
  set(offset, first_tile);
  set(end_of_tiles, end);
}

void ZeroPages::Release::operator()(std::byte* data) const {
  if (bytes < smallest_mapping) {
    std::free(data);
  } else {
    munmap(data, bytes);
  }
}

Address Memory::allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes, bool is_constant) {
  if (bytes > largest_allocation) {
    throw EnvironmentError(fmt::format("`{}` needs {} bytes, more than the emulator can address", name, bytes));
  }
  Allocation allocation{ZeroPages(bytes), bytes, is_constant, false, std::max<std::size_t>(element_bytes, 1), name,
                        ++last_serial_};
  if (released_.size() < releases_before_reuse) {
    allocations_.push_back(std::move(allocation));
    return start_of_slot(first_slot + allocations_.size() - 1);
  }
  const std::uint64_t slot = released_.front();
  released_.pop_front();
  allocations_[slot - first_slot] = std::move(allocation);
  return start_of_slot(slot);
}

void Memory::release(Address address) noexcept {
  const std::uint64_t slot = slot_of(address);
  if (near(address) == nullptr || near(address)->is_released || address != start_of_slot(slot)) return;
  Allocation& allocation = allocations_[slot - first_slot];
  allocation.pages = {};
  allocation.bytes = 0;
  allocation.is_released = true;
  released_.push_back(slot);
}

void Memory::fill(Address address, std::size_t bytes, std::byte value) const {
  const std::span<std::byte> filled = range(address, bytes);
  if (filled.empty()) return;
  const ZeroPages& pages = near(address)->pages;
  pages.fill(filled.data() - pages.data(), bytes, value);
}

std::span<std::byte> Memory::range(Address address, std::size_t bytes) const {
  if (bytes == 0) return {};
  const Allocation* allocation = near(address);
  const std::uint64_t offset = offset_in_allocation(address);
  if (allocation == nullptr || offset > allocation->bytes || bytes > allocation->bytes - offset) {
    throw Rejection(Verdict::memory_error,
                    fmt::format("a transfer of {} bytes at {:#x} is not inside {}", bytes, address,
                                allocation != nullptr ? "`" + allocation->name + "`" : "any allocation"));
  }
  return {allocation->pages.data() + offset, bytes};
}

}  // namespace warpsmith::emulator
