#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A way to make a kernel faster that is known before any run. docs/knowledge-base.md says what each field means.
struct Technique {
  std::string name;
  std::vector<std::string> aliases;
  std::string symptom;
  std::string method;
  std::string backfires;
  std::string example;
  bool changes_rounding = false;

  // What calls for it.
  std::vector<std::string> bounds;
  std::vector<std::string> hotspots;
  std::vector<std::string> operators;
  double weight = 1;
  std::vector<std::string> marks;  ///< Code that holds one of these has it already.

  // What it needs.
  bool only_those_operators = false;
  std::vector<std::string> formats;  ///< One of these, if there are any.
  int min_compute_capability = 0;
  int max_compute_capability = 0;  ///< None if 0.
  bool needs_measuring = false;    ///< The time model cannot see its gain.
};

struct OperatorKind {
  std::string name;
  std::vector<std::string> words;  ///< In a category or in a function's name.
  std::vector<std::string> kin;    ///< Kinds whose fast code looks much the same.
};

/// Between the names of techniques that were applied in one step.
constexpr std::string_view technique_separator = " + ";

/// The shipped techniques and kinds of operator, with the user's own.
class Playbook {
 public:
  /// Throws InputError.
  Playbook();

  [[nodiscard]] std::span<const Technique> techniques() const { return techniques_; }
  [[nodiscard]] std::span<const OperatorKind> operators() const { return operators_; }

  /// Those that the words call by a name or an alias, in their order there.
  [[nodiscard]] std::vector<const Technique*> mentioned_in(std::string_view words) const;

  /// The name of the technique that the words mean, or of several joined; else the words themselves.
  [[nodiscard]] std::string name_for(std::string_view words) const;

  /// Whether it is the name of a technique, or of several joined.
  [[nodiscard]] bool is_own_name(std::string_view name) const;

  /// The kinds that a category or a name speaks of, the most telling first.
  [[nodiscard]] std::vector<std::string> operators_in(std::string_view text) const;

  /// The first of those, or else the category itself.
  [[nodiscard]] std::string operator_for(std::string_view category) const;

  /// 1 for one kind, a half for kin, else 0.
  [[nodiscard]] double kinship(std::string_view one, std::string_view other) const;

 private:
  struct Mentions;
  [[nodiscard]] Mentions mentions_in(std::string_view words) const;

  std::vector<OperatorKind> operators_;
  std::vector<Technique> techniques_;
  std::map<std::string, std::size_t> technique_by_key_;
};

}  // namespace warpsmith
