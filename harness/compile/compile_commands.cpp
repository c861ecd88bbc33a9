#include "harness/compile/compile_commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/missing_headers.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr const char* database_name = "compile_commands.json";
constexpr std::size_t max_database_bytes = std::size_t{256} << 20;
constexpr int levels_searched_outside_a_repository = 3;

/// As a shell would cut it, with nothing expanded.
Arguments shell_words(std::string_view command) {
  Arguments words;
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (quote == 0 && trim(command.substr(at, 1)).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == '\\' && quote != '\'' && at + 1 < command.size()) {
      words.back() += command[++at];
    } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  return words;
}

/// The value of one of these options at `at`, which moves to a value that stands apart.
std::optional<std::string> option_value(const Arguments& arguments, std::size_t& at,
                                        std::initializer_list<std::string_view> names) {
  const std::string& argument = arguments[at];
  for (const std::string_view name : names) {
    if (!argument.starts_with(name)) continue;
    if (argument == name) return at + 1 < arguments.size() ? arguments[++at] : "";
    return argument.substr(name.size() + (argument[name.size()] == '=' ? 1 : 0));
  }
  return std::nullopt;
}

/// Takes from one compiler's command what is safe and changes how the file reads.
class FlagFilter {
 public:
  /// Only what lies in plain sight in `trusted` is opened; anything is if that is empty.
  FlagFilter(Path directory, std::vector<Path> trusted)
      : directory_(std::move(directory)), trusted_(std::move(trusted)) {}

  void read(const Arguments& arguments, bool may_open_lists = true) {
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (const auto folder = option_value(arguments, at, {"-I", "-isystem", "-iquote", "--include-path"})) {
        take_folder(real_path(directory_ / *folder));
      } else if (const auto macro = option_value(arguments, at, {"-D", "--define-macro"})) {
        take("-D" + *macro, true);
      } else if (const auto name = option_value(arguments, at, {"-U", "--undefine-macro"})) {
        take("-U" + *name, true);
      } else if (const auto list = option_value(arguments, at, {"@", "--options-file", "-optf"})) {
        take_list(real_path(directory_ / *list), may_open_lists);
      } else if (const auto header = option_value(arguments, at, {"-include", "--pre-include"})) {
        left.push_back("-include " + *header);
      } else if (const auto standard = option_value(arguments, at, {"-std", "--std"})) {
        take("--std=" + replace_all(*standard, "gnu", "c"), false);
      } else if (!option_value(arguments, at, {"-Xcompiler", "-Xptxas", "-Xlinker"}) &&
                 arguments[at].starts_with('-')) {
        take(replace_all(arguments[at], "expt-extended", "extended"), false);
      }
    }
  }

  Arguments taken;
  Arguments left;  ///< Those that the user might miss.

 private:
  [[nodiscard]] bool may_open(const Path& path) const {
    return trusted_.empty() || is_in_plain_sight(path / "x", trusted_);
  }

  void take(const std::string& flag, bool matters) {
    try {
      std::string checked = checked_compile_flag(flag, directory_);
      if (std::ranges::count(taken, checked) == 0) taken.push_back(std::move(checked));
    } catch (const InputError&) {
      if (matters) left.push_back(flag);
    }
  }

  void take_folder(const Path& folder) {
    // The toolkit here, and the stand-in for PyTorch, take the place of the project's.
    std::error_code unreadable;
    if (fs::exists(folder / "cuda_runtime.h", unreadable) || contains(folder.string(), "/torch/include")) return;
    if (std::ranges::count(toolkit().include_folders, folder, real_path) > 0) return;
    if (may_open(folder)) return take("-I" + folder.string(), true);
    left.push_back("-I" + folder.string());
  }

  /// CMake keeps the include folders of CUDA files in a file of options.
  void take_list(const Path& list, bool may_open_lists) {
    std::error_code unreadable;
    if (may_open_lists && may_open(list) && fs::is_regular_file(list, unreadable)) {
      return read(shell_words(read_file(list, max_header_bytes)), false);
    }
    left.push_back("@" + list.string());
  }

  Path directory_;
  std::vector<Path> trusted_;
};

/// Empty if the database does not list the source.
std::optional<ProjectFlags> flags_in(const Path& database, const Path& source, const std::vector<Path>& trusted) {
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(plain_text(read_file(database, max_database_bytes)))) {
      const Path directory = database.parent_path() / entry.value("directory", "");
      const Path file = entry.at("file").get<std::string>();
      if (file.filename() != source.filename() || real_path(directory / file) != real_path(source)) continue;
      FlagFilter filter(directory, trusted);
      filter.read(entry.contains("arguments") ? entry["arguments"].get<Arguments>()
                                              : shell_words(entry.at("command").get<std::string>()));
      std::string said =
          fmt::format("flags from {}: {}", database.string(), filter.taken.empty() ? "none" : join(filter.taken, " "));
      if (!filter.left.empty()) {
        said += "; left out, as unsafe or outside the project: " + join(filter.left, " ");
      }
      std::ranges::replace_if(
          said, [](unsigned char letter) { return letter < ' '; }, '?');
      return ProjectFlags{database, std::move(filter.taken), std::move(said)};
    }
  } catch (const nlohmann::json::exception&) {
    throw InputError(database.string() + " is not a list of compile commands");
  }
  return std::nullopt;
}

/// In the folder, in its build folders, and in theirs, as for `build/release`.
std::vector<Path> databases_at(const Path& folder) {
  std::vector<Path> places;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = lower_case(entry.path().filename().string());
    if (!contains(name, "build") && name != "out") continue;
    places.push_back(entry.path() / "");
    for (const auto& inner : fs::directory_iterator(entry.path(), unreadable)) places.push_back(inner.path());
  }
  std::ranges::sort(places);
  places.insert(places.begin(), folder);
  for (Path& place : places) place /= database_name;
  std::erase_if(places, [&](const Path& file) { return !fs::is_regular_file(file, unreadable); });
  return places;
}

}  // namespace

ProjectFlags project_flags(const Path& source, const Path& named) {
  if (!named.empty()) {
    const Path database = fs::absolute(fs::is_directory(named) ? named / database_name : named);
    if (std::optional<ProjectFlags> found = flags_in(database, source, {})) return std::move(*found);
    throw InputError(fmt::format("{} does not list {}\nhelp: configure the project again, or pass -I and -D",
                                 database.string(), source.string()));
  }
  Path folder = real_path(source).parent_path();
  const Path repository = repository_of(folder);
  ProjectFlags nothing;
  for (int level = 0;
       repository.empty() ? level <= levels_searched_outside_a_repository : is_within(folder, repository);
       ++level, folder = folder.parent_path()) {
    for (const Path& database : databases_at(folder)) {
      try {
        if (auto found = flags_in(database, source, {repository.empty() ? folder : repository}))
          return std::move(*found);
      } catch (const InputError& error) {
        nothing.announcement = std::string(error.what()) + ", and is passed over";
      }
    }
    if (!folder.has_relative_path()) break;
  }
  return nothing;
}

}  // namespace warpsmith
