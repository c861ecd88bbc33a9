#include "harness/infer/reading/active_text.hpp"

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"
#include "harness/infer/reading/constants.hpp"

namespace warpsmith::infer {
namespace {

class BranchPicker {
 public:
  BranchPicker(const SourceFile& file, const std::vector<std::string>& flags)
      : folders_(include_folders(file.path, flags)), unread_(local_headers(file.text, folders_)) {
    for (const std::string& flag : flags) {
      const std::size_t equals = flag.find('=');
      const std::string name = flag.substr(2, equals - 2);
      if (flag.starts_with("-U")) macros_.erase(name);
      if (!flag.starts_with("-D")) continue;
      macros_[name] = equals == std::string::npos ? "1" : flag.substr(equals + 1);
      ahead += "#define " + name + " " + macros_[name] + "\n";
    }
  }

  /// Adds its headers to `ahead`.
  std::string active_part(std::string_view saved, const Path& folder) {
    const std::string source = plainly_spelled(plain_text(saved));
    const std::vector<Token> tokens = tokenize(source);
    std::vector<Branch> open;
    std::string text;
    std::size_t copied = 0;
    const auto copy_to = [&](std::size_t end, bool is_kept) {
      const std::string_view part = std::string_view(source).substr(copied, end - copied);
      text += is_kept ? std::string(part) : std::string(std::ranges::count(part, '\n'), '\n');
      copied = end;
    };
    for (const Directive& directive : directives_in(tokens)) {
      const bool is_active = std::ranges::count(open, Branch::taken) == std::ssize(open);
      copy_to(directive.offset(), is_active);
      copy_to(directive.end(), is_active && directive.name() == "define");
      follow_conditional(directive, open);
      if (!is_active) continue;
      const std::string subject(directive.subject());
      if (directive.name() == "define") macros_[subject] = spelling_of(part_of(directive.tokens, 3));
      if (directive.name() == "undef") macros_.erase(subject);
      if (const std::optional<Include> include = as_include(directive, source)) read_header(*include, folder);
    }
    copy_to(source.size(), true);
    return text + "\n";
  }

  std::string ahead;

 private:
  enum class Branch { awaited, taken, past };

  void follow_conditional(const Directive& directive, std::vector<Branch>& open) const {
    if (directive.opens_conditional()) open.push_back(Branch::awaited);
    if (open.empty()) return;
    if (directive.name() == "endif") return open.pop_back();
    if (!directive.has_condition() && directive.name() != "else") return;
    if (open.back() != Branch::awaited) {
      open.back() = Branch::past;
    } else if (directive.name() == "else" || holds(directive)) {
      open.back() = Branch::taken;
    }
  }

  [[nodiscard]] bool holds(const Directive& directive) const {
    if (!directive.name().ends_with("def")) return value_of_text(spelling_of(part_of(directive.tokens, 2)), 0) != 0;
    return macros_.contains(std::string(directive.subject())) != directive.name().ends_with("ndef");
  }

  [[nodiscard]] double value_of_text(const std::string& text, int depth) const {
    constexpr int deepest = 6;
    std::vector<Token> code = with_operators_joined(tokenize(text));
    for (std::size_t at = 0; (at = find_run(code, {"defined"}, at)) + 1 < code.size();) {
      const bool is_bracketed = at + 3 < code.size() && code[at + 1] == "(";
      code[at].text = macros_.contains(std::string(code[at + (is_bracketed ? 2 : 1)].text)) ? "true" : "false";
      code.erase(code.begin() + at + 1, code.begin() + at + (is_bracketed ? 4 : 2));
    }
    const auto lookup = [&](const std::string& name) {
      const auto macro = macros_.find(name);
      return Number{macro == macros_.end() || depth > deepest ? 0 : value_of_text(macro->second, depth + 1)};
    };
    return value_of(code, lookup).value_or(Number()).value;
  }

  void read_header(const Include& include, const Path& beside) {
    const auto found = std::ranges::find(unread_, find_header(include, beside, folders_), &SourceFile::path);
    if (found == unread_.end()) return;
    const SourceFile header = std::move(*found);
    unread_.erase(found);
    const std::string text = active_part(header.text, header.path.parent_path());
    ahead += text;
  }

  std::vector<Path> folders_;
  std::vector<SourceFile> unread_;
  std::map<std::string, std::string> macros_{
      {"__CUDACC__", "1"},       {"__NVCC__", "1"},           {"__GNUC__", "12"},
      {"__linux__", "1"},        {"__cplusplus", "201703"},   {"__CUDACC_VER_MAJOR__", "12"},
      {"CUDA_VERSION", "12080"}, {"CUDART_VERSION", "12080"}, {"__CUDA_ARCH__", "900"}};
};

}  // namespace

std::vector<Path> include_folders(const Path& file, const std::vector<std::string>& compile_flags) {
  std::vector<Path> folders{std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path())};
  for (const std::string& flag : compile_flags) {
    if (flag.starts_with("-I")) folders.push_back(std::filesystem::weakly_canonical(flag.substr(2)));
  }
  return folders;
}

ActiveText active_text(const SourceFile& file, const std::vector<std::string>& compile_flags) {
  BranchPicker picker(file, compile_flags);
  const std::string own = picker.active_part(file.text, include_folders(file.path, {})[0]);
  return {picker.ahead + own, static_cast<int>(std::ranges::count(picker.ahead, '\n'))};
}

}  // namespace warpsmith::infer
