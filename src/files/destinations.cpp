#include "src/files/destinations.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// Absolute even where its links cannot be followed.
Path resolved(const Path& path) { return real_path(std::filesystem::absolute(path)); }

[[noreturn]] void refuse_destination(const Path& path, std::string_view given_as, std::string_view problem) {
  throw InputError(fmt::format("{} {}: {}\nhelp: name another place", given_as, path.string(), problem));
}

}  // namespace

std::string obstacle_to_writing_in(const Path& folder) {
  Path nearest = std::filesystem::absolute(folder);
  while (access(nearest.c_str(), F_OK) != 0 && errno != ENAMETOOLONG && nearest.has_relative_path()) {
    nearest = nearest.parent_path();
  }
  if (access((nearest / ".").c_str(), W_OK | X_OK) == 0) return "";
  const char* reason = std::strerror(errno);
  return fmt::format("cannot write in {}: {}", nearest.string(), reason);
}

void require_writable_folder(const Path& folder, std::string_view given_as) {
  if (folder.empty()) return;
  if (const std::string obstacle = obstacle_to_writing_in(folder); !obstacle.empty()) {
    refuse_destination(folder, given_as, obstacle);
  }
}

void require_writable_file(const Path& file, std::string_view given_as) {
  std::error_code missing;
  if (file.empty() || std::filesystem::is_other(file, missing)) return;
  if (std::filesystem::is_directory(file, missing) || !file.has_filename()) {
    throw InputError(fmt::format("{} {} is a folder\nhelp: give the name of a file", given_as, file.string()));
  }
  if (const std::string obstacle = obstacle_to_writing_in(resolved(file).parent_path()); !obstacle.empty()) {
    refuse_destination(file, given_as, obstacle);
  }
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) refuse_destination(file, given_as, std::strerror(errno));
}

void require_place_for_report(const Path& file, std::string_view given_as) {
  constexpr std::array of_inputs{".cu", ".cuh", ".h", ".hpp", ".cpp", ".py", ".toml", ".npy", ".mtx"};
  require_writable_file(file, given_as);
  std::error_code missing;
  if (std::filesystem::is_regular_file(file, missing) &&
      std::ranges::count(of_inputs, lower_case(resolved(file).extension().string())) > 0) {
    refuse_destination(file, given_as, "that would replace a source or a task's file");
  }
}

bool is_same_file(const Path& one, const Path& other) {
  std::error_code missing;
  if (one.empty() || other.empty() || std::filesystem::is_other(one, missing)) return false;
  return std::filesystem::equivalent(one, other, missing) || resolved(one) == resolved(other);
}

}  // namespace warpsmith
