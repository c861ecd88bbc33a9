#include "harness/infer/probing/touch_watch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "harness/emulator/lanes.hpp"
#include "harness/launch/footprint.hpp"

namespace warpsmith::infer {

using emulator::AccessKind;

class TouchWatch::Watched {
 public:
  Watched(Device& device, const Extent& whole, Address start, DType dtype, const Filling& filling, std::uint64_t seed)
      : device_(&device),
        whole_(whole),
        dtype_(dtype),
        shift_(std::countr_zero(info(dtype).bytes)),
        margin_(static_cast<std::int64_t>(start - whole.address) >> shift_),
        filling_(filling),
        seed_(seed) {}

  [[nodiscard]] bool holds(Address address) const { return address - whole_.address < whole_.bytes; }
  [[nodiscard]] std::size_t element_bytes() const { return std::size_t{1} << shift_; }

  void touch(Address address, std::size_t bytes, AccessKind kind, std::uint8_t step) {
    const auto first = static_cast<std::int64_t>((address - whole_.address) >> shift_);
    const auto end = static_cast<std::int64_t>((address + bytes - 1 - whole_.address) >> shift_) + 1;
    touches.first = touches.is_touched ? std::min(touches.first, first - margin_) : first - margin_;
    touches.end = std::max(touches.end, end - margin_);
    touches.is_touched = true;
    touches.is_updated |= kind == AccessKind::atomic;
    // Such a memset or copy belongs to a probe that runs only a few blocks, of which the ends are all that counts.
    if (end - first > longest_followed) return;
    for (std::int64_t at = first; at < end; ++at) {
      std::uint8_t& writer = page_of(at)[at % page_elements];
      if (kind != AccessKind::store) {
        touches.is_read_first |= writer == 0;
        touches.is_passed_on |= writer != 0 && writer != step;
      }
      if (kind == AccessKind::load) continue;
      touches.written += writer == 0 ? 1 : 0;
      writer = step;
    }
  }

  [[nodiscard]] std::vector<double> written_values() const {
    std::vector<double> written;
    Bytes bytes(page_elements << shift_);
    std::vector<double> values(page_elements);
    for (const auto& [number, writers] : pages_) {
      device_->read(address_of(number), bytes);
      decode(dtype_, bytes.data(), values);
      for (std::int64_t at = 0; at < page_elements; ++at) {
        if (writers[at] != 0) written.push_back(values[at]);
      }
    }
    return written;
  }

  Touches touches;

 private:
  static constexpr std::int64_t page_elements = 1024;
  static constexpr std::int64_t longest_followed = 1 << 22;

  /// For each element, the step that last wrote it; 0 if none has.
  using Page = std::array<std::uint8_t, page_elements>;

  [[nodiscard]] Address address_of(std::int64_t page) const {
    return whole_.address + (page * page_elements << shift_);
  }

  Page& page_of(std::int64_t element) {
    const std::int64_t number = element / page_elements;
    auto& [known, page] = recent_[number % recent_.size()];
    if (page != nullptr && known == number) return *page;
    const auto [entry, is_new] = pages_.try_emplace(number);
    if (is_new && (filling_.low != 0 || filling_.high != 0)) fill(number);
    known = number;
    page = &entry->second;
    return *page;
  }

  void fill(std::int64_t page) {
    const auto [kind, low, high] = filling_;
    const bool is_float = info(dtype_).is_float();
    Random random(Random(seed_ + page).bits());
    std::vector<double> values(page_elements);
    std::int64_t position = page * page_elements - margin_;
    for (double& value : values) {
      const double share = random.uniform();
      value = is_float ? low + share * (high - low) : low + std::floor(share * (high - low + 1));
      if (kind == Filling::Kind::one_span) value = position <= 0 ? low : high;
      if (kind == Filling::Kind::ascending) value = std::fmod(std::abs(static_cast<double>(position)), high + 1);
      ++position;
    }
    Bytes bytes(page_elements << shift_);
    encode(dtype_, values, bytes.data());
    device_->write(address_of(page), bytes);
  }

  Device* device_;
  Extent whole_;
  DType dtype_;
  int shift_;
  std::int64_t margin_;
  Filling filling_;
  std::uint64_t seed_;
  std::map<std::int64_t, Page> pages_;
  std::array<std::pair<std::int64_t, Page*>, 251> recent_{};
};

class TouchWatch::Relay final : public emulator::Observer {
 public:
  explicit Relay(TouchWatch& watch) : watch_(watch) {}

  void access(const emulator::Warp& /*warp*/, const emulator::Access& access) override {
    watch_.works_in_tiles_ |= access.space == emulator::Space::shared;
    if (access.space != emulator::Space::global) return;
    Watched* tensor = watch_.holding(access.origin + access.offsets.first);
    if (tensor == nullptr) return;
    const std::size_t bytes = std::max<std::size_t>(access.instruction.bytes, 1);
    watch_.works_in_tiles_ |= access.is_warp_wide || bytes > tensor->element_bytes();
    std::int64_t previous = -1;
    for (const unsigned lane : emulator::Lanes(access.lanes)) {
      const std::uint32_t offset = access.offsets[lane];
      if (std::exchange(previous, offset) != offset)
        tensor->touch(access.origin + offset, bytes, access.kind, watch_.step_);
    }
  }

  void transfer(const emulator::Warp& /*warp*/, const emulator::Stretch& stretch) override {
    watch_.works_in_tiles_ = true;
    Watched* tensor = stretch.space == emulator::Space::global ? watch_.holding(stretch.start) : nullptr;
    if (tensor != nullptr && stretch.bytes > 0) tensor->touch(stretch.start, stretch.bytes, stretch.kind, watch_.step_);
  }

 private:
  TouchWatch& watch_;
};

TouchWatch::TouchWatch(Device& device) : device_(device) {}
TouchWatch::~TouchWatch() = default;

void TouchWatch::watch(const Extent& whole, Address start, DType dtype, const Filling& filling) {
  tensors_.emplace_back(device_, whole, start, dtype, filling, Random(tensors_.size()).bits());
}

Touches TouchWatch::touches(std::size_t tensor) const { return tensors_[tensor].touches; }

std::vector<double> TouchWatch::written_values(std::size_t tensor) const { return tensors_[tensor].written_values(); }

std::unique_ptr<emulator::Observer> TouchWatch::make_observer() { return std::make_unique<Relay>(*this); }

TouchWatch::Watched* TouchWatch::holding(Address address) {
  const auto found = std::ranges::find_if(tensors_, [&](const Watched& tensor) { return tensor.holds(address); });
  return found == tensors_.end() ? nullptr : &*found;
}

void TouchWatch::begin_step(const Step& step) {
  step_ = step_ % UINT8_MAX + 1;
  if (const auto* launch = std::get_if<Launch>(&step.operation)) return launches_.push_back(launch->shape);
  for (const auto& [first_row, is_written, rows, pitch] : footprints_of(step.operation)) {
    Watched* tensor = first_row.bytes > 0 ? holding(first_row.address) : nullptr;
    for (std::size_t row = 0; tensor != nullptr && row < rows; ++row)
      tensor->touch(first_row.address + row * pitch, first_row.bytes, is_written ? AccessKind::store : AccessKind::load,
                    step_);
  }
}

}  // namespace warpsmith::infer
