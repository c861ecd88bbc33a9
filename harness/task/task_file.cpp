#include "harness/task/task_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/relations.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using task_keys::blaming;
using task_keys::Reading;

constexpr std::size_t max_source_bytes = 4 << 20;
constexpr std::size_t max_names = 256;

void require_good_names(const Reading& reading) {
  std::vector<std::string> names{"stream"};
  for (const char* section : {"axes", "tensors", "scalars", "matrices"}) {
    for (const TomlValue& entry : reading.entries(section)) {
      const std::string& name = entry.key();
      if (!task_keys::is_cpp_name(name)) {
        entry.fail(fmt::format("`{}` is not a C++ name", name), "use letters, digits and underscores");
      }
      if (std::ranges::count(names, name) > 0) entry.fail(fmt::format("`{}` is taken", name), "rename this one");
      names.push_back(name);
      if (names.size() > max_names + 1) entry.fail(fmt::format("a task may have at most {} names", max_names));
    }
  }
}

void read_options(Reading& reading) {
  const TomlValue& root = reading.root;
  Task& task = reading.task;
  if (const TomlValue* value = root.find("description")) task.description = trim(value->text());
  if (const TomlValue* value = root.find("category")) task.category = lower_case(value->text());
  if (const TomlValue* value = root.find("cache"))
    task.cold_cache = task_keys::choice_of(*value, {"cold", "warm"}) == 0;
  if (const TomlValue* value = root.find("flops")) task.flops = reading.expression(*value);
  if (const TomlValue* value = root.find("bytes")) task.bytes = reading.expression(*value);
  if (const TomlValue* value = root.find("longest_reduction")) task.longest_reduction = reading.expression(*value);
  if (const TomlValue* flags = root.find("compile_flags")) {
    for (const TomlValue& flag : flags->elements()) {
      const std::string& text = flag.text();
      task.compile_flags.push_back(blaming(flag, [&] { return checked_compile_flag(text, reading.folder); }));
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
  }
}

}  // namespace

Path find_task(const std::string& name_or_path) {
  Path path = name_or_path;
  if (fs::is_regular_file(path / "task.toml")) return path / "task.toml";
  if (fs::is_regular_file(path) && lower_case(path.extension().string()) != ".cu") return path;
  if (fs::is_regular_file(path)) {
    Path beside = path.parent_path() / "task.toml";
    if (fs::exists(beside) && fs::equivalent(load_task(beside).baseline.path, path)) return beside;
    throw InputError(
        fmt::format("no task describes {0}\nhelp: `warpsmith init {0}` writes a task.toml for it", name_or_path));
  }
  const std::vector<std::string> shipped = shipped_task_names();
  const std::string name = name_or_path.starts_with("tasks/") ? name_or_path.substr(6) : name_or_path;
  if (std::ranges::count(shipped, name) > 0) return fs::canonical(shipped_folder() / "tasks" / name / "task.toml");
  if (fs::is_directory(path)) throw InputError(fmt::format("the folder {} has no task.toml", name_or_path));
  throw InputError(
      fmt::format("`{}` is not a folder, a file or a shipped task\nhelp: {}", name_or_path, suggestion(name, shipped)));
}

Task load_task(const Path& file) {
  Reading reading{.folder = fs::absolute(file).lexically_normal().parent_path()};
  Task& task = reading.task;
  task.name = reading.folder.filename();
  task.file = file;
  task.definition = read_file(file, 1 << 20);
  reading.root = TomlValue::parse(task.definition, file.string());
  reading.root.check_format(1);
  reading.root.allow_only({"format",     "description", "category",          "source",    "reference", "editable",
                           "launcher",   "state",       "prepare",           "setup",     "call",      "axes",
                           "tensors",    "matrices",    "scalars",           "workloads", "cache",     "compile_flags",
                           "flops",      "bytes",       "longest_reduction", "rivals",    "allow",     "precision",
                           "accumulator"});
  require_good_names(reading);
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
    if (fs::exists(entry.path() / "task.toml")) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

SourceFile read_source(const Path& path) {
  SourceFile source{path, read_file(path, max_source_bytes)};
  if (source.text.find('\0') != std::string::npos) {
    throw InputError(path.string() + " is not text that nvcc reads; if it is UTF-16, save it as UTF-8");
  }
  return source;
}

std::string checked_compile_flag(const std::string& flag, const Path& folder) {
  // nvcc passes its flags through a shell.
  if (flag.find_first_of("`$\"\\\n") != std::string::npos) {
    throw InputError(fmt::format("the flag {} holds a character that nvcc would hand to a shell", flag));
  }
  if (flag.size() > 2 && flag.starts_with("-I"))
    return "-I" + (folder / trim(flag.substr(2))).lexically_normal().string();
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
