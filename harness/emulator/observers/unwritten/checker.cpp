#include <fmt/core.h>

#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/observers/unwritten/follower.hpp"
#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

/// A longer copy leaves blank bytes blank, rather than keep a record for each word of where it came from.
constexpr std::size_t longest_traced_copy = std::size_t{4} << 20;

class UnwrittenChecker final : public Checker {
 public:
  UnwrittenChecker(const Memory& memory, const Settings& settings)
      : memory_(memory), settings_(settings), global_(memory) {}

  [[nodiscard]] std::vector<std::string> checks(const Settings& settings) const override {
    if (!settings.check_unwritten) return {};
    return {"uninitialized_reads"};
  }

  [[nodiscard]] bool begin_launch(const Grid& grid) override {
    const std::uint64_t blocks = grid.shape.grid.count();
    const auto& choose = settings_.choose_blocks;
    is_whole_ = settings_.check_unwritten && (choose ? choose(grid.shape).size() : settings_.max_blocks) >= blocks;
    // What the blocks that are not watched would write is unknown.
    if (!is_whole_) global_.forget_all();
    if (!settings_.check_unwritten) return false;
    global_.make_room();
    grid_ = &grid;
    return true;
  }

  [[nodiscard]] std::unique_ptr<Observer> make_observer() override {
    return std::make_unique<UnwrittenFollower>(*grid_, global_, sites_);
  }

  void end_launch() override {
    if (!is_whole_) global_.forget_all();
  }

  void release(Address address) noexcept override { global_.forget(address); }

  void write(const Extent& to) override {
    Marks* marks = global_.find(to.address);
    if (marks == nullptr) return;
    if (to.bytes == marks->size()) return global_.forget(to.address);
    marks->clear(offset_in_allocation(to.address), to.bytes);
  }

  void spoil(const Extent& to) override {
    if (!settings_.check_unwritten) return write(to);
    global_.make_room();
    global_.require(to.address).blank(offset_in_allocation(to.address), to.bytes);
  }

  void copy(const Copy& copy) override {
    const auto [to, bytes] = copy.to;
    const Marks* source = global_.find(copy.from);
    const std::uint64_t from = offset_in_allocation(copy.from);
    if (source == nullptr || !source->any(from, bytes)) return write(copy.to);
    global_.make_room();
    Marks& target = global_.require(to);
    if (bytes > longest_traced_copy) return target.move(offset_in_allocation(to), *source, from, bytes);
    const std::uint32_t site = site_of_copy(copy.from);
    const auto blame = [&](std::uint64_t offset) { return Origin::at(site, offset); };
    target.copy(offset_in_allocation(to), *source, from, bytes, blame, {site_of_copy(to)});
  }

  void end_call() override {
    for (const Address output : settings_.outputs) {
      const Marks* marks = global_.find(output);
      if (marks == nullptr) continue;
      for (const Marks::Carried& carried : marks->carried()) report_output(*memory_.near(output), carried);
    }
  }

 private:
  [[nodiscard]] std::uint32_t site_of_copy(Address address) {
    return sites_.number_of(site_in(*memory_.near(address), "", 0));
  }

  void report_output(const Allocation& output, const Marks::Carried& carried) const {
    const auto& [number, thread, block] = carried.writer;
    const Site writer = sites_[number];
    const std::string where = describe_offset(site_in(output, "", 0), carried.offset);
    const std::string what = sites_.describe(carried.origin, writer.kernel);
    const std::string message =
        writer.kernel.empty()
            ? fmt::format("the launcher leaves in {} {}", where, what)
            : fmt::format("kernel `{}` leaves in {} {}; block ({},{},{}), thread ({},{},{})", writer.kernel, where,
                          what, block.x, block.y, block.z, thread[0], thread[1], thread[2]);
    report(settings_, {.verdict = Verdict::uninitialized_read,
                       .message = message,
                       .line = writer.line,
                       .place = unquoted(sites_[carried.origin.site()].place)});
  }

  const Memory& memory_;
  const Settings& settings_;
  GlobalMarks global_;
  Sites sites_;
  const Grid* grid_ = nullptr;
  bool is_whole_ = false;  ///< Every block of the launch is watched.
};

}  // namespace

std::unique_ptr<Checker> make_unwritten_checker(const Memory& memory, const Settings& settings) {
  return std::make_unique<UnwrittenChecker>(memory, settings);
}

}  // namespace warpsmith::emulator
