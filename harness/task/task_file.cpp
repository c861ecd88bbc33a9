#include "harness/task/task_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/judging_keys.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_source_bytes = 4 << 20;
constexpr std::size_t max_names = 256;

/// Runs `read`, and points any complaint at `place`.
template <class Read>
auto blaming(const TomlValue& place, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    place.fail(error.what());
  }
}

bool is_cpp_name(const std::string& name) {
  const std::vector<Token> tokens = tokenize(name);
  return tokens.size() == 1 && tokens[0].kind == Token::Kind::word && tokens[0] == name;
}

DType dtype_of(const TomlValue& value) {
  const std::optional<DType> dtype = dtype_named(value.text());
  if (!dtype) value.fail(fmt::format("unknown dtype \"{}\"", value.text()), suggestion(value.text(), dtype_names()));
  return *dtype;
}

std::int64_t size_of(const TomlValue& value, std::int64_t least = 0) {
  if (value.integer() < least || value.integer() > INT_MAX) {
    value.fail(fmt::format("`{}` must be from {} to {}", value.key(), least, INT_MAX));
  }
  return value.integer();
}

Axis read_axis(const TomlValue& entry) {
  Axis axis{.name = entry.key()};
  if (entry.is_array())
    entry.fail("an axis cannot be a bare list", "write { values = [...] } or { min = 1, max = ... }");
  if (!entry.is_table()) {
    axis.min = axis.max = size_of(entry);
    return axis;
  }
  entry.allow_only({"min", "max", "multiple_of", "values"});
  if (const TomlValue* values = entry.find("values")) {
    if (entry.entries().size() > 1) entry.fail("`values` stands alone", "remove `min`, `max` and `multiple_of`");
    for (const TomlValue& value : values->elements()) axis.values.push_back(size_of(value));
    if (axis.values.empty()) values->fail("`values` is empty", "list the sizes that the kernel must handle");
    std::ranges::sort(axis.values);
    axis.min = axis.values.front();
    axis.max = axis.values.back();
    return axis;
  }
  if (const TomlValue* step = entry.find("multiple_of")) axis.multiple_of = size_of(*step, 1);
  const TomlValue* min = entry.find("min");
  axis.min = ((min != nullptr ? size_of(*min) : 1) + axis.multiple_of - 1) / axis.multiple_of * axis.multiple_of;
  axis.max = size_of(entry.at("max")) / axis.multiple_of * axis.multiple_of;
  if (axis.min > axis.max) entry.fail(fmt::format("no value of `{}` is allowed", axis.name), "check `min` and `max`");
  return axis;
}

class TaskReader {
 public:
  explicit TaskReader(const Path& file) : folder_(fs::absolute(file).lexically_normal().parent_path()) {
    task_.name = folder_.filename();
    task_.file = file;
    task_.definition = read_file(file, 1 << 20);
    root_ = TomlValue::parse(task_.definition, file.string());
  }

  Task read() {
    root_.check_format(1);
    root_.allow_only({"format",      "description", "category",          "source",    "reference", "call",
                      "axes",        "tensors",     "scalars",           "workloads", "cache",     "compile_flags",
                      "flops",       "bytes",       "longest_reduction", "rivals",    "allow",     "precision",
                      "accumulator", "setup",       "launcher",          "editable"});
    for (const TomlValue& entry : named_entries("axes")) task_.axes.push_back(read_axis(entry));
    read_workloads();
    for (const TomlValue& entry : named_entries("tensors")) task_.tensors.push_back(read_tensor(entry));
    for (const TomlValue& entry : named_entries("scalars")) task_.scalars.push_back(read_scalar(entry));
    if (std::ranges::none_of(task_.tensors, &Tensor::is_output)) {
      root_.at("tensors").fail("no tensor is an output", R"(give the result role = "out" or role = "inout")");
    }
    read_options();
    read_judging_keys(root_, task_);
    read_sources();
    return std::move(task_);
  }

 private:
  std::vector<TomlValue> named_entries(std::string_view section) {
    const TomlValue* table = root_.find(section);
    if (table == nullptr) return {};
    for (const TomlValue& entry : table->entries()) {
      const std::string& name = entry.key();
      if (!is_cpp_name(name)) {
        entry.fail(fmt::format("`{}` is not a C++ name", name), "use letters, digits and underscores");
      }
      if (std::ranges::count(names_, name) > 0) entry.fail(fmt::format("`{}` is taken", name), "rename this one");
      names_.push_back(name);
      if (names_.size() > max_names + 1) entry.fail(fmt::format("a task may have at most {} names", max_names));
    }
    return table->entries();
  }

  /// Evaluates it at the extreme shapes and the workloads, so that a mistake shows here and not mid-run.
  template <class Evaluate>
  void try_out(const TomlValue& place, Evaluate evaluate) const {
    Axes smallest;
    for (const Axis& axis : task_.axes) smallest.push_back({axis.name, axis.min});
    blaming(place, [&] {
      evaluate(smallest);
      for (const Workload& workload : task_.workloads) evaluate(workload.axes);
    });
  }

