#include "harness/verify/sizes/sample_watch.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "harness/emulator/run/warp.hpp"
#include "harness/task/layout.hpp"
#include "harness/verify/cases/placement.hpp"

namespace warpsmith {
namespace {

using emulator::AccessKind;

constexpr std::uint64_t page_bytes = 4096;
constexpr std::uint64_t piece_elements = 32;
constexpr std::uint64_t small_input_bytes = 256 << 10;
constexpr std::uint64_t most_resident_pages = 1 << 14;
constexpr std::uint64_t least_forgotten_bytes = 64 << 20;
constexpr std::size_t most_stores_kept = 1 << 15;

emulator::ZeroPages bit_set(std::uint64_t bits) { return emulator::ZeroPages(bits / 8 + 1); }

/// True if it was clear.
bool set_bit(const emulator::ZeroPages& bits, std::uint64_t index) {
  std::byte& group = bits.data()[index / 8];
  const std::byte bit = std::byte{1} << (index % 8);
  return (std::exchange(group, group | bit) & bit) == std::byte{};
}

[[noreturn]] void stop() { throw Rejection(Verdict::timeout, "the sample has had its share"); }

}  // namespace

class SampleWatch::Watcher : public emulator::Observer {
 public:
  explicit Watcher(SampleWatch& watch) : watch_(watch) {}

  void begin_block(const emulator::Block& /*block*/) override { watch_.begin_block(); }
  void end_block(const emulator::Block& block) override { watch_.end_block(block.instructions); }

  void access(const emulator::Warp& /*warp*/, const emulator::Access& access) override {
    if (access.space != emulator::Space::global && access.space != emulator::Space::constant) return;
    Watched* tensor = watch_.watched_at(access.origin);
    watch_.note_access(tensor, access.instruction, access.kind);
    if (tensor == nullptr) return;
    const std::uint64_t skipped = access.origin - tensor->extent.address;
    tensor->host = access.host - skipped;
    // Neighbouring lanes' bytes are taken together.
    std::uint64_t start = skipped + access.offsets.first;
    std::uint64_t end = start;
    for (const unsigned lane : emulator::Lanes(access.lanes)) {
      const std::uint64_t offset = skipped + access.offsets[lane];
      if (offset < start || offset > end) {
        note(*tensor, start, end - start, access.instruction, access.kind);
        start = end = offset;
      }
      end = std::max(end, offset + access.instruction.bytes);
    }
    note(*tensor, start, end - start, access.instruction, access.kind);
  }

  void transfer(const emulator::Warp& /*warp*/, const emulator::Stretch& stretch) override {
    if (stretch.space != emulator::Space::global) return;
    Watched* tensor = watch_.watched_at(stretch.start);
    watch_.note_access(tensor, stretch.instruction, stretch.kind);
    if (tensor == nullptr) return;
    const std::uint64_t offset = stretch.start - tensor->extent.address;
    tensor->host = stretch.host - offset;
    note(*tensor, offset, stretch.bytes, stretch.instruction, stretch.kind);
  }

 private:
  void note(Watched& tensor, std::uint64_t offset, std::uint64_t bytes, const emulator::Instruction& by,
            AccessKind kind) {
    if (bytes == 0) return;
    watch_.touch(tensor, offset, bytes, by.line);
    if (kind == AccessKind::store) watch_.note_store(tensor, offset, bytes);
  }

