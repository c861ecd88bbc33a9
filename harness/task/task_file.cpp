#include "harness/task/task_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/folders.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_text.hpp"
#include "harness/compile/source_limits.hpp"
#include "harness/task/limits.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using task_keys::blaming;
using task_keys::Reading;

constexpr std::string_view task_file_name = "task.toml";

std::string compile_flag_meant(const std::string& flag, const Path& folder) {
  const bool names_folder = flag.size() > 2 && flag.starts_with("-I");
  return checked_compile_flag(names_folder ? "-I" + path_meant(folder, flag.substr(2)).string() : flag, folder);
}

void read_options(Reading& reading) {
  const TomlValue& root = reading.root;
  Task& task = reading.task;
  if (const TomlValue* value = root.find("description")) task.description = trim(value->text());
  if (const TomlValue* value = root.find("category")) task.category = lower_case(trim(value->text()));
  if (const TomlValue* value = root.find("cache"))
    task.cold_cache = task_keys::choice_of(*value, {"cold", "warm"}) == 0;
  if (const TomlValue* value = root.find("flops")) task.flops = reading.expression(*value);
  if (const TomlValue* value = root.find("bytes")) task.bytes = reading.expression(*value);
  if (const TomlValue* value = root.find("longest_reduction")) task.longest_reduction = reading.expression(*value);
  if (const TomlValue* flags = root.find("compile_flags")) {
    for (const TomlValue& flag : flags->elements()) {
      const std::string& text = flag.text();
      task.compile_flags.push_back(blaming(flag, [&] { return compile_flag_meant(text, reading.folder); }));
    }
  }
}

void run_checks(const Reading& reading, const Axes& shape, Reading::Shapes meant) {
  for (const Reading::Check& check : reading.checks) {
    if (check.shapes == meant) blaming(*check.place, [&] { check.run(shape); });
  }
}

/// The axes come after the tensors, since a tensor's file may define some.
void read_shapes_and_values(Reading& reading) {
  Task& task = reading.task;
  read_tensors(reading);
  for (std::size_t i = 0; i < task.tensors.size(); ++i) read_placement(reading, reading.entries("tensors")[i], i);
  read_matrices(reading);
  read_scalars(reading);
  read_axes(reading);
  read_formulas(reading);
}

/// The workloads come late, since their files are matched with extents, which must be sound by then.
void read_workloads_and_check(Reading& reading) {
  Task& task = reading.task;
  run_checks(reading, corner_shapes(task).front(), Reading::Shapes::usual);
  task_keys::bound_totals(task);
  fix_tensors(reading);
  for (const Axes& corner : blaming(reading.root, [&] { return corner_shapes(task); })) {
    run_checks(reading, corner, Reading::Shapes::corners);
  }
  read_workloads(reading);
  for (const Workload& workload : task.workloads) {
    for (const auto shapes : {Reading::Shapes::usual, Reading::Shapes::corners})
      run_checks(reading, workload.axes, shapes);
    blaming(reading.root, [&] { require_memory_within_limit(task, workload.axes); });
  }
}

Path task_of_source(const Path& source) {
  Path beside = path_meant(source.parent_path(), task_file_name);
  std::error_code missing;
  if (fs::exists(beside, missing) && fs::equivalent(load_task(beside).baseline.path, source, missing)) return beside;
  throw InputError(
      fmt::format("no task describes {0}\nhelp: `warpsmith init {0}` writes a task.toml for it", source.string()));
}

[[noreturn]] void refuse_special_file(const Path& path) {
  throw InputError(
      fmt::format("{} is a pipe or a device, and a task is read more than once\nhelp: save it as a file, and name that",
                  path.string()));
}

/// By its name where that leads there, since the task is named after it. After a link, `..` leads elsewhere.
Path folder_of_task(const Path& file) {
  const Path folder = fs::absolute(file).parent_path();
  const Path plain = fs::absolute(file).lexically_normal().parent_path();
  std::error_code missing;
  return fs::equivalent(plain, folder, missing) ? plain : real_path(folder);
}

}  // namespace

