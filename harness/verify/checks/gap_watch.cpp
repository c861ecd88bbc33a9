#include "harness/verify/checks/gap_watch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/memory.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith {

class GapWatch::Watcher final : public emulator::Observer {
 public:
  explicit Watcher(const GapWatch& watch) : watch_(watch) {}

  void access(const emulator::Warp& warp, const emulator::Access& access) override {
    const Gapped* gapped = access.space == emulator::Space::global ? gapped_at(access.origin, access.kind) : nullptr;
    if (gapped == nullptr) return;
    for (const unsigned lane : emulator::Lanes(access.lanes)) {
      check(*gapped, warp,
            {access.instruction, lane, access.kind, access.space, nullptr, access.origin + access.offsets[lane],
             access.instruction.bytes});
    }
  }

  void transfer(const emulator::Warp& warp, const emulator::Stretch& stretch) override {
    const Gapped* gapped = stretch.space == emulator::Space::global ? gapped_at(stretch.start, stretch.kind) : nullptr;
    if (gapped != nullptr && stretch.bytes > 0) check(*gapped, warp, stretch);
  }

 private:
  /// Padding may be read, as a wide load at a ragged edge does.
  [[nodiscard]] const Gapped* gapped_at(Address address, emulator::AccessKind kind) const {
    const auto found = std::ranges::find_if(watch_.gapped_, [&](const Gapped& gapped) {
      return emulator::slot_of(gapped.buffer.address) == emulator::slot_of(address);
    });
    const bool matters =
        found != watch_.gapped_.end() && (kind != emulator::AccessKind::load || found->layout.first > 0);
    return matters && !has_reported_ ? &*found : nullptr;
  }

  void check(const Gapped& gapped, const emulator::Warp& warp, const emulator::Stretch& touched) {
    const std::uint64_t width = info(gapped.tensor.dtype).bytes;
    const std::uint64_t start = touched.start - gapped.buffer.address;
    const bool reads = touched.kind == emulator::AccessKind::load;
    for (std::uint64_t offset = start / width; offset * width < start + touched.bytes && !has_reported_; ++offset) {
      if (reads ? offset >= gapped.layout.first : gapped.layout.index_at(offset) != TensorLayout::gap) continue;
      has_reported_ = true;
      report(warp, touched.instruction, touched.lane, Verdict::memory_error, gapped.tensor.name,
             fmt::format("{} {}, which is not the tensor's", reads ? "reads" : "writes",
                         gap_name(gapped.tensor, watch_.axes_, gapped.layout, offset)));
    }
  }

  const GapWatch& watch_;
  bool has_reported_ = false;  ///< And the finding was accepted.
};

GapWatch::GapWatch(const Workspace& workspace, Axes axes) : axes_(std::move(axes)) {
  const std::vector<Extent> buffers = workspace.buffers();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const TensorLayout& layout = workspace.layout(i);
    if (layout.places > layout.count) gapped_.push_back({workspace.task().tensors[i], layout, buffers[i]});
  }
}

std::unique_ptr<emulator::Observer> GapWatch::make_observer() { return std::make_unique<Watcher>(*this); }

}  // namespace warpsmith
