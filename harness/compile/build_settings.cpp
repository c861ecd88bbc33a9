#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/outline.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {

std::shared_ptr<const BuildSettings> build_settings(const Task& task, Precision precision,
                                                    const std::string& architecture, const CompilerLimits& limits) {
  const SourceFile& own = precision == Precision::fp64 && task.reference ? *task.reference : task.baseline;
  BuildSettings settings{.call = task.code(),
                         .glue = call_glue(task, precision),
                         .architecture = architecture,
                         .flags = task.compile_flags,
                         .scope = IncludeScope(task, own),
                         .own_source = plain_text(own.text),
                         .limits = limits};
  std::erase_if(settings.flags, [](const std::string& flag) { return flag.starts_with("-I"); });
  settings.own_whole = with_headers_inlined(settings.own_source, settings.scope).value_or(settings.own_source);
  const Outline outline(settings.own_whole);
  const std::string with_task = settings.own_whole + "\n" + settings.call;
  settings.legacy = legacy_names(Outline(with_task), toolkit().version);
  settings.has_strided_tensors =
      std::ranges::any_of(task.tensors, [](const Tensor& each) { return !each.strides.empty(); });
  // PyTorch's and CUTLASS's own builds always pass it.
  const auto relaxes = [](const Include& each) {
    return is_torch_header(each.name) || each.name.starts_with("cute/") || each.name.starts_with("cutlass/");
  };
  constexpr const char* relaxed = "--expt-relaxed-constexpr";
  if (std::ranges::any_of(includes_of(settings.own_whole), relaxes) && std::ranges::count(settings.flags, relaxed) == 0)
    settings.flags.emplace_back(relaxed);
  for (const Declaration& declaration : outline.declarations)
    settings.own_declarations.insert(outline.text_of(declaration));
  const std::vector<SourceFile> headers = local_headers(settings.own_source, settings.scope.folders());
  Names words;
  for (const SourceFile& header : headers) {
    for (const Token& token : tokenize(header.text)) {
      if (token.kind == Token::Kind::word && words.insert(token.text).second)
        settings.own_header_words.append(token.text).append(" ");
    }
  }
  return std::make_shared<const BuildSettings>(std::move(settings));
}

std::string with_surroundings(std::string_view source, const BuildSettings& settings) {
  const std::string& legacy = settings.legacy.definitions;
  std::string text = legacy.empty() ? "" : fmt::format("{}#line 1 \"{}\"\n", legacy, compiled_file_name);
  text += source;
  if (includes_torch(settings.own_whole))
    text += torch_kernel_for(text + settings.own_whole + settings.call, settings.has_strided_tensors);
  return text + "\n" + settings.glue;
}

}  // namespace warpsmith
