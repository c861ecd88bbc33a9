#include "src/cluster/file_tree.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::cluster {

namespace fs = std::filesystem;

Path FileTree::walk(const Path& path) {
  Path real = "/";
  std::error_code missing;
  for (const Path& part : fs::absolute(path).relative_path()) {
    if (part.empty() || part == ".") continue;
    real = part == ".." ? real.parent_path() : real / part;
    if (const Path target = fs::canonical(real, missing); !missing && target != real) {
      links[real] = target;
      real = target;
    }
    if (fs::is_directory(real, missing)) folders.insert(real);
  }
  return real;
}

void FileTree::merge(FileTree other) {
  files.merge(other.files);
  links.merge(other.links);
  folders.merge(other.folders);
}

Json FileTree::to_json() const {
  Json object{{"files", Json::array()}, {"links", Json::array()}, {"folders", Json::array()}};
  for (const auto& [path, bytes] : files) object["files"].push_back(Json::array({path.string(), bytes}));
  for (const auto& [path, target] : links) object["links"].push_back(Json::array({path.string(), target.string()}));
  for (const Path& path : folders) object["folders"].push_back(path.string());
  return object;
}

FileTree FileTree::from_json(const Json& object) {
  FileTree tree;
  for (const Json& file : object.at("files")) tree.files[file.at(0).get<std::string>()] = file.at(1);
  for (const Json& link : object.at("links")) tree.links[link.at(0).get<std::string>()] = link.at(1).get<std::string>();
  for (const Json& folder : object.at("folders")) tree.folders.insert(folder.get<std::string>());
  return tree;
}

void FileTree::lay_out(const Path& root) const {
  // Every path is made plain and every link leads to such a path, so that none can climb out by way of another.
  for (const Path& path : folders) fs::create_directories(place_under(root, path));
  for (const auto& [path, bytes] : files) write_file(place_under(root, path), bytes);
  for (const auto& [path, target] : links) {
    fs::create_directories(place_under(root, path).parent_path());
    fs::create_symlink(place_under(root, target), place_under(root, path));
  }
}

Path place_under(const Path& root, const Path& whole) {
  if (!whole.is_absolute() || contains(whole.string(), {"\0", 1})) {
    throw InputError("a job names " + whole.string() + ", which is not a whole path");
  }
  const Path below = whole.lexically_normal().relative_path();
  return below.empty() ? root : root / below;
}

}  // namespace warpsmith::cluster
