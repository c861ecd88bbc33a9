#include "src/cli/kb_filters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/dtype.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith::cli {
namespace {

struct KbFilter {
  const char* flag;
  KbField field;
  const char* help;
  bool excludes = false;
};

constexpr std::array kb_filters{
    KbFilter{"--task", KbField::task, "Only what was learned on this task"},
    KbFilter{"--run", KbField::run, "Only what was learned in this run"},
    KbFilter{"--category", KbField::category, "Only this kind of operator"},
    KbFilter{"--except-task", KbField::task, "Leave out this task", true},
    KbFilter{"--except-run", KbField::run, "Leave out this run", true},
    KbFilter{"--except-category", KbField::category, "Leave out this kind of operator", true},
    KbFilter{"--technique", KbField::technique, "Only this technique"},
    KbFilter{"--architecture", KbField::architecture, "Only this architecture, such as sm_90a"},
    KbFilter{"--dtype", KbField::dtype, "Only this dtype"},
    KbFilter{"--bottleneck", KbField::bottleneck, "memory, compute or latency; for a repair, a verdict"},
    KbFilter{"--basis", KbField::basis, "measured or modelled"},
    KbFilter{"--kind", KbField::kind, "speed, repair, tuning, winner or technique"}};

void require_among(const std::string& value, const char* flag, const std::vector<std::string>& known) {
  if (!is_among(value, known)) throw InputError(fmt::format("{} {}: {}", flag, value, suggestion(value, known)));
}

/// As it is stored.
std::string stored_value(const KbFilter& filter, const std::string& typed, const Playbook& playbook) {
  if (filter.field == KbField::task || filter.field == KbField::run) return typed;
  if (filter.field == KbField::category) return playbook.operator_for(typed);
  if (filter.field == KbField::technique) return playbook.name_for(typed);
  const std::string value = replace_all(lower_case(typed), "modeled", "modelled");
  if (filter.field == KbField::basis) require_among(value, filter.flag, {"measured", "modelled"});
  if (filter.field == KbField::kind)
    require_among(value, filter.flag, {"speed", "repair", "tuning", "winner", "technique"});
  const std::optional<DType> dtype = filter.field == KbField::dtype ? dtype_named(value) : std::nullopt;
  return dtype ? std::string(info(*dtype).name) : value;
}

}  // namespace

void KbFilters::declare(Flags& command) {
  Flags flags = command.section("Filters");
  typed_.resize(kb_filters.size());
  for (std::size_t i = 0; i < kb_filters.size(); ++i) {
    flags.repeatable(kb_filters.at(i).flag, typed_[i], "NAME", kb_filters.at(i).help);
  }
}

Selection KbFilters::selection(const Playbook& playbook) const {
  Selection chosen;
  for (std::size_t i = 0; i < kb_filters.size(); ++i) {
    const KbFilter& filter = kb_filters.at(i);
    std::vector<std::string> values;
    for (const std::string& typed : typed_.at(i)) {
      values.push_back(stored_value(filter, typed, playbook));
      if (filter.field == KbField::architecture) values.push_back(values.back() + "a");
    }
    if (!values.empty()) chosen.conditions.push_back({filter.field, std::move(values), filter.excludes});
  }
  return chosen;
}

bool is_selected(const Technique& technique, const Selection::Condition& condition) {
  const auto any_of = [&](const std::vector<std::string>& own) {
    return std::ranges::find_first_of(own, condition.values) != own.end();
  };
  if (condition.excludes) return true;
  switch (condition.field) {
    case KbField::kind:
      return any_of({"technique"});
    case KbField::technique:
      return any_of({technique.name});
    case KbField::category:
      return any_of(technique.operators);
    case KbField::bottleneck:
      return any_of(technique.bounds);
    default:
      return false;
  }
}

}  // namespace warpsmith::cli
