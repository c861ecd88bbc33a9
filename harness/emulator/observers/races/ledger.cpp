#include "harness/emulator/observers/races/ledger.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace warpsmith::emulator::races {
namespace {

template <class MarksType>
auto& cells_of(MarksType& marks, Action action) {
  return action == Action::write ? marks.written : action == Action::update ? marks.updated : marks.read;
}

}  // namespace

[[gnu::flatten]] void Footprint::add(const Request& request) {
  const Moment& moment = request.moment;
  Cells news = 0;
  std::ignore = grain_.cut(request.sweep, [&](const Piece& piece) {
    MarkedLine& line = lines_[piece.line];
    Marks& marks = line.marks;
    Cells cells = piece.pattern.cells;
    if (moment.reads()) {
      cells &= ~marks.written;
    } else if (moment.has_values) {
      const Cells again = cells & marks.written & ~marks.varied;
      if (again != 0) marks.varied |= grain_.differing(line.image.data(), piece, again);
      Grain::put(line.image.data(), piece);
    } else if (moment.action == Action::write) {
      marks.varied |= cells;
    }
    Cells& marked = cells_of(marks, moment.action);
    news |= cells & ~marked;
    marked |= cells;
    return true;
  });
  if (news != 0) log_.add(moment, request.sweep, request.version);
}

void Ledger::begin_launch(Grain grain, Report report) {
  grain_ = grain;
  report_ = std::move(report);
  pages_.clear();
  log_.clear();
  block_numbers_.clear();
  slots_accepted_.clear();
  is_entering_ = false;
  next_block_ = 0;
  early_.clear();
  spare_.clear();
}

void Ledger::hand_in(std::uint64_t block, std::unique_ptr<Footprint>& footprint) {
  std::unique_lock lock(mutex_);
  if (is_entering_ || block != next_block_) {
    if (footprint->empty()) {
      early_.emplace(block, nullptr);
      return;
    }
    if (spare_.empty()) spare_.push_back(std::make_unique<Footprint>(grain_));
    early_.emplace(block, std::exchange(footprint, std::move(spare_.back())));
    return spare_.pop_back();
  }
  // After a finding this stays set, so that nothing more is entered.
  is_entering_ = true;
  lock.unlock();
  enter(block, *footprint);
  lock.lock();
  for (++next_block_; !early_.empty() && early_.begin()->first == next_block_; ++next_block_) {
    auto next = early_.extract(early_.begin());
    if (!next.mapped()) continue;
    lock.unlock();
    enter(next.key(), *next.mapped());
    lock.lock();
    spare_.push_back(std::move(next.mapped()));
  }
  is_entering_ = false;
}

void Ledger::end_launch() {
  for (const auto& [block, footprint] : early_) {
    if (footprint) enter(block, *footprint);
  }
}

std::byte* Ledger::image_at(std::uint64_t line) {
  std::vector<std::byte>& images = pages_[line / Page::lines].images;
  images.resize(Page::lines * grain_.line_bytes());
  return &images[line % Page::lines * grain_.line_bytes()];
}

void Ledger::check(std::uint64_t block, const Footprint& footprint, const Footprint::MarkedLine& line) {
  const Marks& before = marks_at(line.number);
  constexpr std::array actions{Action::write, Action::update, Action::read};
  for (const Action ours : actions) {
    for (const Action theirs : actions) {
      Cells cells = cells_of(line.marks, ours) & cells_of(before, theirs);
      if (cells == 0 || (ours == theirs && ours != Action::write)) continue;
      if (ours == theirs) {
        cells &= line.marks.varied | before.varied | grain_.differing(line.image.data(), image_at(line.number), cells);
      }
      if (cells == 0) continue;
      const Address address = grain_.address_of(line.number, cells);
      if (std::ranges::find(slots_accepted_, slot_of(address)) != slots_accepted_.end()) return;
      const Race race{log_.find(theirs, address, grain_.cell_bytes()).value(),
                      footprint.log_.find(ours, address, grain_.cell_bytes()).value(), address};
      report_(race, block_numbers_[race.earlier.moment.block], block);
      slots_accepted_.push_back(slot_of(address));
    }
  }
}

void Ledger::keep_witnesses(std::uint64_t block, const Footprint& footprint, bool is_all_new) {
  footprint.log_.for_each([&](Moment moment, const Sweep& sweep) {
    const auto is_old = [&](const Piece& piece) {
      return (piece.pattern.cells & ~cells_of(marks_at(piece.line), moment.action)) == 0;
    };
    if (!is_all_new && grain_.cut(sweep, is_old)) return;
    moment.block = static_cast<std::uint32_t>(block_numbers_.size());
    log_.add(moment, sweep);
  });
  block_numbers_.push_back(block);
}

void Ledger::enter(std::uint64_t block, Footprint& footprint) {
  Cells any_old = 0;
  Cells any_new = 0;
  for (const Footprint::MarkedLine* line : footprint.lines_.values()) {
    const Marks& ours = line->marks;
    const Marks& before = marks_at(line->number);
    if (((ours.read | ours.updated | ours.written) & (before.read | before.updated | before.written)) != 0) {
      check(block, footprint, *line);
      any_old = 1;
    }
    any_new |= (ours.read & ~before.read) | (ours.updated & ~before.updated) | (ours.written & ~before.written);
  }
  if (any_new != 0) keep_witnesses(block, footprint, any_old == 0);

  for (const Footprint::MarkedLine* line : footprint.lines_.values()) {
    const Marks& ours = line->marks;
    Marks& all = marks_at(line->number);
    for (Cells rest = ours.written; rest != 0;) {
      const unsigned first = std::countr_zero(rest);
      const unsigned count = std::countr_one(rest >> first);
      const unsigned start = first * grain_.cell_bytes();
      std::memcpy(image_at(line->number) + start, &line->image[start], count * grain_.cell_bytes());
      rest &= rest + (rest & -rest);
    }
    all = {all.read | ours.read, all.updated | ours.updated, all.written | ours.written, all.varied | ours.varied};
  }
  footprint.lines_.clear();
  footprint.log_.clear();
}

}  // namespace warpsmith::emulator::races
