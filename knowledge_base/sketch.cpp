#include "knowledge_base/sketch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith {
namespace {

// Sketches are stored and exported, so a change to any of this is a change of format.
constexpr std::size_t shingle_tokens = 5;
constexpr std::size_t fewest_tokens = 20;
constexpr std::size_t minima = 48;
constexpr std::size_t minimum_digits = 4;
constexpr std::size_t band_digits = 3 * minimum_digits;

std::string_view shape_of(const Token& token) {
  static const std::set<std::string_view> telling{
      "asm",    "blockDim", "blockIdx", "double", "else",      "expf",  "fabsf",  "float", "float2", "float4",
      "fmaf",   "fmaxf",    "fminf",    "for",    "gridDim",   "half",  "half2",  "if",    "int4",   "logf",
      "return", "rsqrtf",   "sqrtf",    "tanhf",  "threadIdx", "uint4", "unroll", "void",  "while",  "wmma"};
  if (token.kind == Token::Kind::number) return "0";
  const bool is_name = token.kind == Token::Kind::word && !token.text.starts_with("__") &&
                       !token.text.starts_with("atomic") && !telling.contains(token.text);
  return is_name ? "name" : token.text;
}

}  // namespace

std::string sketch_of_code(std::string_view source) {
  const std::string text = plain_text(source);
  std::vector<std::uint64_t> shapes;
  for (const Token& token : tokenize(text)) {
    if (token != "const") shapes.push_back(derive_seed(0, shape_of(token)));
  }
  if (shapes.size() < fewest_tokens) return {};
  std::array<std::uint64_t, minima> least{};
  least.fill(UINT64_MAX);
  for (std::size_t first = 0; first + shingle_tokens <= shapes.size(); ++first) {
    std::uint64_t shingle = 0;
    for (std::size_t i = 0; i < shingle_tokens; ++i) shingle = Random(shingle ^ shapes[first + i]).bits();
    Random hashes(shingle);
    for (std::uint64_t& minimum : least) minimum = std::min(minimum, hashes.bits());
  }
  std::string sketch;
  for (const std::uint64_t minimum : least) sketch += fmt::format("{:04x}", minimum & 0xffff);
  return sketch;
}

std::string sketch_of_diff(std::string_view diff) {
  std::string added;
  for (const std::string_view line : split_lines(diff)) {
    if (line.starts_with('+')) added.append(line.substr(1)).append("\n");
  }
  return sketch_of_code(added);
}

bool is_sketch(std::string_view text) {
  return text.empty() || (text.size() == minima * minimum_digits &&
                          text.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

double similarity(std::string_view one, std::string_view other) {
  int equal = 0;
  for (std::size_t at = 0; at < std::min(one.size(), other.size()); at += minimum_digits) {
    equal += one.substr(at, minimum_digits) == other.substr(at, minimum_digits) ? 1 : 0;
  }
  return equal / static_cast<double>(minima);
}

std::vector<std::int64_t> bands_of(std::string_view sketch) {
  std::vector<std::int64_t> bands;
  for (; sketch.size() >= band_digits; sketch.remove_prefix(band_digits)) {
    std::int64_t digits = 0;
    const std::string_view band = sketch.substr(0, band_digits);
    std::from_chars(band.data(), band.data() + band.size(), digits, 16);
    bands.push_back(std::ssize(bands) << (4 * band_digits) | digits);
  }
  return bands;
}

}  // namespace warpsmith
