#include "harness/compile/compiler.hpp"

#include <fmt/core.h>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/called_part.hpp"
#include "harness/compile/missing_headers.hpp"
#include "harness/compile/preprocess.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/symbols.hpp"

namespace warpsmith {
namespace {

/// Takes each way of building in turn. Only where the task's own file does not build whole is any file cut down.
class Builder {
 public:
  Builder(const BuildSettings& settings, const HostTools& tools) : settings_(settings), tools_(tools) {}

  [[nodiscard]] Build cached(const std::string& text, Way way) const {
    const std::string key = key_of(text, way);
    if (std::optional<Build> found = find_cached_build(key)) return std::move(*found);
    Build built = build(text, way);
    cache_build(key, built);
    return built;
  }

 private:
  [[nodiscard]] std::string key_of(const std::string& text, Way way) const {
    // The task's own file says which unreached device code needs no compiling.
    std::string key =
        content_hash({tools_.identity(), way == Way::fast ? settings_.own_source : "faithful", text, settings_.glue,
                      settings_.legacy.definitions, settings_.architecture, join(settings_.flags, "\n")});
    for (const SourceFile& header : checked_headers(text, settings_)) key = content_hash({key, header.text});
    for (const SourceFile& header : local_headers(settings_.glue, settings_.scope.folders()))
      key = content_hash({key, header.text});
    return key;
  }

  [[nodiscard]] Build build(const std::string& text, Way way) const {
    const bool is_own = text == settings_.own_source;
    if (way == Way::fast) {
      if (std::optional<Build> built = build_fast(text, settings_, tools_)) return std::move(*built);
    }
    try {
      return build_faithfully(text, settings_, tools_, is_own);
    } catch (const Rejection& whole) {
      if (!is_for_want_of_a_name(whole.finding) || (!is_own && own_file_builds_whole())) throw;
      try {
        const std::vector<std::string> missing = missing_headers(settings_.own_source, settings_.scope.folders());
        Build built = build_part(called_part(text, settings_, missing), way, is_own);
        built.left_out_for = first_error(whole.finding);
        return built;
      } catch (const Rejection& part) {
        if (!is_own) throw;
        throw explained_failure(whole.finding, part.finding, settings_);
      }
    }
  }

  [[nodiscard]] Build build_part(const std::string& part, Way way, bool is_own) const {
    std::optional<Build> built = way == Way::fast ? build_fast(part, settings_, tools_) : std::nullopt;
    return built ? std::move(*built) : build_faithfully(part, settings_, tools_, is_own);
  }

  [[nodiscard]] bool own_file_builds_whole() const {
    try {
      return cached(settings_.own_source, Way::fast).left_out_for.empty();
    } catch (const Rejection&) {
      return false;
    }
  }

  const BuildSettings& settings_;
  const HostTools& tools_;
};

/// Without a reference they differ only in the call, and the headers need not be read again.
std::shared_ptr<const BuildSettings> settings_for_doubles(const Task& task, BuildSettings declared) {
  if (task.reference) return build_settings(task, Precision::fp64, declared.architecture, declared.limits);
  declared.glue = call_glue(task, Precision::fp64);
  return std::make_shared<const BuildSettings>(std::move(declared));
}

}  // namespace

Compiler::Compiler(const Task& task, const std::string& architecture, const CompilerLimits& limits)
    : declared_(build_settings(task, Precision::declared, architecture, limits)),
      fp64_(settings_for_doubles(task, *declared_)) {}

Program Compiler::compile(std::string_view source, Way way, Precision precision) const {
  const BuildSettings& settings = precision == Precision::fp64 ? *fp64_ : *declared_;
  Build build = Builder(settings, tools_).cached(plain_text(source), way);
  DeviceCode code = describe_device_code(std::move(build.ptx), std::move(build.cubin), build.ptxas_log);
  if (!build.left_out_for.empty()) {
    code.warnings.push_back(
        fmt::format("Only what the call reaches was compiled, since the whole file does not build here ({}).",
                    without_place(build.left_out_for)));
  }
  if (!settings.legacy.names.empty()) {
    code.warnings.push_back(fmt::format("The file uses {}, which this CUDA or GPU no longer has; stand-ins were given.",
                                        join(settings.legacy.names, ", ")));
  }
  return {std::move(code), std::move(build.launcher), std::move(build.handles), std::move(build.compiler)};
}

}  // namespace warpsmith
