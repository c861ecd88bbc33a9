#include "harness/compile/compiler.hpp"

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/symbols.hpp"

namespace warpsmith {

Program Compiler::compile(std::string_view source, Way way, Precision precision) const {
  BuildInput input{plain_text(source), task_.call, call_glue(task_, precision), architecture_};
  const SourceFile& own = precision == Precision::fp64 && task_.reference ? *task_.reference : task_.baseline;
  input.include_folders.push_back(std::filesystem::absolute(own.path).parent_path());
  for (const std::string& flag : task_.compile_flags) {
    if (flag.starts_with("-I")) {
      input.include_folders.emplace_back(flag.substr(2));
    } else {
      input.flags.push_back(flag);
    }
  }

  std::string key = content_hash({tools_.identity(), way == Way::fast ? "fast" : "faithful", input.source, input.glue,
                                  architecture_, join(input.flags, "\n")});
  for (const SourceFile& header : local_headers(input.source, input.include_folders)) {
    key = content_hash({key, header.text});
  }
  std::optional<Build> build = find_cached_build(key);
  if (!build) {
    if (way == Way::fast) build = build_fast(input, tools_);
    if (!build) build = build_faithfully(input, tools_);
    cache_build(key, *build);
  }
  return {describe_device_code(std::move(build->ptx), std::move(build->cubin), build->ptxas_log),
          std::move(build->launcher), std::move(build->handles), std::move(build->compiler)};
}

}  // namespace warpsmith
