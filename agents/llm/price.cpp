#include "agents/llm/price.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

namespace warpsmith::llm {
namespace {

using std::chrono::hours;

double read_amount(const TomlValue& value) {
  if (!std::isfinite(value.number()) || value.number() < 0) value.fail("`" + value.key() + "` must be zero or more");
  return value.number();
}

std::chrono::sys_days read_date(const TomlValue& value) {
  std::tm date{};
  const char* end = strptime(value.text().c_str(), "%Y-%m-%d", &date);
  if (end == nullptr || *end != 0) value.fail("`" + value.key() + "` is not a date", "write it as \"2027-01-31\"");
  return std::chrono::floor<std::chrono::days>(std::chrono::system_clock::from_time_t(timegm(&date)));
}

}  // namespace

Price Price::read(const TomlValue& table) {
  table.allow_only({"as_of", "input", "cache_read", "cache_write", "output", "long_prompt", "change", "off_peak"});
  if (const TomlValue* date = table.find("as_of")) read_date(*date);
  Price price{.input = read_amount(table.at("input")), .output = read_amount(table.at("output"))};
  const auto or_input = [&](const TomlValue* rate) { return rate != nullptr ? read_amount(*rate) : price.input; };
  price.cache_read = or_input(table.find("cache_read"));
  price.cache_write = or_input(table.find("cache_write"));
  if (const TomlValue* rule = table.find("long_prompt")) {
    rule->allow_only({"above", "input_factor", "output_factor"});
    price.long_prompt = {rule->at("above").integer(), read_amount(rule->at("input_factor")),
                         read_amount(rule->at("output_factor"))};
  }
  if (const TomlValue* rule = table.find("change")) {
    rule->allow_only({"from", "factor"});
    price.change = {read_date(rule->at("from")), read_amount(rule->at("factor"))};
  }
  if (const TomlValue* rule = table.find("off_peak")) {
    rule->allow_only({"peak_hours", "factor"});
    price.off_peak = {{}, read_amount(rule->at("factor"))};
    for (const TomlValue& hour : rule->at("peak_hours").elements())
      price.off_peak->peak_hours.push_back(hour.integer());
  }
  return price;
}

double Price::cost_usd(const Usage& usage, CalendarTime when) const {
  const auto dollars = [](std::int64_t tokens, double rate) { return static_cast<double>(tokens) * rate / 1e6; };
  double for_input = dollars(usage.input_tokens, input) + dollars(usage.cache_read_tokens, cache_read) +
                     dollars(usage.cache_write_tokens, cache_write);
  double for_output = dollars(usage.output_tokens, output);
  if (long_prompt && usage.all_input_tokens() > long_prompt->above) {
    for_input *= long_prompt->input_factor;
    for_output *= long_prompt->output_factor;
  }
  double total = for_input + for_output;
  if (change && when >= change->from) total *= change->factor;
  const std::int64_t hour = std::chrono::floor<hours>(when).time_since_epoch().count() % 24;
  if (off_peak && std::ranges::count(off_peak->peak_hours, hour) == 0) total *= off_peak->factor;
  return total;
}

double Price::worst_cost_usd(std::size_t prompt_bytes, int max_output_tokens, CalendarTime when) const {
  // A token is at least a byte. The rest is room for the vendor's framing of the turn.
  const std::int64_t prompt_tokens = static_cast<std::int64_t>(prompt_bytes) + 256;
  Price dearest = *this;
  dearest.input = std::max({input, cache_read, cache_write});
  double worst = 0;
  for (hours later{0}; later < hours(24); ++later) {
    const Usage usage{.input_tokens = prompt_tokens, .output_tokens = max_output_tokens};
    worst = std::max(worst, dearest.cost_usd(usage, when + later));
  }
  return worst;
}

}  // namespace warpsmith::llm
