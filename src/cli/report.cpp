#include "src/report/report.hpp"

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/cli/commands.hpp"
#include "src/files/data_layout.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

constexpr const char* report_examples = R"(
Examples:
  warpsmith report softmax-1                  draw the HTML file again, and print its path
  warpsmith report softmax-1 --format md      print a short one for a pull request

The run may still be going on.)";

Path usual_report_file(const RunId& run) {
  const std::string obstacle = obstacle_to_writing_in(run_folder(run));
  if (!obstacle.empty()) throw EnvironmentError(obstacle + "\nhelp: name another place with -o");
  return run_report_file(run);
}

Exit draw_report(const Invocation& invocation, const std::string& format) {
  const Options& options = invocation.options;
  require_place_for_report(options.output, "-o");
  const bool is_markdown = format == "md" || format == "markdown";
  if (!is_markdown && format != "html") throw InputError("--format " + format + ": give html or md");
  const KnowledgeBase knowledge = KnowledgeBase::for_reading();
  Json object{{"format", 1}, {"run", options.run}};
  Path file = options.output;
  if (is_markdown) {
    const std::string text = markdown_report(knowledge, options.run);
    object["markdown"] = text;
    if (file.empty()) {
      invocation.console.result(object, text);
      return Exit::done;
    }
    write_file(file, text);
  } else {
    if (file.empty()) file = usual_report_file(knowledge.run(options.run).id);
    write_report(knowledge, options.run, file);
  }
  object["report"] = std::filesystem::absolute(file).string();
  invocation.console.result(object, file.string() + "\n");
  return Exit::done;
}

Action declare_report(Flags& flags, Options& options) {
  const auto format = std::make_shared<std::string>();
  flags.argument("RUN", options.run, "As `warpsmith runs` lists it");
  flags.option("--format", *format, "html|md", "Default: md if the output's name ends so, else html");
  flags.option("-o,--output", options.output, "FILE", "Default: the run's folder for html, standard output for md");
  return [format](const Invocation& invocation) {
    const char* usual = lower_case(invocation.options.output).ends_with(".md") ? "md" : "html";
    return draw_report(invocation, format->empty() ? usual : lower_case(*format));
  };
}

}  // namespace

const Command report_command{"report", "Draw a run's report again, as HTML or Markdown", report_examples,
                             declare_report};

}  // namespace warpsmith::cli
