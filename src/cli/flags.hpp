#pragma once

#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace warpsmith::cli {

/// Declares what one command takes. It keeps CLI11, which is slow to compile, out of the commands' files.
/// `type` is the value's name in the help: a|b|c for fixed choices. Plain text may be a path, so its `~` is expanded.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  /// Declares flags that the help lists under a heading. Those that are given are also added to `typed`, if there is
  /// one, in a form that another command takes.
  [[nodiscard]] Flags section(const char* heading, std::vector<std::string>* typed = nullptr) const;

  void argument(const char* name, std::string& to, const std::string& help);
  void optional_argument(const char* name, std::string& to, const std::string& help);
  void arguments(const char* name, std::vector<std::string>& to, const std::string& help);
  void optional_arguments(const char* name, std::vector<std::string>& to, const std::string& help);

  /// The argument ACTION, which is one of `choices` in any letter case.
  void action(std::string& to, const std::vector<std::string>& choices);

  void flag(const char* name, bool& to, const std::string& help);
  void option(const char* name, std::string& to, const std::string& type, const std::string& help);
  void repeatable(const char* name, std::vector<std::string>& to, const std::string& type, const std::string& help);

  /// For text, and for `int`, `std::uint64_t` and `double`, none of which may be negative. The last one given counts.
  template <class T>
  void option(const char* name, std::optional<T>& to, const std::string& type, const std::string& help);

 private:
  void add_to_section(CLI::Option& option) const;

  CLI::App& command_;
  const char* heading_ = nullptr;
  std::vector<std::string>* typed_ = nullptr;
};

}  // namespace warpsmith::cli