  [[nodiscard]] Expression read_expression(const TomlValue& value) const {
    Expression expression{value.is_text() ? value.text() : std::to_string(value.integer())};
    try_out(value, [&](const Axes& axes) { return expression.value(axes); });
    return expression;
  }

  [[nodiscard]] Range checked_range(const TomlValue& place, const TomlValue& low, const TomlValue& high,
                                    DType dtype) const {
    const auto end = [&](const TomlValue& value) -> Range::End {
      if (value.is_text()) return read_expression(value);
      return value.is_boolean() ? static_cast<double>(value.boolean()) : value.number();
    };
    Range range{end(low), end(high)};
    try_out(place, [&](const Axes& axes) {
      const auto [from, to] = range.ends(axes);
      const DTypeInfo& type = info(dtype);
      if (!(from >= type.lowest && to <= type.highest)) {
        throw InputError(fmt::format("{} holds only values from {} to {}", type.name, type.lowest, type.highest));
      }
      if (type.is_float() ? from > to : std::ceil(from) > std::floor(to)) {
        throw InputError(fmt::format("no {} lies from {} to {}", type.name, from, to));
      }
    });
    return range;
  }

  [[nodiscard]] Range read_range(const TomlValue& value, DType dtype) const {
    if (value.elements().size() != 2) value.fail("a range has two ends", "write range = [low, high]");
    return checked_range(value, value.elements()[0], value.elements()[1], dtype);
  }

  [[nodiscard]] Tensor read_tensor(const TomlValue& entry) const {
    entry.allow_only({"shape", "dtype", "role", "range", "non_finite", "ties", "host"});
    Tensor tensor{.name = entry.key()};
    for (const TomlValue& extent : entry.at("shape").elements()) tensor.shape.push_back(read_expression(extent));
    try_out(entry.at("shape"), [&](const Axes& axes) { return tensor.extents(axes); });
    if (const TomlValue* dtype = entry.find("dtype")) tensor.dtype = dtype_of(*dtype);
    if (const TomlValue* role = entry.find("role")) {
      tensor.role = static_cast<Role>(choice_of(*role, {"in", "out", "inout", "scratch"}));
    }
    if (const TomlValue* range = entry.find("range")) tensor.range = read_range(*range, tensor.dtype);
    if (const TomlValue* host = entry.find("host")) tensor.is_on_host = host->boolean();
    read_judging_keys(entry, tensor);
    return tensor;
  }

  [[nodiscard]] Scalar read_scalar(const TomlValue& entry) const {
    const TomlValue* range = nullptr;
    const TomlValue* value = &entry;
    const TomlValue* stated_dtype = nullptr;
    if (entry.is_table()) {
      entry.allow_only({"value", "range", "dtype"});
      range = entry.find("range");
      value = entry.find("value");
      stated_dtype = entry.find("dtype");
      if ((range == nullptr) == (value == nullptr)) entry.fail("a scalar needs either a `value` or a `range`");
    }
    const auto is_whole = [](const TomlValue& literal) { return literal.is_integer() || literal.is_text(); };
    DType dtype = DType::f32;
    if (stated_dtype != nullptr) {
      dtype = dtype_of(*stated_dtype);
    } else if (range != nullptr ? std::ranges::all_of(range->elements(), is_whole) : is_whole(*value)) {
      dtype = DType::i32;
    } else if (range == nullptr && value->is_boolean()) {
      dtype = DType::boolean;
    }
    return {entry.key(), dtype,
            range != nullptr ? read_range(*range, dtype) : checked_range(*value, *value, *value, dtype)};
  }

  [[nodiscard]] Workload read_workload(const TomlValue& table) const {
    std::vector<std::string> keys{"weight"};
    for (const Axis& axis : task_.axes) keys.push_back(axis.name);
    table.allow_only(keys);
    Workload workload;
    for (const Axis& axis : task_.axes) {
      // `n` and `N` may be two axes, so the exact spelling comes first.
      const auto exact = std::ranges::find(table.entries(), axis.name, &TomlValue::key);
      if (exact == table.entries().end() && axis.min == axis.max && table.find(axis.name) == nullptr) {
        workload.axes.push_back({axis.name, axis.min});
        continue;
      }
      const TomlValue& size = exact != table.entries().end() ? *exact : table.at(axis.name);
      if (!axis.allows(size.integer())) {
        size.fail(fmt::format("[axes] does not allow {} = {}", axis.name, size.integer()),
                  fmt::format("use {}, or widen the axis", axis.at_most(size.integer())));
      }
      workload.axes.push_back({axis.name, size.integer()});
    }
    if (const TomlValue* weight = table.find("weight")) {
      workload.weight = weight->number();
      if (!(workload.weight > 0 && std::isfinite(workload.weight))) weight->fail("`weight` must be above 0");
    }
    return workload;
  }

