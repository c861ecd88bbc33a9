#include "agents/roles/plans.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "agents/roles/replies.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::agents {
namespace {

constexpr std::size_t longest_name = 200;
constexpr std::size_t longest_plan = 8000;
constexpr std::size_t most_plans = 16;
constexpr double largest_guess = 1000;

/// Without the marks of headings, lists and emphasis.
std::string unmarked(std::string_view line) {
  const std::string text = replace_all(replace_all(line, "*", ""), "`", "");
  const std::size_t first = text.find_first_not_of("#->\" \t");
  const std::size_t last = text.find_last_not_of(".:\" \t");
  return first == std::string::npos || last == std::string::npos ? "" : text.substr(first, last + 1 - first);
}

/// What follows a label at the line's start, or after as little as "Plan 2 - " or "Expected ".
std::optional<std::string> after_label(std::string_view marked, std::string_view label) {
  constexpr std::size_t longest_lead = 12;
  const std::string line = unmarked(marked);
  const std::size_t at = lower_case(line).find(label);
  return at <= longest_lead ? std::optional(unmarked(line.substr(at + label.size()))) : std::nullopt;
}

/// "1.5", "about 1.5x" or "50%".
double gain_in(std::string_view words) {
  const std::size_t digit = std::min(words.find_first_of("0123456789"), words.size());
  double number = 0;
  const char* end = words.data() + words.size();
  const std::string_view rest(std::from_chars(words.data() + digit, end, number).ptr, end);
  const bool is_share = rest.find('%') < std::min(rest.find('x'), rest.find("×"));
  return std::min(is_share ? 1 + number / 100 : number, largest_guess);
}

std::string first_sentence(std::string_view prose) {
  for (const std::string_view marked : split_lines(prose)) {
    const std::string line = unmarked(marked);
    if (!line.empty() && lower_case(line) != "technique" && lower_case(line) != "plan") {
      return line.substr(0, line.find(". "));
    }
  }
  return {};
}

}  // namespace

bool Plan::is_none() const { return lower_case(technique) == "none"; }

std::vector<Plan> plans_in(std::string_view prose) {
  Plan opening;  // What stands before the first label belongs to every plan.
  std::vector<Plan> plans;
  for (const std::string_view line : split_lines(prose)) {
    if (const auto name = after_label(line, "technique:")) {
      if (plans.size() == most_plans) break;
      plans.push_back({*name, shortened(opening.text, 2 * longest_plan)});
    }
    Plan& plan = plans.empty() ? opening : plans.back();
    plan.text.append(line).append("\n");
    if (const auto gain = after_label(line, "gain:"); gain && plan.expected_gain == 0)
      plan.expected_gain = gain_in(*gain);
  }
  if (plans.empty()) plans.push_back({first_sentence(prose), opening.text, opening.expected_gain});
  for (Plan& plan : plans) {
    plan.technique = plan.technique.empty() ? "rewrite" : shortened(plan.technique, longest_name);
    plan.text = shortened(trim(plan.text), longest_plan);
  }
  return plans;
}

}  // namespace warpsmith::agents
