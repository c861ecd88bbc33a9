#include "agents/tuner/knobs.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace warpsmith::agents {

std::string value_text(std::int64_t value) {
  if (value == Knob::none) return "none";
  return value == Knob::full ? "full" : std::to_string(value);
}

std::size_t Knobs::add(Knob knob) {
  const std::string plain = knob.name;
  for (int copy = 2; std::ranges::count(list, knob.name, &Knob::name) > 0; ++copy) {
    knob.name = plain + "#" + std::to_string(copy);
  }
  list.push_back(std::move(knob));
  return list.size() - 1;
}

void Knobs::bind(const Literal& literal, std::size_t knob) {
  if (stretches_.contains(literal.offset)) return;
  derive(literal, [knob](const Values& values) { return values[knob]; });
  stretches_.at(literal.offset).owner = knob;
}

void Knobs::derive(const Literal& literal, Formula formula) {
  rewrite(literal.offset, literal.length,
          [literal, formula = std::move(formula)](const Values& values) -> std::optional<std::string> {
            const std::int64_t value = formula(values);
            if (value == literal.value) return std::nullopt;
            std::array<char, 72> digits{};
            std::to_chars(digits.data(), &digits.back(), value, literal.base);
            return digits.data();
          });
}

void Knobs::rewrite(std::size_t offset, std::size_t length, Spelling spelling) {
  stretches_.try_emplace(offset, Stretch{length, std::move(spelling)});
}

std::optional<std::size_t> Knobs::owner_of(const Literal& literal) const {
  const auto found = stretches_.find(literal.offset);
  return found == stretches_.end() ? std::nullopt : found->second.owner;
}

Knobs::Values Knobs::own_values() const {
  Values values(list.size());
  std::ranges::transform(list, values.begin(), &Knob::value);
  return values;
}

bool Knobs::are_plausible(const Values& values) const {
  const Values own = own_values();
  return std::ranges::all_of(blocks_, [&](const Formula& threads) {
    const std::int64_t now = threads(values);
    const std::int64_t before = threads(own);
    return now >= std::min<std::int64_t>(before, 32) && now <= std::max<std::int64_t>(before, 1024);
  });
}

std::string Knobs::source_with(const Values& values) const {
  std::string source = source_;
  for (const auto& [offset, stretch] : stretches_) {
    if (const auto text = stretch.spelling(values)) source.replace(offset, stretch.length, *text);
  }
  return source;
}

}  // namespace warpsmith::agents
