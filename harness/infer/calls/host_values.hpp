#pragma once

#include "harness/infer/calls/sketch.hpp"

namespace warpsmith::infer {

/// How the variables that a launch needs get their values in the function that holds it.
class HostValues {
 public:
  struct Origin {
    Variable declared;
    Type type;
    std::vector<Code> writes;    ///< The statements that change it between its declaration and the launch.
    std::optional<Code> pinned;  ///< What a condition around the launch says that it is.
    std::optional<Number> own;
    bool is_global = false;
    bool is_macro = false;
    bool is_counter = false;
    bool is_computed = false;   ///< Its statements can be lifted as they are.
    bool is_literal = false;    ///< And they use no variable.
    bool is_from_data = false;  ///< A float that host code gathers from its data, or that follows from one.
    bool is_argument = false;   ///< Of the program, so that any value may come.
  };

  /// The kernel's own constants are no variables here: they stay what the file says.
  HostValues(const Function& host, const CallSite& launch, const SourceView& view, Bindings& bindings);

  /// Null for a name that means the same outside the function.
  [[nodiscard]] const Origin* origin_of(std::string_view name);

  /// Whether the code needs only arithmetic, and variables that are computed or that a task can supply.
  [[nodiscard]] bool is_liftable(Code code);

  /// The variables that the code names itself.
  [[nodiscard]] std::vector<std::string_view> variables_in(Code code);

  /// Those, and the ones that they are computed from.
  void add_closure(Code code, Names& to);

  [[nodiscard]] const Approach& approach() const { return approach_; }

 private:
  [[nodiscard]] std::optional<Origin> find_origin(std::string_view name) const;
  void classify(Origin& origin);
  [[nodiscard]] bool is_pure_function(std::string_view name) const;
  [[nodiscard]] bool is_computed(Code code);
  [[nodiscard]] bool is_liftable_word(Code code, std::size_t at);

  const Function& host_;
  const SourceView& view_;
  Bindings& bindings_;
  Approach approach_;
  Names kernel_words_;
  std::map<std::string_view, std::optional<Origin>> origins_;
};

/// Whether the word at this position names a variable of its own, and not a member or a namespace.
[[nodiscard]] bool stands_alone(Code code, std::size_t at);

}  // namespace warpsmith::infer
