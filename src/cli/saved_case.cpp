#include "src/cli/saved_case.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/compile/includes.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/bare_file.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::cli {
namespace {

constexpr JsonFormat case_format{"a saved case", "give the path that a finding names as `replay`"};

std::string bytes_in(const Json& characters) { return utf8_to_latin1(characters.get_ref<const std::string&>()); }

/// Through any links to its folder, as headers are found.
std::string whole_path(const Path& path) {
  const Path whole = std::filesystem::absolute(path);
  std::error_code unreadable;
  return latin1_to_utf8(
      (std::filesystem::weakly_canonical(whole.parent_path(), unreadable) / whole.filename()).string());
}

Json files_of(const Task& task, const Job& job, const Evaluation& evaluation) {
  Json files{{whole_path(task.file), latin1_to_utf8(task.definition)}};
  const auto add = [&](const SourceFile& file) { files[whole_path(file.path)] = latin1_to_utf8(file.text); };
  const auto add_headers = [&](std::string_view source, const Path& beside) {
    std::vector<Path> folders{std::filesystem::absolute(beside).parent_path()};
    for (const std::string& flag : task.compile_flags) {
      if (flag.starts_with("-I")) folders.emplace_back(flag.substr(2));
    }
    for (const SourceFile& header : local_headers(source, folders)) add(header);
  };
  if (is_inferred(task)) add({guesses_file_of(task), read_file(guesses_file_of(task))});
  if (task.has_kernel) {
    // Loading the task joins its editable headers again.
    const SourceFile own = task.editable.empty() ? task.baseline : read_source(task.baseline.path);
    add(own);
    add_headers(own.text + "\n" + task.launcher, own.path);
  }
  // What a refused file points at is not to be copied.
  if (evaluation.verdict() != Verdict::rule_violation || !evaluation.failing_calls.empty()) {
    add_headers(job.source, task.baseline.path);
  }
  if (task.reference) {
    add(*task.reference);
    if (!task.has_python_reference()) add_headers(task.reference->text, task.reference->path);
  }
  for (const Rival& rival : task.rivals) add(rival.source);
  return files;
}

/// Small ones go into the case. A large one is kept once, beside all cases, and named there by its hash.
void add_data_files(const Task& task, const Path& cases, Json& object) {
  std::size_t room = case_format.max_bytes / 8;  // A byte may take six characters.
  for (const Path& file : task.data_files) {
    const std::string bytes = read_file(task.file.parent_path() / file);
    const std::string path = (Path(whole_path(task.file)).parent_path() / latin1_to_utf8(file.string())).string();
    if (bytes.size() <= room) {
      room -= bytes.size();
      object["files"][path] = latin1_to_utf8(bytes);
      continue;
    }
    const std::string hash = content_hash({bytes});
    if (!std::filesystem::exists(cases / "data" / hash)) write_file(cases / "data" / hash, bytes);
    object["large_files"][path] = hash;
  }
}

/// The same place under `root`. A case may be someone else's, so nothing climbs out.
Path under(const Path& root, const Path& whole) { return root / ("/" / whole).lexically_normal().relative_path(); }

Path write_case(const TaskRequest& request, const Task& task, const std::string& device, const Job& job,
                const Evaluation& evaluation) {
  Json flags = Json::array();
  for (const std::string& flag : request.compile_flags) {
    flags.push_back(flag.starts_with("-I") ? "-I" + whole_path(Path(flag.substr(2)) / "") : latin1_to_utf8(flag));
  }
  Json object{{"format", case_format.version},
              {"result", evaluation_to_json(evaluation)},
              {"device", device},
              {"file_name", latin1_to_utf8(job.file_name)},
              {"seed", job.seed},
              {"measure", job.measure},
              {"faithful", job.faithful},
              {"failing_calls", evaluation.failing_calls.empty() ? Json() : Json::parse(evaluation.failing_calls)},
              {"source", latin1_to_utf8(job.source)},
              {"task", whole_path(task.file)},
              {"compile_flags", flags},
              {"sizes", request.sizes},
              {"files", files_of(task, job, evaluation)}};
  const Path cases = cases_folder();
  add_data_files(task, cases, object);
  const std::string text = json_text(object, 2) + "\n";
  Path file = cases / (content_hash({text}).substr(0, 12) + ".json");
  write_file(file, text);
  return file;
}

std::string large_file_of(const Path& saved_case, const std::string& hash) {
  const Path file = under(saved_case.parent_path() / "data", hash);
  if (std::error_code missing; !std::filesystem::exists(file, missing)) {
    throw InputError(
        fmt::format("{} needs {}\nhelp: copy the folder `data` with it", saved_case.string(), file.string()));
  }
  std::string bytes = read_file(file);
  if (content_hash({bytes}) == hash) return bytes;
  throw InputError(file.string() + " is damaged\nhelp: remove it, and judge the file again");
}

}  // namespace

void save_case(Evaluation& evaluation, const TaskRequest& request, const Task& task, const DeviceChoice& device,
               const Job& job) {
  if (!evaluation.finding) return;
  try {
    evaluation.finding->replay = write_case(request, task, device.text(), job, evaluation);
  } catch (const std::runtime_error& error) {
    evaluation.warnings.push_back(fmt::format("The failing case was not saved: {}", error.what()));
  }
}

SavedCase::SavedCase(const Path& file) {
  read_json_file(file, case_format, [&](const Json& object) {
    for (const auto& [path, text] : object.at("files").items()) {
      write_file(under(folder.path(), bytes_in(path)), bytes_in(text));
    }
    const Json large = object.value("large_files", Json::object());
    for (const auto& [path, hash] : large.items()) {
      write_file(under(folder.path(), bytes_in(path)), large_file_of(file, hash));
    }
    request = {under(folder.path(), bytes_in(object.at("task"))), {}, object.at("sizes")};
    for (const Json& saved : object.at("compile_flags")) {
      std::string flag = bytes_in(saved);
      if (flag.starts_with("-I")) flag = "-I" + under(folder.path(), flag.substr(2)).string();
      request.compile_flags.push_back(checked_compile_flag(flag, folder.path()));
    }
    device = object.at("device");
    job = {bytes_in(object.at("source")), bytes_in(object.at("file_name")), object.at("seed"), object.at("measure"),
           object.at("faithful")};
    if (const Json& calls = object.at("failing_calls"); !calls.is_null()) job.only_calls = json_text(calls);
    evaluation = evaluation_from_json(object.at("result"));
  });
}

}  // namespace warpsmith::cli
