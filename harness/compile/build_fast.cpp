#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <future>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/called_part.hpp"
#include "harness/compile/device_headers.hpp"
#include "harness/compile/fast_launcher.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/nvrtc_process.hpp"
#include "harness/compile/reach.hpp"
#include "harness/compile/symbols.hpp"

namespace warpsmith {
namespace {

using NameExpressions = std::vector<std::string>;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool includes_what_only_nvcc_builds(std::string_view source) {
  return std::ranges::any_of(includes_of(source), [](const Include& include) {
    return starts_with_any(include.name, {"thrust/", "cub/device/", "cute/", "cutlass/"});
  });
}

/// NVRTC takes the byte 0xFF for the end of the file. False if one stands outside a comment.
bool clear_end_of_file_bytes(std::string& source) {
  if (!contains(source, "\xFF")) return true;
  if (std::ranges::any_of(tokenize(source), [](const Token& token) { return contains(token.text, "\xFF"); }))
    return false;
  std::ranges::replace(source, '\xFF', '?');
  return true;
}

/// nvcc includes the runtime's header before all else, so NVIDIA's helper headers always find its macros.
std::string with_runtime_known(const std::string& source) {
  const std::vector<Token> tokens = tokenize(source);
  std::string text = source;
  for (const Directive& directive : directives_in(tokens)) {
    const bool asks = directive.name() == "ifdef" || directive.name() == "ifndef";
    const Names known{"__DRIVER_TYPES_H__", "__CUDA_RUNTIME_H__", "__CUDACC__"};
    if (!asks || !known.contains(directive.subject()) || directive.tokens.back().line != directive.line()) continue;
    const std::size_t length = directive.end() - directive.offset();
    text.replace(directive.offset(), length,
                 fmt::format("{:{}}", directive.name() == "ifdef" ? "#if 1" : "#if 0", length));
  }
  return text;
}

/// The macros that conditionals ask about, less those that the fast way is known to answer as nvcc does.
Names doubtful_macros(const Outline& outline, const BuildSettings& settings) {
  Names tested;
  for (const Directive& directive : outline.directives) {
    if (!directive.has_condition()) continue;
    for (const Token& token : directive.tokens.subspan(2)) outline.add_word(token.text, tested);
  }
  std::erase_if(tested, [&](std::string_view name) {
    const auto defines = [&](const std::string& flag) { return flag.substr(2, flag.find('=') - 2) == name; };
    const bool is_name = name == "#" || std::isalpha(static_cast<unsigned char>(name[0])) != 0 || name[0] == '_';
    return !is_name || name == "defined" || name == "__CUDA_ARCH__" || name == "__cplusplus" ||
           name == "CUDART_VERSION" || name == "M_PI" || name == "warpsmith_torch_device" ||
           name.starts_with("__CUDA_ARCH_FEAT_") || std::ranges::any_of(settings.flags, defines);
  });
  return tested;
}

/// The host compiler cannot vouch for these, since it sees neither nvcc's macros nor those of the device libraries.
/// A `#` is part of a name that is pasted together.
bool may_be_defined_by_nvcc(std::string_view macro) {
  return starts_with_any(macro,
                         {"#", "__", "_CCCL", "CCCL", "_CG", "_LIBCUDACXX", "CUB_", "_COOPERATIVE", "CUDA_DOUBLE"});
}

std::vector<std::string> nvrtc_options(const BuildSettings& settings) {
  std::vector<std::string> options{"-arch=" + settings.architecture, "-default-device", "-lineinfo",
                                   "--ptxas-options=-v", "-w"};
  for (const std::string& flag : settings.flags) {
    if (flag != "--expt-relaxed-constexpr" && flag != "--extended-lambda") options.push_back(flag);
  }
  return options;
}

/// The kernels that the launcher most likely names, if each is plain. A template's instances cannot be guessed.
std::optional<NameExpressions> guess_kernels(const Outline& outline, const HostView& host, std::string_view call) {
  const std::vector<bool> needed = called_by(outline, call);
  NameExpressions names;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (!needed[i] || declaration.names.empty() || !host.device_names.contains(std::string(declaration.names[0])))
      continue;
    const bool is_plain = declaration.kind == Declaration::Kind::function && declaration.scope.empty();
    if (!is_plain || outline.code[declaration.first] == "template") return std::nullopt;
    names.emplace_back(declaration.names[0]);
  }
  std::ranges::sort(names);
  return names;
}

/// The host compiler has worked out which templates are instantiated, and its symbols say so.
std::multimap<std::string, HostHandle> handles_in(const std::string& launcher, const HostView& host) {
  std::multimap<std::string, HostHandle> handles;
  for (auto& [handle, is_function] :
       executable_symbols(launcher, {host.device_names.begin(), host.device_names.end()})) {
    const std::string name = source_name(handle.symbol);
    if (!host.device_names.contains(std::string(base_name(name))) || name.starts_with("std::")) continue;
    handles.emplace(is_function ? name : "&" + name, std::move(handle));
  }
  return handles;
}

/// The device side of one file. The slow start is made ready when it is first needed.
class DeviceBuilder {
 public:
  DeviceBuilder(const std::string& source, const Outline& outline, const BuildSettings& settings)
      : source_(source), outline_(outline), settings_(settings), headers_(device_headers(source, outline)) {
    headers_.start.options = nvrtc_options(settings);
  }

