#include "harness/gpu/memory.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/base/finding.hpp"

namespace warpsmith::gpu {
namespace {

constexpr std::size_t guard_bytes = GuardedMemory::guard_bytes;
constexpr std::size_t word = sizeof(std::uint32_t);

/// NaN as f16, bf16, f32 and f64, so that a stray read spoils the result, but not the NaN that arithmetic gives.
/// Neighbours differ in every element, or a copy that overran both of its tensors would leave no trace. For single
/// bytes that rules NaN out, and the word is a huge number instead.
std::uint32_t guard_pattern(std::uint32_t serial, std::size_t element_bytes) {
  const std::uint32_t low_byte = 0xf1 + serial % 14;
  return element_bytes == 1 ? low_byte * 0x01010101 : (0x7f00 + low_byte) * 0x10001;
}

/// The offsets of the first and last byte that differ from the pattern, in a zone that starts at `address`.
std::optional<std::pair<std::int64_t, std::int64_t>> find_damage(const std::byte* zone, Address address,
                                                                 std::uint32_t pattern) {
  const auto is_intact = [&](std::size_t at) {
    return zone[at] == static_cast<std::byte>(pattern >> 8 * ((address + at) % word));
  };
  const bool repeats = std::memcmp(zone, zone + word, guard_bytes - word) == 0;
  const std::size_t to_check = repeats ? word : guard_bytes;
  std::size_t first = 0;
  while (first < to_check && is_intact(first)) ++first;
  if (first == to_check) return std::nullopt;
  std::size_t last = guard_bytes - 1;
  while (is_intact(last)) --last;
  return std::pair{static_cast<std::int64_t>(first), static_cast<std::int64_t>(last)};
}

std::int64_t element_at(std::int64_t offset, std::size_t element_bytes) {
  const auto size = static_cast<std::int64_t>(element_bytes);
  return (offset < 0 ? offset - size + 1 : offset) / size;
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / 0x1p20; }

}  // namespace

RawBuffer::RawBuffer(Card& card, std::size_t bytes, const std::string& purpose) : card_(card), bytes_(bytes) {
  const CUresult result = card.driver().cuMemAlloc(&address_, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    card.check(result, fmt::format("allocating {:.1f} MiB for {}, with {:.1f} MiB free", mebibytes(bytes), purpose,
                                   mebibytes(card.free_bytes())));
  }
  card.check(result, "allocating memory");
}

RawBuffer::~RawBuffer() {
  card_.clean_up([this] { card_.driver().cuMemFree(address_); });
}

void enqueue(Card& card, const Fill& fill, CUstream stream) {
  if (fill.to.bytes == 0) return;
  const auto value = std::to_integer<unsigned char>(fill.value);
  card.check(card.driver().cuMemsetD8Async(fill.to.address, value, fill.to.bytes, stream), "filling memory");
}

void enqueue(Card& card, const Copy& copy, CUstream stream) {
  if (copy.to.bytes == 0) return;
  card.check(card.driver().cuMemcpyDtoDAsync(copy.to.address, copy.from, copy.to.bytes, stream), "copying memory");
}

void enqueue(Card& card, const Rows& rows, CUstream stream) {
  const Driver& driver = card.driver();
  if (const auto* fill = std::get_if<Fill>(&rows.first)) {
    const auto value = std::to_integer<unsigned char>(fill->value);
    return card.check(
        driver.cuMemsetD2D8Async(fill->to.address, rows.to_pitch, value, fill->to.bytes, rows.count, stream),
        "filling rows of memory");
  }
  const auto& [to, from] = std::get<Copy>(rows.first);
  const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = from,
                           .srcPitch = rows.from_pitch,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = to.address,
                           .dstPitch = rows.to_pitch,
                           .WidthInBytes = to.bytes,
                           .Height = rows.count};
  const CUresult result = driver.cuMemcpy2DAsync(&copy, stream);
  if (result != CUDA_ERROR_INVALID_VALUE) return card.check(result, "copying rows of memory");
  // The driver may refuse a pitch that it did not choose, which the runtime would not.
  for (std::size_t row = 0; row < rows.count; ++row) enqueue(card, std::get<Copy>(rows[row]), stream);
}

