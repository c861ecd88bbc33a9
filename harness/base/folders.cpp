#include "harness/base/folders.hpp"

#include <cstdlib>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

Path path_from(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == 0 ? Path() : std::filesystem::absolute(value);
}

Path state_folder(const char* under_own_home, const char* xdg_variable, const char* under_user_home) {
  if (const Path own = path_from("WARPSMITH_HOME"); !own.empty()) return own / under_own_home;
  if (const Path xdg = path_from(xdg_variable); !xdg.empty()) return xdg / "warpsmith";
  if (const Path home = path_from("HOME"); !home.empty()) return home / under_user_home / "warpsmith";
  throw EnvironmentError("there is no folder to keep state in: set WARPSMITH_HOME or HOME");
}

}  // namespace

Path config_folder() { return state_folder("config", "XDG_CONFIG_HOME", ".config"); }
Path data_folder() { return state_folder("data", "XDG_DATA_HOME", ".local/share"); }
Path cache_folder() { return state_folder("cache", "XDG_CACHE_HOME", ".cache"); }

Path own_executable() {
  // The kernel adds this once an upgrade or a build has replaced the file.
  constexpr std::string_view replaced = " (deleted)";
  const std::string name = std::filesystem::read_symlink("/proc/self/exe");
  return name.ends_with(replaced) ? name.substr(0, name.size() - replaced.size()) : name;
}

Path shipped_folder() {
  const Path beside = own_executable().parent_path();
  for (const Path& root : {beside, beside.parent_path()}) {
    // Under ~/.local, the data folder has the same name.
    if (Path folder = root / "share/warpsmith"; std::filesystem::exists(folder / "stand_in")) return folder;
  }
  throw EnvironmentError("the files shipped with warpsmith are not in " +
                         (beside.parent_path() / "share/warpsmith").string() +
                         "\nhelp: move the installed tree whole, and link to its bin/warpsmith rather than copy that");
}

Path resource(std::string_view name) {
  const Path own = config_folder() / name;
  return std::filesystem::exists(own) ? own : shipped_folder() / name;
}

}  // namespace warpsmith
