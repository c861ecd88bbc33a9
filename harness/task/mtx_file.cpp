#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/task/data_file.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t most_entries = 1 << 26;

class MtxReader {
 public:
  MtxReader(std::string_view text, const std::string& origin) : rest_(text), origin_(origin) {}

  SparseMatrix read() {
    require_text(rest_, origin_);
    if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
    read_banner();
    if (!next_line()) fail("the file ends before the line that gives its sizes");
    require_words(is_array_ ? 2 : 3, is_array_ ? "rows and columns" : "rows, columns and entries");
    matrix_.rows = whole(0, 0, INT_MAX - 1, "the number of rows");
    matrix_.columns = whole(1, 0, INT_MAX - 1, "the number of columns");
    if (symmetry_ != Symmetry::general && matrix_.rows != matrix_.columns) fail("a symmetric matrix must be square");
    if (is_array_) {
      read_array();
    } else {
      require_few_entries(real(2));
      read_coordinates(whole(2, 0, most_entries, "the number of entries"));
    }
    if (next_line()) fail("there are more entries than the line of sizes promises; correct that line");
    merge_entries();
    return std::move(matrix_);
  }

 private:
  enum class Symmetry { general, symmetric, skew, hermitian };
  using Entry = SparseMatrix::Entry;

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("{}:{}: {}", origin_, std::max<std::size_t>(line_, 1), problem));
  }

  void split_line() {
    const std::size_t end =
        std::ranges::find_if(rest_, [](char each) { return each == '\n' || each == '\r'; }) - rest_.begin();
    const std::string_view line = rest_.substr(0, end);
    rest_.remove_prefix(std::min(end + (rest_.substr(end).starts_with("\r\n") ? 2 : 1), rest_.size()));
    ++line_;
    words_.clear();
    const auto is_blank = [](char each) { return each == ' ' || each == '\t'; };
    for (const auto* at = line.begin(); (at = std::find_if_not(at, line.end(), is_blank)) != line.end();) {
      at = words_.emplace_back(at, std::find_if(at, line.end(), is_blank)).end();
    }
  }

  /// Passes over comments and empty lines.
  bool next_line() {
    while (!rest_.empty()) {
      split_line();
      words_.erase(std::ranges::find(words_, '%', [](std::string_view word) { return word[0]; }), words_.end());
      if (!words_.empty()) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t choice(std::size_t word, const std::vector<std::string>& choices) const {
    const auto found = std::ranges::find(choices, lower_case(words_[word]));
    if (found != choices.end()) return found - choices.begin();
    fail(fmt::format("unknown word `{}`; {}", words_[word].substr(0, 40), suggestion(words_[word], choices)));
  }

  void read_banner() {
    while (words_.empty() && !rest_.empty()) split_line();
    if (words_.size() < 5 || !lower_case(words_[0]).ends_with("%matrixmarket")) {
      fail("the first line must be like `%%MatrixMarket matrix coordinate real general`");
    }
    static_cast<void>(choice(1, {"matrix"}));
    is_array_ = choice(2, {"coordinate", "array"}) == 1;
    const std::size_t field = choice(3, {"pattern", "complex", "real", "double", "integer"});
    matrix_.has_values = field != 0;
    matrix_.is_complex = field == 1;
    symmetry_ = static_cast<Symmetry>(choice(4, {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (is_array_ && !matrix_.has_values) fail("an array cannot be a pattern");
  }

  void require_few_entries(double count) const {
    if (count > most_entries)
      fail(fmt::format("the matrix has more than the limit of {} entries; use a part of it", most_entries));
  }

  void require_words(std::size_t count, std::string_view meaning) const {
    if (words_.size() != count) {
      fail(fmt::format("expected {} numbers with spaces between them ({}), and found {}", count, meaning,
                       words_.size()));
    }
  }

  [[nodiscard]] double real(std::size_t word) const {
    std::string text(words_[word].substr(words_[word].starts_with('+') ? 1 : 0));
    // Fortran writes 1.5D+03.
    std::ranges::replace_if(
        text, [](char each) { return each == 'D' || each == 'd'; }, 'e');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
      fail(fmt::format("`{}` is not a number that a double holds; write it like -1.5e3", words_[word].substr(0, 40)));
    }
    return value;
  }

  [[nodiscard]] std::int32_t whole(std::size_t word, std::int64_t least, std::int64_t most,
                                   std::string_view what) const {
    const double value = real(word);
    if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) && value == std::floor(value))) {
      fail(fmt::format("{} is {}, and must be a whole number from {} to {}", what, value, least, most));
    }
    return static_cast<std::int32_t>(value);
  }

  /// Moves to the line of the next entry, and reads its value.
  Entry next_entry(std::int64_t promised) {
    if (!next_line()) {
      fail(
          fmt::format("the file ends after {} of its {} entries; it may have been cut short", entries_read_, promised));
    }
    ++entries_read_;
    const std::size_t first = is_array_ ? 0 : 2;
    const std::size_t parts = matrix_.is_complex ? 2 : matrix_.has_values ? 1 : 0;
    require_words(first + parts, "as the first line says");
    return {.real = parts > 0 ? real(first) : 1, .imaginary = parts > 1 ? real(first + 1) : 0};
  }

  void add(const Entry& entry) {
    matrix_.entries.push_back(entry);
    if (symmetry_ == Symmetry::general || entry.row == entry.column) return;
    const double sign = symmetry_ == Symmetry::skew ? -1 : 1;
    matrix_.entries.push_back(
        {entry.column, entry.row, sign * entry.real, (symmetry_ == Symmetry::symmetric ? 1 : -1) * entry.imaginary});
  }

  void read_coordinates(std::int64_t count) {
    int side = 0;
    while (entries_read_ < count) {
      Entry entry = next_entry(count);
      entry.row = whole(0, 1, matrix_.rows, "the row") - 1;
      entry.column = whole(1, 1, matrix_.columns, "the column") - 1;
      const int own_side = std::clamp(entry.row - entry.column, -1, 1);
      if (symmetry_ != Symmetry::general && own_side * side < 0) {
        fail("a symmetric file has entries on both sides of the diagonal; keep one side, or call it `general`");
      }
      if (own_side != 0) side = own_side;
      add(entry);
    }
  }

  /// Column by column; of a symmetric matrix, from the diagonal down.
  void read_array() {
    const std::int64_t skipped = symmetry_ == Symmetry::skew ? 1 : 0;
    const std::int64_t side = matrix_.rows - skipped;
    const std::int64_t count = symmetry_ == Symmetry::general ? matrix_.rows * matrix_.columns : side * (side + 1) / 2;
    require_few_entries(static_cast<double>(count));
    for (std::int32_t column = 0; entries_read_ < count; ++column) {
      for (std::int64_t row = symmetry_ == Symmetry::general ? 0 : column + skipped; row < matrix_.rows; ++row) {
        Entry entry = next_entry(count);
        entry.row = static_cast<std::int32_t>(row);
        entry.column = column;
        if (entry.real != 0 || entry.imaginary != 0) add(entry);
      }
    }
  }

  /// Entries of one place are added up, as SciPy and MATLAB do.
  void merge_entries() {
    std::vector<Entry>& entries = matrix_.entries;
    const auto place = [](const Entry& entry) { return std::pair(entry.row, entry.column); };
    std::ranges::stable_sort(entries, {}, place);
    std::size_t kept = 0;
    for (const Entry& entry : entries) {
      if (kept == 0 || place(entries[kept - 1]) != place(entry)) {
        entries[kept++] = entry;
      } else if (matrix_.has_values) {
        entries[kept - 1].real += entry.real;
        entries[kept - 1].imaginary += entry.imaginary;
      }
    }
    entries.resize(kept);
  }

  std::string_view rest_;
  const std::string& origin_;
  std::size_t line_ = 0;
  std::vector<std::string_view> words_;
  std::int64_t entries_read_ = 0;
  bool is_array_ = false;
  Symmetry symmetry_ = Symmetry::general;
  SparseMatrix matrix_;
};

}  // namespace

SparseMatrix parse_mtx(std::string_view text, const std::string& origin) {
  // A large file is copied only if it must be.
  std::string mended;
  if (contains(text, std::string_view("\0", 1))) text = mended = readable_text(text);
  // Text copied from a web page has these for spaces.
  constexpr std::string_view no_break_space = "\u00A0";
  if (contains(text, no_break_space)) text = mended = replace_all(text, no_break_space, " ");
  return MtxReader(text, origin).read();
}

}  // namespace warpsmith
