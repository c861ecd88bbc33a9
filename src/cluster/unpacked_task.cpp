#include "src/cluster/unpacked_task.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/confinement.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/named_paths.hpp"
#include "harness/task/task_file.hpp"
#include "src/cluster/protocol.hpp"
#include "src/cluster/task_code.hpp"

namespace warpsmith::cluster {

namespace fs = std::filesystem;

UnpackedTask::UnpackedTask(const std::string& bytes, FileTree further_headers)
    : root_(fs::canonical(folder_.path()) / "root") {
  try {
    unpack(decode(bytes), std::move(further_headers));
  } catch (const InputError& error) {
    throw InputError(as_sent(error.what()));
  } catch (const fs::filesystem_error& error) {
    throw EnvironmentError(as_sent(error.what()));
  }
}

void UnpackedTask::unpack(const Json& sent, FileTree further_headers) {
  FileTree tree = FileTree::from_json(sent.at("tree"));
  tree.merge(std::move(further_headers));
  tree.lay_out(root_);
  // The hint for a missing header comes from a search of the nearest repository, which must not be this machine's.
  fs::create_directories(root_ / ".git");

  request = task_request_from_json(sent.at("request"));
  request.run_python = sent.at("run_python");
  request.file = place_under(root_, request.file);
  for (std::string& flag : request.compile_flags) {
    if (flag.starts_with("-I")) flag = "-I" + place_under(root_, flag.substr(2)).string();
    flag = checked_compile_flag(flag, root_);
  }
  anchor_definition();
  task = load_task(request);
  task.baseline.text = sent.at("baseline");
  require_own_headers();

  device.emulated = sent.at("emulated");
  if (const std::string description = sent.at("description"); !description.empty()) {
    device.emulated = folder_.path() / "device.toml";
    write_file(device.emulated, description);
  } else if (device.emulated.ends_with(".toml")) {
    throw InputError("a job names a device's description, and does not bring it");
  }
  if (const std::uint64_t most = sent.at("max_memory_bytes"); most > 0) device.max_memory_bytes = most;
  if (const double most = sent.at("max_kernel_seconds"); most > 0) device.max_kernel_seconds = most;
  options.time_limit = Seconds(sent.at("time_limit").get<double>());
  options.remembers_failures = false;  // The client does, for all of its workers.
  for (const Json& axes : sent.at("also_timed")) options.also_timed.push_back(axes_from_json(axes));
}

/// Moves the task file's whole paths under the root. Then each path must lead there, however it is spelled.
void UnpackedTask::anchor_definition() const {
  const Path folder = request.file.parent_path();
  std::string definition = read_file(request.file);
  const auto anchor = [&](const std::string& lead, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (!name.starts_with('/')) continue;
      for (const std::string quote : {"\"", "'"}) {
        definition = replace_all(definition, quote + lead + name + quote, quote + lead + root_.string() + name + quote);
      }
    }
  };
  const NamedPaths written = paths_named_in(definition, request.file);
  anchor("", written.files);
  for (const char* lead : {"-I", "-I "}) anchor(lead, written.include_folders);

  const NamedPaths named = paths_named_in(definition, request.file);
  for (const std::string& name : named.files) require_inside(path_meant(folder, name), name);
  for (const std::string& name : named.include_folders)
    require_inside(path_meant(folder, name).lexically_normal(), name);
  write_file(fs::canonical(request.file), definition);
}

void UnpackedTask::require_inside(const Path& path, const std::string& name) const {
  std::error_code unreadable;
  const Path real = fs::weakly_canonical(path, unreadable);
  if (!unreadable && is_within(real, root_)) return;
  throw InputError(
      fmt::format("the task names {}, which did not come with it\nhelp: give a plain relative path", name));
}

/// The judge lets a task's own file include any header that it can reach, since a user's file may.
void UnpackedTask::require_own_headers() const {
  for (const SourceFile& file : code_of(task)) {
    for (const SourceFile& header : local_headers(file.text, include_folders(task, file))) {
      require_inside(header.path, header.path.filename());
    }
  }
}

std::string UnpackedTask::as_sent(std::string_view text) const {
  // A source that is not beside its task file is called by its way from the working folder.
  const Path source = task.baseline.path;
  const std::string whole = source.empty() || source.is_absolute()
                                ? std::string(text)
                                : replace_all(text, source.string(), fs::weakly_canonical(source).string());
  return replace_all(whole, root_.string(), "");
}

}  // namespace warpsmith::cluster
