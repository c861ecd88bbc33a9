#pragma once

#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace warpsmith::cli {

/// Declares what one command takes. It keeps CLI11, which is slow to compile, out of the commands' files.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void argument(const char* name, std::string& to, const char* help);
  void optional_argument(const char* name, std::string& to, const char* help);
  void arguments(const char* name, std::vector<std::string>& to, const char* help);
  void flag(const char* name, bool& to, const char* help);
  void option(const char* name, std::string& to, const char* type, const char* help);
  void repeatable(const char* name, std::vector<std::string>& to, const char* type, const char* help);

  /// For text, `int`, `std::uint64_t` and `double`. The last one given counts.
  template <class T>
  void option(const char* name, std::optional<T>& to, const char* type, const char* help);

 private:
  CLI::App& command_;
};

}  // namespace warpsmith::cli