  void read_workloads() {
    if (const TomlValue* list = root_.find("workloads")) {
      for (const TomlValue& table : list->is_table() ? std::vector{*list} : list->elements()) {
        task_.workloads.push_back(read_workload(table));
      }
    }
    if (!task_.workloads.empty()) return;
    if (std::ranges::any_of(task_.axes, [](const Axis& axis) { return axis.min != axis.max; })) {
      root_.fail("the task has no workload", "add [[workloads]] with the size of each axis to be fast at");
    }
    task_.workloads.push_back(read_workload(TomlValue::parse("", "")));
  }

  void read_options() {
    if (const TomlValue* value = root_.find("description")) task_.description = trim(value->text());
    if (const TomlValue* value = root_.find("category")) task_.category = lower_case(value->text());
    if (const TomlValue* value = root_.find("cache")) task_.cold_cache = choice_of(*value, {"cold", "warm"}) == 0;
    if (const TomlValue* value = root_.find("flops")) task_.flops = read_expression(*value);
    if (const TomlValue* value = root_.find("bytes")) task_.bytes = read_expression(*value);
    if (const TomlValue* value = root_.find("longest_reduction")) task_.longest_reduction = read_expression(*value);
    if (const TomlValue* flags = root_.find("compile_flags")) {
      for (const TomlValue& flag : flags->elements()) {
        const std::string& text = flag.text();
        task_.compile_flags.push_back(blaming(flag, [&] { return checked_compile_flag(text, folder_); }));
      }
    }
  }

  [[nodiscard]] SourceFile source_named(const TomlValue& value) const {
    const Path path = task_.file.parent_path() / value.text();
    return blaming(value, [&] { return read_source(path); });
  }

  void read_sources() {
    const TomlValue& call = root_.at("call");
    task_.call = trim(call.text());
    if (!contains(task_.call, "("))
      call.fail("`call` must be a C++ call", R"help(such as call = "scale(x, y, n)")help");
    const TomlValue* source = root_.find("source");
    if (const TomlValue* value = root_.find("setup")) task_.setup = trim(value->text());
    if (const TomlValue* value = root_.find("launcher")) task_.launcher = trim(value->text());
    if (const TomlValue* reference = root_.find("reference")) task_.reference = source_named(*reference);
    const Path usual = task_.file.parent_path() / "kernel.cu";
    task_.has_kernel = source != nullptr || fs::exists(usual) || (!task_.reference && task_.description.empty());
    task_.baseline = source != nullptr  ? source_named(*source)
                     : task_.has_kernel ? read_source(usual)
                                        : SourceFile{usual};
    if (const TomlValue* editable = root_.find("editable")) {
      for (const TomlValue& header : list_of(*editable)) {
        task_.editable.push_back(fs::absolute(source_named(header).path).lexically_normal());
      }
    }
    if (const TomlValue* rivals = root_.find("rivals")) {
      for (const TomlValue& entry : rivals->entries()) task_.rivals.push_back(read_rival(entry));
    }
  }

  [[nodiscard]] Rival read_rival(const TomlValue& entry) const {
    entry.allow_only({"source", "libraries"});
    Rival rival{entry.key(), source_named(entry.at("source"))};
    if (const TomlValue* libraries = entry.find("libraries")) {
      for (const TomlValue& library : libraries->elements()) {
        if (!is_cpp_name(library.text())) {
          library.fail("that is not a library's name", R"(name one of the CUDA toolkit's, such as "cublas")");
        }
        rival.libraries.push_back(library.text());
      }
    }
    return rival;
  }

  Path folder_;
  TomlValue root_;
  Task task_;
  std::vector<std::string> names_{"stream"};
};

}  // namespace

Path find_task(const std::string& name_or_path) {
  Path path = name_or_path;
  if (fs::is_regular_file(path / "task.toml")) return path / "task.toml";
  if (fs::is_regular_file(path) && lower_case(path.extension().string()) != ".cu") return path;
  if (fs::is_regular_file(path)) {
    Path beside = path.parent_path() / "task.toml";
    if (fs::exists(beside) && fs::equivalent(load_task(beside).baseline.path, path)) return beside;
    throw InputError(
        fmt::format("no task describes {}\nhelp: write a task.toml beside it that gives the call, the shapes and "
                    "`source = \"{}\"`; "
                    "docs/tasks.md has an example",
                    name_or_path, path.filename().string()));
  }
  const std::vector<std::string> shipped = shipped_task_names();
  const std::string name = name_or_path.starts_with("tasks/") ? name_or_path.substr(6) : name_or_path;
  if (std::ranges::count(shipped, name) > 0) return fs::canonical(shipped_folder() / "tasks" / name / "task.toml");
  if (fs::is_directory(path)) throw InputError(fmt::format("the folder {} has no task.toml", name_or_path));
  throw InputError(
      fmt::format("`{}` is not a folder, a file or a shipped task\nhelp: {}", name_or_path, suggestion(name, shipped)));
}

Task load_task(const Path& file) { return TaskReader(file).read(); }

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