  void prepare() {
    if (!nvrtc_) nvrtc_.emplace(headers_.start, headers_.start_is_slow, settings_.limits);
  }

  const std::optional<NvrtcOutput>& compile(const NameExpressions& names) {
    if (compiled_for_ == names) return output_;
    prepare();
    const std::string view = device_view(source_, outline_, join(names, " "), settings_.own_declarations);
    output_ = nvrtc_->compile(view, headers_.others, names);
    compiled_for_ = names;
    return output_;
  }

 private:
  const std::string& source_;
  const Outline& outline_;
  const BuildSettings& settings_;
  DeviceHeaders headers_;
  std::optional<NvrtcProcess> nvrtc_;
  std::optional<NameExpressions> compiled_for_;
  std::optional<NvrtcOutput> output_;
};

std::optional<std::string> build_side_by_side(const FastLauncher& launcher, DeviceBuilder& device,
                                              const std::optional<NameExpressions>& guess) {
  std::future<std::optional<std::string>> host = std::async(std::launch::async, [&] { return launcher.build(); });
  device.prepare();
  if (guess) device.compile(*guess);
  return host.get();
}

}  // namespace

std::optional<Build> build_fast(const std::string& source, const BuildSettings& settings, const HostTools& tools) {
  std::optional<std::string> whole = with_headers_inlined(source, settings.scope);
  if (!whole) return std::nullopt;
  // Often only `main` uses such a library.
  if (includes_what_only_nvcc_builds(*whole)) whole = called_part(source, settings);
  whole = with_surroundings(with_runtime_known(*whole), settings);
  if (includes_what_only_nvcc_builds(*whole) || !clear_end_of_file_bytes(*whole)) return std::nullopt;
  const Outline outline(*whole);
  const Names tested = doubtful_macros(outline, settings);
  if (std::ranges::any_of(
          tested, [&](std::string_view name) { return may_be_defined_by_nvcc(name) && !outline.is_macro(name); }))
    return std::nullopt;
  const std::optional<HostView> host = host_view(*whole, outline, settings.call);
  if (!host) return std::nullopt;

  const FastLauncher launcher(*host, outline, tested, settings, tools);
  DeviceBuilder device(*whole, outline, settings);
  std::optional<std::string> executable = launcher.cached();
  if (!executable)
    executable = build_side_by_side(launcher, device,
                                    guess_kernels(outline, *host, settings.call + " warpsmith_torch_transfer"));
  if (!executable) return std::nullopt;

  Build build{.compiler = "nvrtc", .launcher = std::move(*executable)};
  NameExpressions names;
  for (const auto& [name, handle] : handles_in(build.launcher, *host)) {
    names.push_back(name);
    build.handles.push_back(handle);
  }
  const std::optional<NvrtcOutput>& output = device.compile(names);
  if (!output) return std::nullopt;
  for (std::size_t i = 0; i < build.handles.size(); ++i) build.handles[i].symbol = output->lowered_names.at(i);
  build.ptx = output->ptx;
  build.cubin = output->cubin;
  build.ptxas_log = output->log;
  return build;
}

}  // namespace warpsmith