  SampleWatch& watch_;
};

SampleWatch::SampleWatch(const Task& task, const Case& test, const Disturbance& disturbance, Precision precision,
                         const std::vector<Extent>& tensors, const SampleLimits& limits, int last_launch)
    : limits_(limits), last_launch_(last_launch) {
  seen_.tensors.resize(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const DType dtype = stored_as(task.tensors[i].dtype, precision);
    Watched tensor{tensors[i], task.tensors[i].role, dtype, info(dtype).bytes};
    tensor.touched = bit_set(tensors[i].bytes / page_bytes);
    if (task.tensors[i].is_input()) {
      tensor.source = source_of(task, i, test, disturbance);
      tensor.layout = layout_of(task.tensors[i], test.axes);
      tensor.is_lazy = tensors[i].bytes > small_input_bytes;
      tensor.drawn = bit_set(tensors[i].bytes / tensor.width / piece_elements);
    }
    watched_.push_back(std::move(tensor));
  }
}

void SampleWatch::draw_small_inputs(Processor& processor, Device& device) {
  for (const Watched& tensor : watched_) {
    if (!tensor.source || tensor.is_lazy) continue;
    const Array drawn = processor.zeros(tensor.dtype, tensor.layout.places);
    draw_places(*tensor.source, tensor.layout, drawn.elements, {0, drawn.count});
    processor.store(drawn, device, tensor.extent.address);
  }
}

Sampled SampleWatch::finish() {
  for (const Watched& tensor : watched_) {
    if (!seen_.is_sound || seen_.talks || has_forgotten_ || tensor.is_summed) continue;
    const sweep::Elements elements = Array::at(reinterpret_cast<Address>(tensor.host), tensor.dtype, 0, {}).elements;
    for (const std::uint64_t index : std::span(tensor.stored).first(tensor.settled)) {
      use_of(tensor).results[index] = elements.get(index);
    }
  }
  return std::move(seen_);
}

bool SampleWatch::begin_launch(const emulator::Grid& grid) {
  blocks_ = grid.shape.grid.count();
  ++seen_.launches;
  seen_.ended_blocks = seen_.busy_blocks = 0;
  instructions_ = 0;
  return true;
}

std::unique_ptr<emulator::Observer> SampleWatch::make_observer() { return std::make_unique<Watcher>(*this); }

void SampleWatch::end_launch() {
  seen_.is_cut |= std::cmp_less(seen_.ended_blocks, blocks_);
  const double scale = static_cast<double>(blocks_) / std::max(seen_.ended_blocks, 1);
  for (Watched& tensor : watched_) use_of(tensor).traffic += scale * std::exchange(tensor.traffic, 0);
}

void SampleWatch::copy(const Copy& copy) {
  const Watched* from = watched_at(copy.from);
  if (seen_.is_cut && (from == nullptr || from->role != Role::in)) seen_.is_sound = false;
  note_transfer({copy.from, copy.to.bytes});
  note_transfer(copy.to);
}

SampleWatch::Watched* SampleWatch::watched_at(Address address) {
  const auto holds = [&](const Watched& tensor) { return address - tensor.extent.address < tensor.extent.bytes; };
  const auto found = std::ranges::find_if(watched_, holds);
  return found == watched_.end() ? nullptr : &*found;
}

void SampleWatch::note_transfer(const Extent& range) {
  const Watched* tensor = watched_at(range.address);
  if (tensor == nullptr) return;
  seen_.is_sound &= !tensor->is_lazy;
  std::uint64_t& reach = use_of(*tensor).reach;
  reach = std::max(reach, range.address - tensor->extent.address + range.bytes);
}

void SampleWatch::note_access(Watched* tensor, const emulator::Instruction& instruction, AccessKind kind) {
  is_busy_ |= tensor != nullptr;
  if (tensor != nullptr && tensor->role == Role::in) return;
  const bool reads = kind == AccessKind::load || (kind == AccessKind::atomic && instruction.polls);
  seen_.is_sound &= !(reads && seen_.is_cut);
  seen_.talks |= reads && (kind == AccessKind::atomic || instruction.ordering.is_strong);
  if (tensor != nullptr) tensor->is_summed |= kind == AccessKind::atomic;
}

void SampleWatch::touch(Watched& tensor, std::uint64_t offset, std::uint64_t bytes, int line) {
  if (TensorUse& use = use_of(tensor); offset + bytes > use.reach) {
    use.reach = offset + bytes;
    use.furthest_line = line;
  }
  tensor.traffic += static_cast<double>(bytes);
  if (set_bit(tensor.touched, offset / page_bytes)) note_page();
  if (!tensor.is_lazy) return;
  const std::uint64_t piece_bytes = piece_elements * tensor.width;
  for (std::uint64_t piece = offset / piece_bytes; piece * piece_bytes < offset + bytes; ++piece) {
    if (!set_bit(tensor.drawn, piece)) continue;
    const std::uint64_t end = std::min((piece + 1) * piece_elements, tensor.extent.bytes / tensor.width);
    const Array whole = Array::at(reinterpret_cast<Address>(tensor.host), tensor.dtype, 0, {});
    draw_places(*tensor.source, tensor.layout, whole.elements, {piece * piece_elements, end});
  }
}

void SampleWatch::note_store(Watched& tensor, std::uint64_t offset, std::uint64_t bytes) const {
  if (seen_.launches != last_launch_ || tensor.role == Role::in || tensor.role == Role::scratch) return;
  const std::uint64_t end = (offset + bytes) / tensor.width;
  for (std::uint64_t i = (offset + tensor.width - 1) / tensor.width; i < end; ++i) {
    if (tensor.stored.size() < most_stores_kept) tensor.stored.push_back(i);
  }
}

void SampleWatch::note_page() {
  if (++pages_ > limits_.pages) stop();
  if (pages_ % most_resident_pages != 0) return;
  // A block that strides through a tensor would come to hold gigabytes. Inputs can be drawn again.
  has_forgotten_ = true;
  for (Watched& tensor : watched_) {
    if (tensor.host == nullptr || tensor.extent.bytes < least_forgotten_bytes) continue;
    if (tensor.role != Role::in && !info(tensor.dtype).is_float()) seen_.is_sound = false;
    const std::uint64_t ragged = -reinterpret_cast<std::uintptr_t>(tensor.host) % page_bytes;
    madvise(tensor.host + ragged, (tensor.extent.bytes - ragged) / page_bytes * page_bytes, MADV_DONTNEED);
    tensor.touched = bit_set(tensor.extent.bytes / page_bytes);
    if (tensor.is_lazy) tensor.drawn = bit_set(tensor.extent.bytes / tensor.width / piece_elements);
  }
}

void SampleWatch::begin_block() {
  if (open_blocks_ == 0 && seen_.launches == last_launch_ && instructions_ > limits_.enough) stop();
  ++open_blocks_;
}

void SampleWatch::end_block(std::uint64_t instructions) {
  instructions_ += instructions;
  ++seen_.ended_blocks;
  seen_.busy_blocks += static_cast<int>(std::exchange(is_busy_, false));
  if (--open_blocks_ > 0) return;
  for (Watched& tensor : watched_) {
    if (tensor.stored.size() > tensor.settled) use_of(tensor).anchors.push_back(tensor.stored[tensor.settled]);
    tensor.settled = tensor.stored.size();
  }
}

}  // namespace warpsmith
