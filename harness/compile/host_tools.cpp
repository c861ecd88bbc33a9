#include "harness/compile/host_tools.hpp"

#include <set>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr int compile_seconds = 180;

std::string shipped_text(const char* name) { return read_file(shipped_folder() / name); }

std::set<Path> stand_in_files() { return {std::filesystem::directory_iterator(shipped_folder() / "stand_in"), {}}; }

std::string stand_in_text() {
  std::string text;
  for (const Path& file : stand_in_files()) text += read_file(file);
  return text;
}

Path find_compiler() {
  for (const char* name : {"g++", "c++"}) {
    if (const auto path = find_program(name)) return *path;
  }
  throw EnvironmentError("no C++ compiler was found; install g++");
}

}  // namespace

HostTools::HostTools() : compiler_(find_compiler()) {
  identity_ = content_hash({WARPSMITH_VERSION, run_process({{compiler_, "--version"}}).output, toolkit().nvcc.string(),
                            std::to_string(toolkit().version), stand_in_text(), shipped_text("preludes/host.cuh"),
                            shipped_text("preludes/device.cuh")});
  folder_ = cache_folder() / "toolchains" / identity_;
}

std::vector<std::string> HostTools::compile_command(std::initializer_list<std::string> arguments) const {
  // Unoptimised, so that a kernel's stub keeps an address of its own.
  std::vector<std::string> command{compiler_, "-std=gnu++17", "-O0", "-w", "-pipe", "-fno-pie", "-ffunction-sections"};
  for (const Path& folder : toolkit().include_folders) command.push_back("-I" + folder.string());
  command.insert(command.end(), arguments);
  return command;
}

Path HostTools::built_once(const std::string& name, std::initializer_list<std::string> arguments) const {
  Path file = folder_ / name;
  if (std::filesystem::exists(file)) return file;
  const TemporaryFolder scratch;
  std::vector<std::string> command = compile_command(arguments);
  command.insert(command.end(), {"-o", name});
  const ProcessResult result = run_compiler(scratch.path(), command);
  if (result.status != 0) throw EnvironmentError(compiler_.string() + " cannot build " + name + ":\n" + result.errors);
  write_file(file, read_file(scratch.path() / name));
  return file;
}

ProcessResult HostTools::link(const Path& folder, std::vector<std::string> command) const {
  const Path unit = folder_ / "runtime.cpp";
  if (!std::filesystem::exists(unit)) {
    std::string includes;
    for (const Path& file : stand_in_files()) includes += "#include <" + file.filename().string() + ">\n";
    write_file(unit, includes);
  }
  const Path runtime = built_once("runtime.o", {"-c", unit, "-I", shipped_folder() / "stand_in"});
  // Static, since the sandbox lets it open no library. Unused code goes, and its calls into libraries with it.
  command.insert(command.end(), {runtime, "-static", "-Wl,--gc-sections,--wrap=main,--wrap=abort", "-o", "launcher"});
  ProcessResult result = run_compiler(folder, std::move(command));
  if (contains(result.errors, "cannot find -l")) {
    throw EnvironmentError("the static C and C++ libraries are missing; install libc6-dev and g++\n" + result.errors);
  }
  return result;
}

ProcessResult HostTools::build_launcher(const Path& folder, const std::string& source,
                                        const std::vector<std::string>& flags) const {
  const Path prelude = folder_ / "host.cuh";
  if (!std::filesystem::exists(prelude)) write_file(prelude, shipped_text("preludes/host.cuh"));
  // The compiler finds it by its name, beside the prelude.
  static_cast<void>(built_once("host.cuh.gch", {"-x", "c++-header", prelude}));
  write_file(folder / "launcher.cpp", source);
  std::vector<std::string> command = compile_command({"-include", prelude, "launcher.cpp"});
  command.insert(command.end(), flags.begin(), flags.end());
  return link(folder, std::move(command));
}

ProcessResult HostTools::link_launcher(const Path& folder, const std::string& object) const {
  return link(folder, {compiler_, object});
}

ProcessResult run_compiler(const Path& folder, std::vector<std::string> arguments) {
  ProcessResult result =
      run_process({.arguments = std::move(arguments), .folder = folder, .max_cpu_seconds = compile_seconds},
                  {.time_limit = Seconds(compile_seconds)});
  if (contains(result.errors, "No space left on device")) {
    throw EnvironmentError("the disk that holds " + folder.parent_path().string() + " is full");
  }
  return result;
}

}  // namespace warpsmith
