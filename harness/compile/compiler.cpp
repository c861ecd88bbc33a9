#include "harness/compile/compiler.hpp"

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/preprocess.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/symbols.hpp"

namespace warpsmith {

Compiler::Compiler(const Task& task, const std::string& architecture, const CompilerLimits& limits)
    : declared_(build_settings(task, Precision::declared, architecture, limits)),
      fp64_(build_settings(task, Precision::fp64, architecture, limits)) {}

Program Compiler::compile(std::string_view source, Way way, Precision precision) const {
  const BuildSettings& settings = precision == Precision::fp64 ? *fp64_ : *declared_;
  const std::string text = plain_text(source);
  // The task's own file says which unreached device code needs no compiling.
  std::string key = content_hash({tools_.identity(), way == Way::fast ? settings.own_source : "faithful", text,
                                  settings.glue, settings.architecture, join(settings.flags, "\n")});
  for (const SourceFile& header : checked_headers(text, settings)) key = content_hash({key, header.text});
  std::optional<Build> build = find_cached_build(key);
  if (!build) {
    if (way == Way::fast) build = build_fast(text, settings, tools_);
    if (!build) build = build_faithfully(text, settings, tools_);
    cache_build(key, *build);
  }
  return {describe_device_code(std::move(build->ptx), std::move(build->cubin), build->ptxas_log),
          std::move(build->launcher), std::move(build->handles), std::move(build->compiler)};
}

}  // namespace warpsmith
