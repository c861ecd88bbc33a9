#include "harness/infer/reading/types.hpp"

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/reading/source_view.hpp"

namespace warpsmith::infer {
namespace {

constexpr int deepest_alias = 12;

bool is_decoration(std::string_view word) {
  return is_among(word, {"const", "volatile", "static", "constexpr", "extern", "register", "struct", "enum", "typedef",
                         "inline", "__grid_constant__", "__constant__", "__device__", "__shared__", "__managed__",
                         "__restrict__", "__restrict"});
}

std::vector<Token> undecorated(Code type) {
  std::vector<Token> words(type.begin(), type.end());
  std::erase_if(words, [](const Token& token) { return is_decoration(token.text); });
  return words;
}

std::optional<DType> dtype_of_word(std::string_view word) {
  if (is_among(word, {"ssize_t", "ptrdiff_t", "intptr_t", "longlong"})) return DType::i64;
  if (is_among(word, {"ulong", "uintptr_t", "ulonglong"})) return DType::u64;
  if (word == "u_char") return DType::u8;
  // `int8` and its like are vectors in C++, or the file's own names.
  const bool is_cpp = word.ends_with("_t") || word.starts_with("__") ||
                      is_among(word, {"float", "double", "half", "Half", "BFloat16", "nv_bfloat16", "bool", "char",
                                      "short", "int", "long", "uchar", "ushort", "uint"});
  return is_cpp ? dtype_named(word) : std::nullopt;
}

/// CUDA's own.
bool read_vector(std::string_view name, Type& type) {
  if (is_among(name, {"cuComplex", "cuFloatComplex", "cufftComplex"})) name = "float2";
  if (is_among(name, {"cuDoubleComplex", "cufftDoubleComplex"})) name = "double2";
  if (name == "dim3") name = "uint3";
  if (name.empty() || name.back() < '1' || name.back() > '4') return false;
  type.dtype = dtype_of_word(name.substr(0, name.size() - 1));
  if (!type.dtype) return false;
  type.kind = Type::Kind::vector;
  type.lanes = name.back() - '0';
  return true;
}

class TypeReader {
 public:
  TypeReader(const SourceView& view, const Bindings& bindings) : view_(view), bindings_(bindings) {}

  [[nodiscard]] Type of(const Variable& variable, int depth) const {
    const std::vector<Token> words = undecorated(variable.type);
    Type type = words.empty() || depth > deepest_alias ? Type() : of_words(words, depth + 1);
    // An alias of a pointer keeps the spelling of what that points to.
    if (type.pointers == 0) type.spelling = bound_spelling(words, bindings_);
    type.pointers += variable.pointers;
    return type;
  }

  [[nodiscard]] Type of_code(Code code, int depth) const {
    const std::vector<Variable> unnamed = parameters_in(code);
    return unnamed.size() == 1 ? of(unnamed[0], depth) : Type();
  }

 private:
  [[nodiscard]] Type of_words(Code words, int depth) const {
    const std::size_t arguments = find_outside_brackets(words, {"<"});
    if (arguments == 0) return {};
    const std::string_view name = words[arguments - 1].text;
    if (const auto bound = bindings_.find(name); bound != bindings_.end())
      return of_code(tokenize(bound->second), depth);
    if (view_.macros.contains(name)) return of_code(view_.macros.at(name), depth);
    if (view_.records.contains(name)) return of_record(view_.records.at(name), depth);
    if (view_.enumerations.contains(name)) return {.kind = Type::Kind::enumeration};
    if (view_.aliases.contains(name)) return of(view_.aliases.at(name), depth);
    if (const std::optional<DType> dtype = plain_dtype(words)) return {.kind = Type::Kind::number, .dtype = dtype};
    if (is_among(name, {"cudaStream_t", "CUstream"})) return {.kind = Type::Kind::stream};
    if (name == "Tensor" && !has_run(words, {"<"})) return {.kind = Type::Kind::torch_tensor};
    if (name == "void") return {.kind = Type::Kind::nothing};
    Type type;
    return read_vector(name, type) ? type : Type();
  }

  [[nodiscard]] Type of_record(const std::vector<Variable>& fields, int depth) const {
    Type type{.kind = Type::Kind::record, .lanes = 0, .fields = &fields};
    bool is_uniform = true;
    for (const Variable& field : fields) {
      const Type member = of(field, depth + deepest_alias / 4);
      double count = member.lanes;
      for (const Code extent : field.extents) {
        count *=
            value_of(extent, [&](const std::string& name) { return view_.constant(name); }).value_or(Number()).value;
      }
      is_uniform = is_uniform && member.dtype && member.pointers == 0 && count >= 1 && count < 1e6 &&
                   (type.lanes == 0 || member.dtype == type.dtype);
      type.dtype = member.dtype;
      type.lanes += is_uniform ? static_cast<int>(count) : 1;
    }
    if (!is_uniform) type.dtype.reset();
    return type;
  }

  const SourceView& view_;
  const Bindings& bindings_;
};

}  // namespace

std::optional<DType> plain_dtype(Code type) {
  const std::vector<Token> all = undecorated(type);
  const Code words = is_at(all, 1, {"::"}) ? part_of(all, 2) : Code(all);
  if (words.size() == 1 && !is_at(words, 0, {"unsigned", "signed"})) return dtype_of_word(words[0].text);
  const auto is_builtin = [](const Token& word) {
    return is_among(word.text, {"unsigned", "signed", "long", "short", "int", "char"});
  };
  if (words.empty() || !std::ranges::all_of(words, is_builtin)) return std::nullopt;
  const char* bits = has_run(words, {"char"})    ? "8"
                     : has_run(words, {"short"}) ? "16"
                     : has_run(words, {"long"})  ? "64"
                                                 : "32";
  return dtype_named(std::string(has_run(words, {"unsigned"}) ? "u" : "i") + bits);
}

Type type_of(const Variable& variable, const SourceView& view, const Bindings& bindings) {
  return TypeReader(view, bindings).of(variable, 0);
}

Type type_spelled(const std::string& text, const SourceView& view, const Bindings& bindings) {
  return TypeReader(view, bindings).of_code(tokenize(text), 0);
}

std::optional<Type> cast_of(std::string_view name, Code body, const SourceView& view, const Bindings& bindings) {
  std::size_t end = std::min(find_run(body, {"*", ")", name}), find_run(body, {"*", ">", "(", name}));
  if (end == body.size()) return std::nullopt;
  std::size_t first = end;
  while (first > 0 && !is_at(body, first - 1, {"(", "<"})) --first;
  return type_spelled(spelling_of(part_of(body, first, end + 1)), view, bindings);
}

std::string bound_spelling(Code code, const Bindings& bindings) {
  std::string text;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const auto bound = is_at(code, at - 1, {".", "->", "::"}) ? bindings.end() : bindings.find(code[at].text);
    text.append(follows_gap(code, at) ? " " : "").append(bound != bindings.end() ? bound->second : code[at].text);
  }
  return text;
}

}  // namespace warpsmith::infer
