#include <fmt/core.h>

#include <algorithm>

#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/reading/reading.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::task_keys {
namespace {

/// Each worker reads it again, which a pipe does not allow.
SourceFile read_task_source(const Path& path) {
  if (std::error_code missing; std::filesystem::is_other(path, missing))
    throw InputError(path.string() + " is a pipe or a device; save it as a file");
  return read_source(path);
}

SourceFile source_named(const Task& task, const TomlValue& value) {
  const std::string& name = value.text();
  return blaming(value, [&] { return read_task_source(path_meant(task.file.parent_path(), name)); });
}

Rival read_rival(const Task& task, const TomlValue& entry) {
  entry.allow_only({"source", "libraries"});
  Rival rival{entry.key(), source_named(task, entry.at("source"))};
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

void read_sources(const TomlValue& root, Task& task) {
  const TomlValue* source = root.find("source");
  if (const TomlValue* reference = root.find("reference")) task.reference = source_named(task, *reference);
  const Path usual = path_meant(task.file.parent_path(), "kernel.cu");
  std::error_code missing;
  task.has_kernel =
      source != nullptr || std::filesystem::exists(usual, missing) || (!task.reference && task.description.empty());
  task.baseline = source != nullptr ? source_named(task, *source)
                  : task.has_kernel ? read_task_source(usual)
                                    : SourceFile{usual};
  if (const TomlValue* editable = root.find("editable")) {
    for (const TomlValue& header : list_of(*editable)) {
      task.editable.push_back(std::filesystem::absolute(source_named(task, header).path).lexically_normal());
    }
  }
}

/// Not as a member, which only has the same name.
bool names_variable(const std::vector<Token>& tokens, const std::string& name) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_member = i > 0 && (tokens[i - 1] == "." || tokens[i - 1] == "::" ||
                                     (i > 1 && tokens[i - 2] == "-" && tokens[i - 1] == ">"));
    if (tokens[i] == name && !is_member) return true;
  }
  return false;
}

/// What `prepare` is not given, it cannot work on. That is all that keeps the task's work inside the timed call.
void read_prepare(const TomlValue& value, Task& task) {
  task.prepare = trim(value.text());
  if (!contains(task.prepare, "(")) {
    value.fail("`prepare` must be a C++ call", R"help(such as prepare = "repack(w, packed, n)")help");
  }
  const std::vector<Token> tokens = tokenize(task.prepare);
  for (Tensor& tensor : task.tensors) {
    tensor.is_prepared = names_variable(tokens, tensor.name);
    const std::optional<std::size_t> position = &tensor - task.tensors.data();
    if (tensor.is_prepared && (tensor.is_output() || std::ranges::count(task.tensors, position, &Tensor::alias) > 0)) {
      value.fail(fmt::format("`prepare` is not timed, so it may not have `{}`, which the call writes", tensor.name),
                 R"(let it leave its results in a tensor with role = "scratch")");
    }
  }
  const auto is_withheld = [](const Tensor& tensor) {
    return tensor.is_input() && !tensor.is_prepared && !(tensor.structure && tensor.structure->is_fixed());
  };
  if (std::ranges::none_of(task.tensors, is_withheld)) {
    value.fail("`prepare` has every input that varies, so all the work could move there and go untimed",
               "pass it only what stays the same from call to call, such as weights; or make it a part of `setup`");
  }
}

}  // namespace

void read_code(Reading& reading) {
  const TomlValue& root = reading.root;
  Task& task = reading.task;
  const TomlValue& call = root.at("call");
  task.call = trim(call.text());
  if (!contains(task.call, "(")) call.fail("`call` must be a C++ call", R"help(such as call = "scale(x, y, n)")help");
  if (const TomlValue* value = root.find("setup")) task.setup = trim(value->text());
  if (const TomlValue* value = root.find("launcher")) task.launcher = trim(value->text());
  if (const TomlValue* value = root.find("state")) task.state = trim(value->text());
  if (const TomlValue* value = root.find("prepare")) read_prepare(*value, task);
  read_sources(root, task);
  for (const TomlValue& entry : reading.entries("rivals")) task.rivals.push_back(read_rival(task, entry));
}

}  // namespace warpsmith::task_keys