Address GuardedMemory::allocate(std::size_t bytes, const std::string& name, std::size_t element_bytes) {
  // No card has this much, and the sum below must not wrap.
  const std::size_t words = (std::min(bytes, std::size_t{1} << 60) + word - 1) / word;
  Allocation allocation{std::make_unique<RawBuffer>(card_, words * word + 2 * guard_bytes, "`" + name + "`"), bytes,
                        name, std::max<std::size_t>(element_bytes, 1),
                        guard_pattern(allocations_made_++, element_bytes)};
  paint(allocation);
  card_.finish_transfers();
  const Address address = allocation.buffer->address() + guard_bytes;
  allocations_.emplace(address, std::move(allocation));
  return address;
}

void GuardedMemory::release(Address address) {
  const auto entry = allocations_.extract(address);
  if (entry.empty()) return;
  card_.clean_up([&] {
    enqueue(card_, Fill{{address, entry.mapped().bytes}}, card_.stream());
    card_.finish_transfers();
  });
}

void GuardedMemory::paint(const Allocation& allocation) {
  const Address start = allocation.buffer->address();
  const Address end = start + allocation.buffer->bytes();
  for (const Address zone : {start, end - guard_bytes}) {
    card_.check(card_.driver().cuMemsetD32Async(zone, allocation.pattern, guard_bytes / word, card_.stream()),
                "filling a guard zone");
  }
  // The rest of the word in which the tensor ends.
  for (Address at = start + guard_bytes + allocation.bytes; at % word != 0; ++at) {
    enqueue(card_, Fill{{at, 1}, static_cast<std::byte>(allocation.pattern >> 8 * (at % word))}, card_.stream());
  }
}

const std::byte* GuardedMemory::fetch_guards() {
  if (fetched_capacity_ < allocations_.size()) {
    fetched_ = card_.make_pinned(2 * allocations_.size() * 2 * guard_bytes);
    fetched_capacity_ = 2 * allocations_.size();
  }
  auto* to = static_cast<std::byte*>(fetched_.get());
  for (const auto& [address, allocation] : allocations_) {
    for (const Address zone : {address - guard_bytes, address + allocation.bytes}) {
      card_.check(card_.driver().cuMemcpyDtoHAsync(to, zone, guard_bytes, card_.stream()), "reading a guard zone");
      to += guard_bytes;
    }
  }
  card_.finish_transfers();
  return static_cast<const std::byte*>(fetched_.get());
}

void GuardedMemory::check_guards(const std::string& suspect) {
  const std::byte* zone = fetch_guards();
  std::string message;
  for (const auto& [address, allocation] : allocations_) {
    const auto bytes = static_cast<std::int64_t>(allocation.bytes);
    for (const std::int64_t start : {-static_cast<std::int64_t>(guard_bytes), bytes}) {
      const auto damage = find_damage(zone, address + start, allocation.pattern);
      zone += guard_bytes;
      if (!damage) continue;
      paint(allocation);
      if (!message.empty()) continue;
      const std::int64_t first = element_at(start + damage->first, allocation.element_bytes);
      const std::int64_t last = element_at(start + damage->second, allocation.element_bytes);
      message = fmt::format(
          "{} wrote {} of `{}`, which has {} elements: {}", suspect, start < 0 ? "before the start" : "past the end",
          allocation.name, element_at(bytes, allocation.element_bytes),
          first == last ? fmt::format("element {}", first) : fmt::format("from element {} to {}", first, last));
    }
  }
  if (message.empty()) return;
  card_.finish_transfers();
  throw Rejection(Verdict::memory_error, message);
}

void CacheFlusher::flush() {
  if (!scratch_) {
    // Twice the size, since lines are not replaced strictly by age.
    const auto cache_bytes = static_cast<std::size_t>(card_.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
    scratch_.emplace(card_, 2 * std::max<std::size_t>(cache_bytes, 1), "flushing the L2 cache");
  }
  // Lines that a kernel marked as persisting would survive the writes, in a part of L2 that a rival may have set aside.
  // Cards that have none refuse the calls.
  static_cast<void>(card_.driver().cuCtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0));
  static_cast<void>(card_.driver().cuCtxResetPersistingL2Cache());
  enqueue(card_, Fill{{scratch_->address(), scratch_->bytes()}}, card_.stream());
  card_.finish_transfers();
}

}  // namespace warpsmith::gpu
