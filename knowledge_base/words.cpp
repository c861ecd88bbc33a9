#include "knowledge_base/words.hpp"

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t shortest_stem = 3;

// The longer of two that overlap comes first.
constexpr std::array endings{"ization", "isation", "izing", "ising", "ized", "ised", "izes", "ises", "ize",
                             "ise",     "tions",   "tion",  "ion",   "ing",  "ed",   "es",   "s",    "e"};
constexpr std::array fillers{"a",  "an", "and", "apply", "by", "for", "in",  "into",  "its", "of",
                             "on", "s",  "the", "then",  "to", "use", "via", "using", "with"};

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_in_a_word(char byte) {
  return is_capital(byte) || is_small(byte) || (byte >= '0' && byte <= '9') || (byte & 0x80) != 0;
}

std::string stem_of(std::string word) {
  if (word.size() > shortest_stem + 1 && word.ends_with("ies")) return word.substr(0, word.size() - 3) + "y";
  for (const std::string_view ending : endings) {
    if (word.size() < shortest_stem + ending.size() || !word.ends_with(ending)) continue;
    word = word.substr(0, word.size() - ending.size());
    break;
  }
  // "padding" and "pad".
  if (word.size() > shortest_stem && is_small(word.back()) && word.back() == word[word.size() - 2]) word.pop_back();
  return word;
}

}  // namespace

Stems stems_of(std::string_view text) {
  Stems stems;
  for (std::size_t start = 0, end = 0; start < text.size(); start = std::max(end, start + 1)) {
    for (end = start; end < text.size() && is_in_a_word(text[end]); ++end) {
      if (end > start + 1 && is_capital(text[end]) && is_small(text[end - 1])) break;
    }
    std::string word = lower_case(text.substr(start, end - start));
    if (!word.empty() && std::ranges::find(fillers, word) == fillers.end()) stems.push_back(stem_of(std::move(word)));
  }
  return stems;
}

std::string key_of(std::span<const std::string> stems) {
  Stems sorted(stems.begin(), stems.end());
  std::ranges::sort(sorted);
  return join(sorted, " ");
}

std::vector<std::string> parts_between(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + separator.size()) {
    end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

bool is_among(std::string_view word, std::span<const std::string> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace warpsmith
