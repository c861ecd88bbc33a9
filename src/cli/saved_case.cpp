#include "src/cli/saved_case.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"

namespace warpsmith::cli {
namespace {

constexpr int case_format = 1;

/// Beside the JSON, which could not hold bytes that are not UTF-8.
Path source_of(Path file) { return file.replace_extension(".cu"); }

}  // namespace

Path save_case(const SavedCase& saved) {
  const std::string text = json_text({{"format", case_format},
                                      {"task", task_request_to_json(saved.task)},
                                      {"device", saved.device},
                                      {"file_name", saved.job.file_name},
                                      {"seed", saved.job.seed},
                                      {"measure", saved.job.measure},
                                      {"faithful", saved.job.faithful}},
                                     2);
  Path file = data_folder() / "cases" / (content_hash({text, saved.job.source}).substr(0, 12) + ".json");
  write_file(source_of(file), saved.job.source);
  write_file(file, text + "\n");
  return file;
}

SavedCase read_case(const Path& file) {
  try {
    const Json object = Json::parse(read_file(file, 1 << 20));
    if (object.at("format") != case_format) throw InputError(file.string() + " needs a newer warpsmith");
    return {task_request_from_json(object.at("task")),
            object.at("device"),
            {read_file(source_of(file)), object.at("file_name"), object.at("seed"), object.at("measure"),
             object.at("faithful")}};
  } catch (const Json::exception&) {
    throw InputError(file.string() + " is not a saved case; give the path that a finding names as `replay`");
  }
}

}  // namespace warpsmith::cli
