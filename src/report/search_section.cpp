#include <fmt/core.h>

#include <algorithm>

#include "harness/evaluation_text.hpp"
#include "src/report/chart.hpp"
#include "src/report/sections.hpp"

namespace warpsmith::report {
namespace {

// So that thousands of candidates open quickly. A browser lays out nothing inside a closed group.
constexpr std::size_t most_diff_lines = 20'000;
constexpr std::size_t group_size = 250;

const Finding* finding_of(const Candidate& candidate) {
  const std::optional<Evaluation>& last = candidate.finish ? candidate.finish : candidate.evaluation;
  return last && last->finding ? &*last->finding : nullptr;
}

/// 0 unless it passed every check that it had.
double ratio_of(const Candidate& candidate) {
  return candidate.speedup() && finding_of(candidate) == nullptr ? candidate.speedup()->ratio : 0;
}

std::string anchor_of(const Candidate& candidate) { return fmt::format("c{}", candidate.number); }

void draw_best_so_far(const ReportedRun& run, Chart& chart) {
  Point best{0, 1};
  for (const Candidate& candidate : run.candidates) {
    const Point next{static_cast<double>(candidate.number), ratio_of(candidate)};
    if (next.y <= best.y) continue;
    chart.line(best, {next.x, best.y}, "best-so-far");
    chart.line({next.x, best.y}, next, "best-so-far");
    best = next;
  }
  chart.line(best, {static_cast<double>(run.candidates.back().number), best.y}, "best-so-far");
}

std::string progress_chart(const ReportedRun& run) {
  if (run.candidates.size() < 2 || run.result.basis.empty()) return {};
  double least = 1;
  double most = 1;
  for (const Candidate& candidate : run.candidates) {
    if (ratio_of(candidate) > 0) least = std::min(least, ratio_of(candidate));
    most = std::max(most, ratio_of(candidate));
  }
  // The foot of the chart is left to those that were rejected.
  const double room = 0.06 * std::max(most - least, 0.1);
  Chart chart(Scale::linear("candidate", 0, run.candidates.back().number, 1),
              Scale::linear("speed-up, " + run.result.basis, std::max(least - room, 0.0), most + room));
  const auto place = [&](const Candidate& candidate) {
    return Point{static_cast<double>(candidate.number),
                 ratio_of(candidate) > 0 ? ratio_of(candidate) : chart.y().low()};
  };
  const auto draw = [&](const Candidate& candidate, std::string_view style) {
    chart.dot(place(candidate), fmt::format("{} {}", style, ratio_of(candidate) > 0 ? run.result.basis : "rejected"),
              fmt::format("#{} {}", candidate.number, candidate.parent ? describe_outcome(candidate) : "baseline"),
              candidate.parent ? anchor_of(candidate) : "");
  };
  draw_best_so_far(run, chart);
  for (const Candidate& candidate : run.candidates) {
    if (candidate.evaluation) draw(candidate, run.candidates.size() > group_size ? "small" : "");
  }
  std::optional<Point> previous;
  for (const Candidate* step : run.ancestry()) {
    if (ratio_of(*step) == 0) continue;
    if (previous) chart.line(*previous, place(*step), "ancestry");
    draw(*step, previous ? "large after" : "large before");
    previous = place(*step);
  }
  return chart.html("Each candidate's speed-up, the best so far, and the winner's ancestry");
}

/// By number. The winner's ancestors always have theirs; then the fastest, for as long as there is room.
std::vector<Rows> diffs_to_show(const ReportedRun& run) {
  std::vector<const Candidate*> order = run.ancestry();
  const std::size_t ancestors = order.size();
  for (const Candidate& candidate : run.candidates) order.push_back(&candidate);
  std::stable_sort(order.begin() + ancestors, order.end(),
                   [](const Candidate* a, const Candidate* b) { return ratio_of(*a) > ratio_of(*b); });
  std::vector<Rows> diffs(run.candidates.size());
  std::size_t lines = 0;
  for (std::size_t i = 0; i < order.size() && (i < ancestors || lines < most_diff_lines); ++i) {
    const Candidate& candidate = *order[i];
    Rows& diff = diffs.at(candidate.number);
    if (!candidate.parent || candidate.source.empty() || !diff.empty()) continue;
    diff = diff_rows(run.candidates.at(*candidate.parent).source, candidate.source, run.file_name());
    lines += diff.size();
  }
  return diffs;
}

TemplateFields candidate_fields(const ReportedRun& run, const Candidate& candidate, bool is_ancestor, Rows diff) {
  const Finding* finding = finding_of(candidate);
  const bool is_gain = candidate.speedup().value_or(Speedup{}).is_gain();
  return {{"number", std::to_string(candidate.number)},
          {"parent", std::to_string(*candidate.parent)},
          {"origin", name_of(candidate.origin)},
          {"change", candidate.change},
          {"outcome", describe_outcome(candidate)},
          {"finish", candidate.finish ? describe_outcome(*candidate.finish) : ""},
          {"tone", finding != nullptr ? "bad" : (is_gain ? "good" : "quiet")},
          switch_field("on_path", is_ancestor),
          {"plan", candidate.plan},
          {"finding", finding != nullptr ? describe(*finding, run.file_name(), candidate.source) : ""},
          {"note", candidate.evaluation ? candidate.note : ""},
          switch_field("has_diff", !diff.empty()),
          switch_field("lacks_diff", diff.empty() && !candidate.source.empty() &&
                                         candidate.source != run.candidates.at(*candidate.parent).source),
          {"own_diff", std::move(diff)}};
}

Rows group_rows(const ReportedRun& run) {
  const std::vector<const Candidate*> ancestry = run.ancestry();
  std::vector<Rows> diffs = diffs_to_show(run);
  Rows groups;
  for (std::size_t first = 1; first < run.candidates.size(); first += group_size) {
    const auto members = std::span(run.candidates).subspan(first, std::min(group_size, run.candidates.size() - first));
    Rows rows;
    for (const Candidate& candidate : members) {
      if (!candidate.parent) continue;
      rows.push_back(candidate_fields(run, candidate, std::ranges::count(ancestry, &candidate) > 0,
                                      std::move(diffs.at(candidate.number))));
    }
    groups.push_back({{"span", fmt::format("#{} to #{}", members.front().number, members.back().number)},
                      {"counts", describe(count_candidates(members))},
                      {"candidates", std::move(rows)}});
  }
  return groups;
}

}  // namespace

TemplateFields search_fields(const ReportedRun& run) {
  TemplateFields fields{{"progress", progress_chart(run)},
                        switch_field("is_modelled", run.result.basis == "modelled"),
                        switch_field("any_candidates", run.candidates.size() > 1),
                        switch_field("is_grouped", run.candidates.size() > group_size + 1)};
  fields.emplace_back("groups", group_rows(run));
  return fields;
}

}  // namespace warpsmith::report
