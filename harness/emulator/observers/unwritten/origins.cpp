#include "harness/emulator/observers/unwritten/origins.hpp"

#include <fmt/core.h>

#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {

std::uint32_t Sites::number_of(const Site& site) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = numbers_.try_emplace(site, static_cast<std::uint32_t>(sites_.size()));
  if (is_new) sites_.push_back(&entry->first);
  return entry->second;
}

Site Sites::operator[](std::uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  return *sites_.at(number);
}

std::string Sites::describe(Origin origin, const std::string& kernel) const {
  const Site site = (*this)[origin.site()];
  std::string reader;
  if (site.kernel.empty()) {
    reader = ", copied by the launcher";
  } else if (site.line != 0) {
    reader = ", read" + at_line(site.line);
  }
  if (!site.kernel.empty() && site.kernel != kernel) reader += fmt::format(" in kernel `{}`", site.kernel);
  return fmt::format("a value that was never written: it comes from {}{}", describe_offset(site, origin.offset()),
                     reader);
}

std::string describe_offset(const Site& site, std::uint64_t offset) {
  if (site.element_bytes == 0) return site.place;
  return fmt::format("{} {} of {}", site.element_bytes > 1 ? "element" : "byte", offset / site.element_bytes,
                     site.place);
}

}  // namespace warpsmith::emulator
