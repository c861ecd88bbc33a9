#include "src/cli/man_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"

namespace warpsmith::cli {
namespace {

constexpr const char* man_page_start = R"(.\" -*- coding: utf-8 -*-
.TH WARPSMITH 1 "" "warpsmith )" WARPSMITH_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
warpsmith \- optimize and verify CUDA kernels
.SH SYNOPSIS
\fBwarpsmith\fR \fICOMMAND\fR [\fIARGUMENTS\fR] [\fIOPTIONS\fR]
.SH DESCRIPTION
)";

constexpr const char* man_page_end = R"(.SH ENVIRONMENT
.TP
.B WARPSMITH_HOME
One folder for settings, data and cache, in place of those below.
.TP
.B CUDA_HOME
The CUDA toolkit to use, of version 12.6 or later.
.TP
.B WARPSMITH_PYTHON
The Python that has PyTorch.
.TP
\fBANTHROPIC_API_KEY\fR, \fBOPENAI_API_KEY\fR and so on
A provider's key. Keys come only from the environment.
.SH FILES
.TP
.I ./warpsmith.toml
Settings for the working folder. A flag beats them.
.TP
.I \(ti/.config/warpsmith/config.toml
Your settings for every folder.
.TP
.I \(ti/.local/share/warpsmith/
The knowledge base, and each run's kernel and report.
.TP
.I \(ti/.cache/warpsmith/
Safe to delete.
.SH SEE ALSO
The manual starts at
.I share/doc/warpsmith/README.md
under the prefix that warpsmith is installed in, such as \fI/usr\fR.
)";

/// As plain text to roff, in which a line may start a request, and `-` and quotes would become typographic.
std::string for_roff(std::string_view text) {
  std::string escaped = replace_all(text, "\\", "\\e");
  for (const auto& [from, to] : {std::pair{"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"~", "\\(ti"}}) {
    escaped = replace_all(escaped, from, to);
  }
  return (escaped.starts_with('.') ? "\\&" : "") + replace_all(escaped, "\n.", "\n\\&.");
}

std::string roff_examples(const std::string& examples) {
  return trim(examples).empty() ? "" : ".PP\n.nf\n" + for_roff(trim(examples)) + "\n.fi\n";
}

std::string roff_parameter(const Parameter& parameter) {
  const std::string type = "\\fI" + for_roff(parameter.type) + "\\fR";
  const std::string names = "\\fB" + for_roff(join(parameter.names, ", ")) + "\\fR";
  const std::string term = parameter.is_positional ? type : parameter.type.empty() ? names : names + " " + type;
  return fmt::format(".TP\n{}{}\n{}\n", term, parameter.repeats ? " ..." : "", for_roff(parameter.help));
}

std::string roff_synopsis(const Usage& command) {
  std::string line = "\\fBwarpsmith " + for_roff(command.name) + "\\fR";
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.is_positional) continue;
    const std::string word = "\\fI" + for_roff(parameter.type) + "\\fR" + (parameter.repeats ? "..." : "");
    line += parameter.is_required ? " " + word : " [" + word + "]";
  }
  return line + " [\\fIOPTIONS\\fR]\n";
}

/// Many commands share whole sections of flags, so each is written once and later referred to.
class CommandPages {
 public:
  explicit CommandPages(const Usage& program) {
    for (const Parameter& parameter : program.commands.at(0).parameters) {
      const auto has_it = [&](const Usage& command) { return std::ranges::count(command.parameters, parameter) > 0; };
      if (std::ranges::all_of(program.commands, has_it)) common_.push_back(parameter);
    }
  }

  [[nodiscard]] std::string common() const {
    std::string text;
    for (const Parameter& parameter : common_) text += roff_parameter(parameter);
    return text;
  }

  [[nodiscard]] std::string page_of(const Usage& command) {
    std::string text =
        fmt::format(".SS {}\n{}.PP\n{}.\n", command.name, roff_synopsis(command), for_roff(command.summary));
    std::vector<std::string> headings;
    std::map<std::string, std::string> sections;
    for (const Parameter& parameter : command.parameters) {
      if (parameter.is_positional) {
        text += roff_parameter(parameter);
      } else if (std::ranges::count(common_, parameter) == 0) {
        if (!sections.contains(parameter.section)) headings.push_back(parameter.section);
        sections[parameter.section] += roff_parameter(parameter);
      }
    }
    for (const std::string& heading : headings) {
      const auto [first, is_new] = first_command_with_.try_emplace(heading + sections[heading], command.name);
      text += ".PP\n" + for_roff(heading) + ":";
      text += is_new ? "\n" + sections[heading] : " as for \\fB" + first->second + "\\fR.\n";
    }
    return text + roff_examples(command.examples);
  }

 private:
  std::vector<Parameter> common_;
  std::map<std::string, std::string> first_command_with_;
};

}  // namespace

std::string man_page(const Usage& program) {
  std::string text = man_page_start + for_roff(program.summary) + "\n" + roff_examples(program.examples);
  text += ".SH OPTIONS\nWith no command:\n";
  for (const Parameter& parameter : program.parameters) text += roff_parameter(parameter);
  CommandPages pages(program);
  text += ".PP\nWith every command:\n" + pages.common() + ".SH COMMANDS\n";
  for (const Usage& command : program.commands) text += pages.page_of(command);
  return text + man_page_end;
}

}  // namespace warpsmith::cli
