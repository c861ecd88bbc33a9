#include "harness/compile/torch.hpp"

#include <algorithm>
#include <array>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith {
namespace {

/// Whether the head of a function holds a tensor, under that name or one that the file gives it.
bool names_tensor(const Outline& outline, const Declaration& function) {
  const Names head = outline.head_words(function);
  return head.contains("Tensor") || std::ranges::any_of(outline.declarations, [&](const Declaration& type) {
           return type.kind == Declaration::Kind::other && !type.is_generated && !type.names.empty() &&
                  head.contains(type.names[0]) && outline.head_words(type).contains("Tensor");
         });
}

}  // namespace

bool is_torch_header(std::string_view name) {
  constexpr std::array folders{"torch/", "ATen/", "c10/", "THC/", "pybind11/"};
  return !contains(name, "..") &&
         std::ranges::any_of(folders, [&](const char* folder) { return name.starts_with(folder); });
}

bool includes_torch(std::string_view source) {
  return std::ranges::any_of(includes_of(source), is_torch_header, &Include::name);
}

bool write_torch_headers(const Path& folder, const std::vector<Include>& includes) {
  if (std::ranges::none_of(includes, is_torch_header, &Include::name)) return false;
  for (const Include& include : includes) {
    if (is_torch_header(include.name) && Path(include.name).has_extension())
      write_file(folder / include.name, "#include <torch_extension.cuh>\n");
  }
  for (const Path& file : std::filesystem::directory_iterator(shipped_folder() / "preludes")) {
    if (file.filename().string().starts_with("torch_")) write_file(folder / file.filename(), read_file(file));
  }
  return true;
}

std::string torch_kernel_for(std::string_view source, bool has_strided_tensors) {
  static const Names needing{"to",    "toType", "type_as", "full",      "full_like", "ones",   "ones_like", "new_full",
                             "fill_", "copy_",  "t",       "transpose", "permute",   "narrow", "select",    "slice"};
  const std::vector<Token> tokens = tokenize(source);
  const auto needs = [](const Token& a, const Token& b) { return (a == "." || a == "::") && needing.contains(b.text); };
  if (!has_strided_tensors && std::ranges::adjacent_find(tokens, needs) == tokens.end()) return {};
  return "\n#line 1 \"PyTorch's stand-in\"\n" + read_file(shipped_folder() / "preludes/torch_kernel.cuh");
}

bool takes_torch_tensors(const Task& task, Precision precision) {
  const SourceFile& own = precision == Precision::fp64 && task.reference ? *task.reference : task.baseline;
  if (contains(task.code(), "from_blob")) return false;
  const std::vector<Token> call = tokenize(task.call);
  std::string text = plain_text(own.text);
  bool is_extension = includes_torch(text);
  for (const SourceFile& header : local_headers(own.text, include_folders(task, own))) {
    const bool has_torch = std::ranges::any_of(includes_of_header(header.text), is_torch_header, &Include::name);
    is_extension = is_extension || has_torch;
    if (has_torch || contains(header.text, "torch::") || contains(header.text, "at::Tensor"))
      text += "\n" + plain_text(header.text);
  }
  if (!is_extension) return false;
  text += "\n" + task.launcher;
  const Outline outline(text);
  return std::ranges::any_of(call, [&](const Token& word) {
    return std::ranges::any_of(outline.declarations, [&](const Declaration& declaration) {
      return declaration.declares(word.text) && names_tensor(outline, declaration);
    });
  });
}

bool is_returned(const Task& task, const Tensor& tensor) {
  const std::vector<Token> tokens = tokenize(task.call);
  bool in_tie = false;
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    in_tie = tokens[at] == "tie" || (in_tie && tokens[at] != ")");
    if (tokens[at] == tensor.name && (in_tie || (tokens[at + 1] == "=" && tokens[at + 2] != "=")))
      return tensor.role == Role::out;
  }
  return false;
}

}  // namespace warpsmith
