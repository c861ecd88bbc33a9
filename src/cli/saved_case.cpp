#include "src/cli/saved_case.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/compile/includes.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/bare_file.hpp"

namespace warpsmith::cli {
namespace {

constexpr int case_format = 1;
constexpr std::size_t most_bytes = 64 << 20;

/// JSON holds only UTF-8 and a source may not be, so each byte is stored as the character of that number.
std::string as_characters(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte < 0x80 ? byte : byte & 0xbf);
  }
  return text;
}

std::string as_bytes(const Json& characters) {
  std::string bytes;
  unsigned high_bits = 0;
  for (const unsigned char part : characters.get_ref<const std::string&>()) {
    if (part >= 0xc0) {
      high_bits = (part & 3U) << 6;
    } else {
      bytes += static_cast<char>(part < 0x80 ? part : high_bits | (part & 0x3fU));
    }
  }
  return bytes;
}

/// Through any links to its folder, as headers are found.
std::string whole_path(const Path& path) {
  const Path whole = std::filesystem::absolute(path);
  std::error_code unreadable;
  return as_characters(
      (std::filesystem::weakly_canonical(whole.parent_path(), unreadable) / whole.filename()).string());
}

Json files_of(const Task& task, const Job& job, const Evaluation& evaluation) {
  Json files{{whole_path(task.file), as_characters(task.definition)}};
  const auto add = [&](const SourceFile& file) { files[whole_path(file.path)] = as_characters(file.text); };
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
  std::size_t room = most_bytes / 8;  // A byte may take six characters.
  for (const Path& file : task.data_files) {
    const std::string bytes = read_file(task.file.parent_path() / file);
    const std::string path = (Path(whole_path(task.file)).parent_path() / as_characters(file.string())).string();
    if (bytes.size() <= room) {
      room -= bytes.size();
      object["files"][path] = as_characters(bytes);
      continue;
    }
    const std::string hash = content_hash({bytes});
    if (!std::filesystem::exists(cases / "data" / hash)) write_file(cases / "data" / hash, bytes);
    object["large_files"][path] = hash;
  }
}

/// The same place under `root`. A case may be someone else's, so nothing climbs out.
Path under(const Path& root, const Path& whole) { return root / ("/" / whole).lexically_normal().relative_path(); }

}  // namespace

Path save_case(const TaskRequest& request, const Task& task, const std::string& device, const Job& job,
               const Evaluation& evaluation) {
  Json flags = Json::array();
  for (const std::string& flag : request.compile_flags) {
    flags.push_back(flag.starts_with("-I") ? "-I" + whole_path(Path(flag.substr(2)) / "") : as_characters(flag));
  }
  Json object{{"format", case_format},
              {"result", evaluation_to_json(evaluation)},
              {"device", device},
              {"file_name", as_characters(job.file_name)},
              {"seed", job.seed},
              {"measure", job.measure},
              {"faithful", job.faithful},
              {"failing_calls", evaluation.failing_calls.empty() ? Json() : Json::parse(evaluation.failing_calls)},
              {"source", as_characters(job.source)},
              {"task", whole_path(task.file)},
              {"compile_flags", flags},
              {"sizes", request.sizes},
              {"files", files_of(task, job, evaluation)}};
  add_data_files(task, data_folder() / "cases", object);
  const std::string text = json_text(object, 2) + "\n";
  Path file = data_folder() / "cases" / (content_hash({text}).substr(0, 12) + ".json");
  write_file(file, text);
  return file;
}

SavedCase::SavedCase(const Path& file) {
  try {
    const Json object = Json::parse(read_file(file, most_bytes));
    if (object.at("format") != case_format) throw InputError(file.string() + " needs a newer warpsmith");
    for (const auto& [path, text] : object.at("files").items()) {
      write_file(under(folder.path(), as_bytes(path)), as_bytes(text));
    }
    const Json large = object.value("large_files", Json::object());
    for (const auto& [path, hash] : large.items()) {
      write_file(under(folder.path(), as_bytes(path)),
                 read_file(under(file.parent_path() / "data", hash.get<std::string>())));
    }
    request = {under(folder.path(), as_bytes(object.at("task"))), {}, object.at("sizes")};
    for (const Json& saved : object.at("compile_flags")) {
      std::string flag = as_bytes(saved);
      if (flag.starts_with("-I")) flag = "-I" + under(folder.path(), flag.substr(2)).string();
      request.compile_flags.push_back(checked_compile_flag(flag, folder.path()));
    }
    device = object.at("device");
    job = {as_bytes(object.at("source")), as_bytes(object.at("file_name")), object.at("seed"), object.at("measure"),
           object.at("faithful")};
    if (const Json& calls = object.at("failing_calls"); !calls.is_null()) job.only_calls = json_text(calls);
    evaluation = evaluation_from_json(object.at("result"));
  } catch (const Json::exception&) {
    throw InputError(file.string() + " is not a saved case; give the path that a finding names as `replay`");
  }
}

}  // namespace warpsmith::cli
