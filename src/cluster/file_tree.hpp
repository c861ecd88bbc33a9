#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/base/files.hpp"
#include "harness/base/json_fwd.hpp"

namespace warpsmith::cluster {

/// Part of one machine's file system, by real paths, to be laid out under a folder of another. It keeps the links and
/// folders on the way to each file, so that every relative path leads where it did.
struct FileTree {
  std::map<Path, std::string> files;
  std::map<Path, Path> links;
  std::set<Path> folders;

  /// Notes the way to a place of this machine, which need not exist. Returns its real path.
  Path walk(const Path& path);

  void merge(FileTree other);

  [[nodiscard]] Json to_json() const;
  [[nodiscard]] static FileTree from_json(const Json& object);

  /// Nothing is written outside `root`, and no link leads out of it. Throws InputError.
  void lay_out(const Path& root) const;
};

/// The same place under `root`. Throws InputError unless `whole` is absolute.
[[nodiscard]] Path place_under(const Path& root, const Path& whole);

}  // namespace warpsmith::cluster
