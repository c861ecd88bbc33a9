#pragma once

#include "harness/infer/calls/sketch.hpp"

namespace warpsmith::infer {

/// One way to run a file's kernels.
struct Launcher {
  enum class Kind {
    function,  ///< A host function, called as it is.
    lifted,    ///< A launch in a function that cannot be, such as `main`.
    written,   ///< A kernel that the file never launches.
  };

  Kind kind = Kind::function;
  const Function* function = nullptr;  ///< The one that is called, that holds the launch, or the kernel.
  const CallSite* launch = nullptr;
  bool is_inner = false;           ///< Another launcher runs it.
  std::string template_arguments;  ///< As the user gave them.

  [[nodiscard]] std::string name() const;

  /// The function or the kernel that the task calls.
  [[nodiscard]] const Function& called(const SourceView& view) const;

  /// "scale (line 12): launches scale_kernel".
  [[nodiscard]] std::string describe(const SourceView& view) const;
};

/// The likeliest first. If `part` names the functions of an included file, they stand for the file's own.
[[nodiscard]] std::vector<Launcher> launchers_of(const SourceView& view, const Names& part = {});

/// The launcher named, or the only sensible one if `name` is empty; then what to fall back on. Empty if the user has to
/// choose. Throws InputError for an unknown name.
[[nodiscard]] std::vector<Launcher> choose_launcher(const SourceView& view, const std::vector<Launcher>& all,
                                                    const std::string& name);

/// Throws CannotTell.
[[nodiscard]] Sketch sketch_of(const Launcher& launcher, const SourceView& view);

/// The arguments of a template: those given, else its first user's, else the defaults, else `float` for a type.
/// Throws CannotTell for a number that nothing gives.
[[nodiscard]] Bindings bindings_for(const Function& function, const SourceView& view, const std::string& given = {},
                                    int depth = 0);

/// "scale<float, 4>".
[[nodiscard]] std::string instance_name(const Function& function, const Bindings& bindings);

[[nodiscard]] Sketch sketch_function(const Function& function, const SourceView& view, const Bindings& bindings);
[[nodiscard]] Sketch sketch_lifted(const Function& host, const CallSite& launch, const SourceView& view);
[[nodiscard]] Sketch sketch_written(const Function& kernel, const SourceView& view, const Bindings& bindings);

}  // namespace warpsmith::infer