Path find_task(const std::string& name_or_path) {
  Path path = name_or_path;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_regular_file(status)) return lower_case(path.extension().string()) == ".cu" ? task_of_source(path) : path;
  if (fs::is_directory(status)) {
    Path file = path_meant(path, task_file_name);
    if (fs::is_other(file, error)) refuse_special_file(file);
    if (fs::symlink_status(file, error).type() != fs::file_type::not_found) return file;
  }
  const std::vector<std::string> shipped = shipped_task_names();
  const std::string name = lower_case(name_or_path.starts_with("tasks/") ? name_or_path.substr(6) : name_or_path);
  if (std::ranges::count(shipped, name) > 0) return fs::canonical(shipped_folder() / "tasks" / name / task_file_name);
  if (fs::is_directory(status)) {
    throw InputError(fmt::format(
        "the folder {} has no task.toml\nhelp: name a .cu file in it, or write one with `warpsmith init FILE.cu`",
        name_or_path));
  }
  if (fs::is_other(status)) refuse_special_file(path);
  if (status.type() != fs::file_type::not_found)
    throw InputError(fmt::format("cannot read {}: {}", name_or_path, error.message()));
  throw InputError(
      fmt::format("`{}` is not a folder, a file or a shipped task\nhelp: {}", name_or_path, suggestion(name, shipped)));
}

Task load_task(const Path& file) {
  Reading reading{.folder = folder_of_task(file)};
  Task& task = reading.task;
  task.name = reading.folder.filename();
  task.file = file;
  task.definition = as_utf8(read_text(file, max_toml_bytes, "put long lists of values in .npy files"));
  if (trim(plain_text(task.definition)).empty()) {
    throw InputError(file.string() + " is empty\nhelp: `warpsmith init FILE.cu --force` writes a task.toml");
  }
  reading.root = TomlValue::parse(task.definition, file.string());
  reading.root.check_format(1);
  reading.root.allow_only({"format",     "description", "category",          "source",    "reference", "editable",
                           "launcher",   "state",       "prepare",           "setup",     "call",      "axes",
                           "tensors",    "matrices",    "scalars",           "workloads", "cache",     "compile_flags",
                           "flops",      "bytes",       "longest_reduction", "rivals",    "allow",     "precision",
                           "accumulator"});
  read_names(reading);
  read_shapes_and_values(reading);
  read_options(reading);
  read_workloads_and_check(reading);
  task_keys::read_judging_keys(reading.root, task);
  read_code(reading);
  return std::move(task);
}

std::vector<std::string> shipped_task_names() {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(shipped_folder() / "tasks")) {
    if (fs::exists(entry.path() / task_file_name)) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

SourceFile read_source(const Path& path) {
  SourceFile source{path, read_text(path, max_source_bytes, "move large tables into a header")};
  if (trim(plain_text(source.text)).empty()) {
    throw InputError(path.string() + " is empty\nhelp: check that it is the file you meant, and that it was saved");
  }
  if (lower_case(path.extension().string()) != ".py") require_within_limits(source);
  return source;
}

std::string checked_compile_flag(const std::string& flag, const Path& folder) {
  if (flag.size() > 2 && flag.starts_with("-I"))
    return "-I" + (folder / trim(flag.substr(2))).lexically_normal().string();
  // nvcc passes its flags through a shell. It never sees the name of a folder.
  if (flag.find_first_of("`$\"\\\n") != std::string::npos) {
    throw InputError(fmt::format("the flag {} holds a character that nvcc would hand to a shell", flag));
  }
  if (flag.size() > 2 && (flag.starts_with("-D") || flag.starts_with("-U"))) return flag;
  const std::string name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  const std::vector<std::string> options{"use_fast_math",  "std=c++17",       "std=c++20",  "ftz=true",
                                         "prec-div=false", "prec-sqrt=false", "fmad=false", "expt-relaxed-constexpr",
                                         "extended-lambda"};
  if (std::ranges::count(options, name) > 0) return "--" + name;
  throw InputError(fmt::format("the flag `{}` is not allowed; use -DNAME, -UNAME, -IFOLDER or one of --{}", flag,
                               join(options, ", --")));
}

}  // namespace warpsmith
