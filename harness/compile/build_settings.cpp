#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {

std::shared_ptr<const BuildSettings> build_settings(const Task& task, Precision precision,
                                                    const std::string& architecture, const CompilerLimits& limits) {
  const SourceFile& own = precision == Precision::fp64 && task.reference ? *task.reference : task.baseline;
  BuildSettings settings{.call = task.call,
                         .glue = call_glue(task, precision),
                         .architecture = architecture,
                         .flags = task.compile_flags,
                         .scope = IncludeScope(task, own),
                         .own_source = plain_text(own.text),
                         .limits = limits};
  std::erase_if(settings.flags, [](const std::string& flag) { return flag.starts_with("-I"); });
  const std::string whole = with_headers_inlined(settings.own_source, settings.scope).value_or(settings.own_source);
  const Outline outline(whole);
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

}  // namespace warpsmith
