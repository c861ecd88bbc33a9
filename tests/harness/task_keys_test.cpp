#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/data_file.hpp"
#include "harness/task/layout.hpp"
#include "harness/task/relations.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"
#include "harness/verify/cases/shapes.hpp"
#include "harness/verify/oracle/survey.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::task_keys_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<double>;
using Files = std::map<std::string, std::string>;

/// `tensors` are inputs beside an output, and may be followed by further tables.
Task task_of(const std::string& axes, const std::string& tensors, const Files& files = {},
             const std::string& top = "") {
  const ScratchTask scratch(top + "\ncall = 'f()'\n[axes]\n" + axes +
                            "\n[tensors]\nout = { shape = [1], role = 'out' }\n" + tensors);
  for (const auto& [name, content] : files) write_file(scratch.folder() / name, content);
  return load_task(scratch.file());
}

template <class Act>
std::string complaint_of(Act act) {
  try {
    static_cast<void>(act());
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string complaint(const std::string& axes, const std::string& tensors, const Files& files = {},
                      const std::string& top = "") {
  return complaint_of([&] { return task_of(axes, tensors, files, top); });
}

Numbers drawn(const Task& task, const std::string& name, const Case& test) {
  return input_values(task, std::ranges::find(task.tensors, name, &Tensor::name) - task.tensors.begin(), test);
}

Case timed_case(const Task& task) { return {task.workloads[0].axes, Values::mixed, 1}; }

/// The cases of a verdict, cut down as its budget would.
std::vector<Case> small_cases(const Task& task) {
  std::vector<Case> cases;
  for (WantedCase wanted : wanted_cases(task, 1)) {
    while (task.footprint(wanted.test.axes) > 1e5)
      wanted.test.axes = smaller_case(task, wanted.test.axes, wanted.focus).value();
    cases.push_back(wanted.test);
  }
  return cases;
}

bool rises(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

Numbers numbers_in(const ValueTable& table) {
  Numbers numbers(table.size());
  decode(table.dtype, table.bytes.data(), numbers);
  return numbers;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data, bool is_fortran = false,
                char version = 1) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + (is_fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

const std::string sparse_axes = "rows = { max = 5000 }\ncols = { max = 5000 }\nnnz = { min = 0, max = 900000 }";
const std::string sparse_tensors = R"(start = { shape = ["rows + 1"] }
column = { shape = ["nnz"] }
value = { shape = ["nnz"] }
[matrices.a]
shape = ["rows", "cols"]
row_offsets = "start"
col_indices = "column"
values = "value"
[[workloads]]
)";
const std::string sparse_sizes = "rows = 4096\ncols = 4096\nnnz = 65536";
const std::string small_mtx = "%%MatrixMarket matrix coordinate real general\n% note\n3 4 3\n3 1 5\n1 4 -1.5\n1 2 2\n";

TEST(Relations, EveryShapeThatIsMadeUpKeepsThem) {
  const Task task = task_of(
      R"(m = { max = 50000 }
k = { max = 60000 }
lda = { min = "k", max = "k + 64", multiple_of = 4 }
top = { min = 2, max = "m" }
cells = "m * k")",
      "x = { shape = ['m', 'k'], strides = ['lda', 1] }\n[[workloads]]\nm = 512\nk = 1024\nlda = 1032\ntop = 8");
  std::vector<Axes> shapes = largest_shapes(task, 1e9);
  std::ranges::copy(fullest_shapes(task, 1e9), std::back_inserter(shapes));
  for (const auto& cases : {wanted_cases(task, 1), wanted_large_cases(task, 1)}) {
    for (const WantedCase& wanted : cases) {
      for (std::optional<Axes> axes = wanted.test.axes; axes; axes = smaller_case(task, *axes, wanted.focus))
        shapes.push_back(*axes);
    }
  }
  std::set<std::int64_t> paddings;
  for (const Axes& shape : shapes) {
    const auto [m, k, lda, top, cells] =
        std::array{shape[0].value, shape[1].value, shape[2].value, shape[3].value, shape[4].value};
    ASSERT_TRUE(lda >= k && lda <= k + 64 && lda % 4 == 0 && top >= 2 && top <= m && cells == m * k &&
                cells <= INT32_MAX)
        << describe(shape);
    paddings.insert(lda - k);
  }
  EXPECT_THAT(paddings, testing::IsSupersetOf({0, 1, 64}));
  EXPECT_EQ(describe(smaller_workload(task, task.workloads[0].axes).value()),
            "m=512, k=512, lda=520, top=8, cells=262144");
}

TEST(Relations, SetMovesTheAxesThatFollow) {
  const auto set = [](const std::string& name, const std::vector<std::string>& sizes) {
    return describe(load_task(TaskRequest{find_task(name), {}, sizes}).workloads[0].axes);
  };
  EXPECT_EQ(set("spmv", {"rows=1000"}), "rows=1000, cols=131072, nnz=32000");
  EXPECT_EQ(set("spmv", {"nnz=6", "rows=2", "cols=3"}), "rows=2, cols=3, nnz=6");
  EXPECT_THAT(complaint_of([&] { return set("spmv", {"nnz=7", "rows=2", "cols=3"}); }), HasSubstr("use 6"));
  const Task task = load_task(find_task("spmv"));
  EXPECT_EQ(describe(smaller_workload(task, task.workloads[0].axes).value()), "rows=65536, cols=65536, nnz=2097152");
}

TEST(Relations, MistakesAreNamedWithTheirFix) {
  const std::string sizes = "[[workloads]]\nk = 8\nlda = 8";
  const std::string strided = "a = { shape = [4, 'k'], strides = ['lda', 1] }\n" + sizes;
  EXPECT_THAT(complaint("lda = { min = 'k', max = 99 }\nk = { max = 9 }", sizes), HasSubstr("change their order"));
  EXPECT_THAT(complaint("k = { max = 9 }\nlda = { min = 'kk', max = 99 }", sizes),
              AllOf(HasSubstr("did you mean `k`?"), HasSubstr("task.toml:5")));
  EXPECT_THAT(complaint("k = { max = 9 }\nlda = 'k - 3'", sizes), HasSubstr("`lda` is -2 at k=1"));
  EXPECT_THAT(complaint("k = { max = 9 }\nlda = { min = 'k + 1', max = 99 }", sizes), HasSubstr("lda = 8 beside k=8"));
  EXPECT_THAT(complaint("k = { max = 9 }\nlda = { max = 99 }", strided),
              HasSubstr("strides of `a` overlap at k=9, lda=1"));
  EXPECT_EQ(complaint("k = { max = 9 }\nlda = { min = 'k', max = 99 }", strided), "accepted");
}

TEST(Structures, ASparseMatrixIsSoundAndHasHardRows) {
  const Task csr = task_of(sparse_axes, sparse_tensors + sparse_sizes);
  const Task coo = task_of(
      sparse_axes, edited(edited(sparse_tensors, "rows + 1", "nnz"), "row_offsets", "row_indices") + sparse_sizes);
  std::set<std::string> met;
  for (const Case& test : small_cases(csr)) {
    const auto [rows, cols, nnz] = std::array{test.axes[0].value, test.axes[1].value, test.axes[2].value};
    const Numbers start = drawn(csr, "start", test);
    const Numbers column = drawn(csr, "column", test);
    const Numbers row_of = drawn(coo, "start", test);
    ASSERT_TRUE(start.front() == 0 && start.back() == nnz && std::ranges::is_sorted(start)) << describe(test.axes);
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto first = static_cast<std::size_t>(start[row]);
      const auto own = std::span(column).subspan(first, static_cast<std::size_t>(start[row + 1]) - first);
      if (own.empty() && nnz > rows) met.insert("empty");
      if (own.empty()) continue;
      ASSERT_TRUE(rises(own) && own.front() >= 0 && own.back() < cols) << describe(test.axes);
      ASSERT_TRUE(row_of[first] == row && row_of[first + own.size() - 1] == row);
      if (own.size() > 1024) met.insert("long");
      if (own.size() > 32 && std::ssize(own) > 10 * nnz / rows) met.insert("outstanding");
      if (cols > 100 && own.back() == cols - 1 && std::ssize(own) < cols / 8) met.insert("last column");
    }
    if (nnz == 0) met.insert("no entries");
  }
  EXPECT_THAT(met, ElementsAre("empty", "last column", "long", "no entries", "outstanding"));
}

TEST(Structures, AWorkloadsLengthsAreAsStated) {
  const auto longest = [](const std::string& lengths) {
    const Task task =
        task_of(sparse_axes, edited(sparse_tensors, "[[work", "lengths = '" + lengths + "'\n[[work") + sparse_sizes);
    Numbers steps = drawn(task, "start", timed_case(task));
    std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
    return std::ranges::max(steps) / 16;
  };
  EXPECT_EQ(longest("even"), 1);
  EXPECT_THAT(longest("varied"), AllOf(testing::Gt(4), testing::Lt(16)));
  EXPECT_GT(longest("skewed"), 25);
}

TEST(Structures, EachHoldsInEveryCaseAndUnderAnyDisturbance) {
  const Task task = task_of(
      "rows = { max = 40 }\nn = { max = 300 }\npages = { min = 'rows * n', max = 99999 }\ntokens = { max = 9999 }",
      R"(sorted = { shape = ["rows", "n"], structure = "sorted", range = [-1.5, 3.0] }
increasing = { shape = ["rows", "n"], structure = "increasing", range = [5, "n + 9"] }
unique = { shape = ["rows", "n"], structure = "unique", range = [0, "pages - 1"] }
picks = { shape = ["rows", "n"], structure = "unique_in_rows", range = [0, 299] }
order = { shape = ["rows", "n"], structure = "permutation", dtype = "i64" }
offsets = { shape = ["rows + 1"], structure = "offsets", total = "tokens", shortest = 1, longest = "n" }
[[workloads]]
rows = 4
n = 9
pages = 50
tokens = 20)");
  int shuffled = 0;
  for (const Case& test : small_cases(task)) {
    SCOPED_TRACE(describe(test.axes));
    Numbers unique = drawn(task, "unique", test);
    std::ranges::sort(unique);
    ASSERT_TRUE(rises(unique) && unique.front() >= 0 && unique.back() < test.axes[2].value);
    const auto n = static_cast<std::size_t>(test.axes[1].value);
    const auto each_row = [&](const std::string& name, auto holds) {
      Numbers values = drawn(task, name, test);
      for (std::size_t at = 0; at < values.size(); at += n)
        ASSERT_TRUE(holds(std::span(values).subspan(at, n))) << name;
    };
    each_row("sorted", [](auto row) { return std::ranges::is_sorted(row) && row.front() >= -1.5 && row.back() <= 3; });
    each_row("increasing", [&](auto row) { return rises(row) && row.front() >= 5 && row.back() <= n + 9; });
    each_row("picks", [](auto row) {
      return std::set(row.begin(), row.end()).size() == row.size() && std::ranges::max(row) < 300;
    });
    each_row("order", [&](auto row) {
      shuffled += std::ranges::is_sorted(row) ? 0 : 1;
      std::ranges::sort(row);
      return rises(row) && row.front() == 0 && row.back() == n - 1;
    });
    const Numbers offsets = drawn(task, "offsets", test);
    ASSERT_TRUE(offsets.front() == 0 && offsets.back() == test.axes[3].value && rises(offsets));
    ASSERT_EQ(std::ranges::adjacent_find(offsets, [&](double a, double b) { return b - a > n; }), offsets.end());
    source_of(task, 6, test, {.seed = 1, .nudge = 0.5, .flipped = 1})
        .each({0, offsets.size()}, [&](std::size_t i, double value) { ASSERT_EQ(value, offsets[i]); });
  }
  EXPECT_GT(shuffled, 100);
}

TEST(Structures, AFormulaDividesExactlyAndAListGivesItsSize) {
  const Task task = task_of("n = 4", R"t(wave = { shape = [2, "n"], formula = "i == 0 ? j / n : cos(pi * j)" }
shift = { shape = ["n"], dtype = "i32", indices = ["c"], formula = "floor(10 / pow(c + 1, 2)) | 16" }
code = { shape = ["levels", 2], values = [[-1, 0.5], [2, 3], [4, 5]] })t");
  const Case test{task.workloads[0].axes, Values::wide, 5};
  EXPECT_EQ(describe(test.axes), "levels=3, n=4");
  EXPECT_THAT(drawn(task, "wave", test), ElementsAre(0, 0.25, 0.5, 0.75, 1, -1, 1, -1));
  EXPECT_THAT(drawn(task, "shift", test), ElementsAre(26, 18, 17, 16));
  EXPECT_THAT(drawn(task, "code", test), ElementsAre(-1, 0.5, 2, 3, 4, 5));
  EXPECT_THAT(describe(task), AllOf(HasSubstr("always -1, 0.5, 2"), HasSubstr("element [c] is always floor(")));
}

TEST(Structures, MistakesAreNamedWithTheirFix) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"structure = 'permutaton'", "did you mean `permutation`?"},
      {"structure = 'CSR'", "[matrices.NAME]"},
      {"structure = 'unique'", "need a range"},
      {"structure = 'unique', range = [0, 6]", "needs 8 different values"},
      {"structure = 'permutation', dtype = 'f32'", "whole numbers"},
      {"structure = 'offsets', total = 99, longest = 2", "cannot cut 99 into 7 parts"},
      {"structure = 'offsets', total = 999, dtype = 'u8'", "use a wider dtype"},
      {"structure = 'sorted', role = 'out'", "only an input"},
      {"structure = 'sorted', formula = 'i'", "both say what"},
      {"total = 3", "goes with structure"},
      {"formula = 'i / 2', dtype = 'i32'", "wrap it in floor()"},
      {"formula = 'log(i)'", "x[0] the value -inf"},
      {"formula = 'coss(i)'", "did you mean `cos`?"},
      {"formula = 'i ^ 2'", "pow(a, b)"},
      {"values = [1, 2]", "a size of 2 where the task has \"n\", which is 8"},
      {"stride = [1]", "did you mean `strides`?"},
      {"strides = [1, 1]", "give each extent a stride"},
      {"strides = [2], storage = 14", "its elements take 15"},
      {"align = 2", "from 4 to 256"},
      {"alias = 'out'", "belongs to an output"},
      {"dtype = 'f16' }\ny = { shape = ['n'], role = 'out', alias = 'x'", "cannot share memory"}};
  for (const auto& [keys, help] : mistakes) {
    EXPECT_THAT(complaint("n = 8", "x = { shape = ['n'], " + keys + " }"),
                AllOf(HasSubstr(help), HasSubstr("task.toml:")))
        << keys;
  }
  const auto matrix = [](const std::string& from, const std::string& to) {
    return complaint(sparse_axes, edited(sparse_tensors + sparse_sizes, from, to));
  };
  EXPECT_THAT(matrix("rows + 1", "rows"), HasSubstr(R"(give it shape = ["rows + 1"])"));
  EXPECT_THAT(matrix("= \"column\"", "= \"colum\""), HasSubstr("did you mean `column`?"));
  EXPECT_THAT(matrix("cols = 4096", "cols = 4"), HasSubstr("nnz = 65536 beside rows=4096, cols=4"));
}

TEST(Prepare, MayNotHaveAnOutputOrEveryInput) {
  const auto with = [](const std::string& code) {
    return complaint("", "w = { shape = [4] }\nx = { shape = [4] }\nt = { shape = [1], values = [2] }", {},
                     "prepare = '" + code + "'");
  };
  EXPECT_THAT(with("f(w, out)"), HasSubstr("may not have `out`"));
  EXPECT_THAT(with("f(w, x)"), HasSubstr("all the work could move there"));
  EXPECT_EQ(with("plan.x = f(w, t)"), "accepted");
}

TEST(Strides, OffsetsAndIndicesAreInverse) {
  const Task task = task_of("",
                            "a = { shape = [2, 3], strides = 'column_major' }\nb = { shape = [2, 1, 3], strides = [10, "
                            "0, 3], storage = 20 }");
  const auto indices = [&](std::size_t tensor, std::uint64_t skipped) {
    const TensorLayout layout = layout_of(task.tensors[tensor], {}, skipped);
    std::string text;
    for (std::uint64_t offset = 0; offset < layout.places; ++offset) {
      const std::uint64_t index = layout.index_at(offset);
      text += index == TensorLayout::gap ? "." : layout.offset(index) == offset ? std::to_string(index) : "?";
    }
    return text;
  };
  EXPECT_EQ(indices(0, 2), "..0");
  EXPECT_EQ(indices(1, 0), "031425");
  EXPECT_EQ(indices(2, 1), ".0..1..2...3..4..5...");
}

TEST(Npy, EveryLayoutGivesTheSameValues) {
  using namespace std::string_literals;
  const auto read = [](const std::string& bytes) { return numbers_in(parse_npy(bytes, "x.npy", DType::f32)); };
  const Numbers six{1, 2, 3, 4, 5, 6};
  EXPECT_EQ(read(npy("|u1", "(2, 3)", "\1\2\3\4\5\6")), six);
  EXPECT_EQ(read(npy("|i1", "(2L, 3L)", "\1\4\2\5\3\6", true, 2)), six);
  EXPECT_THAT(read(npy("|u1", "(2, 2, 2)", "\1\5\3\7\2\6\4\10", true, 3)), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_THAT(read(npy(">i2", "(2,)", "\1\0\xff\xfe"s)), ElementsAre(256, -2));
  EXPECT_THAT(read(npy("<f2", "()", "\0\x3e"s)), ElementsAre(1.5));
  EXPECT_THAT(read(npy(">c8", "(1,)", "\x3f\x80\0\0\xc0\0\0\0"s)), ElementsAre(1, -2));
  EXPECT_THAT(numbers_in(parse_npy(npy("<V2", "(1,)", "\xc0\x3f"), "x.npy", DType::bf16)), ElementsAre(1.5));
}

TEST(Npy, WhatCannotBeReadIsRefused) {
  const auto trouble = [](const std::string& bytes, DType dtype = DType::f32) {
    return complaint_of([&] { return parse_npy(bytes, "x.npy", dtype); });
  };
  const std::string good = npy("|i1", "(2,)", "\1\xff");
  for (std::size_t length = 0; length < good.size(); ++length)
    EXPECT_THAT(trouble(good.substr(0, length)), HasSubstr("x.npy"));
  EXPECT_THAT(trouble(good, DType::u8), HasSubstr("element 1 of x.npy is -1"));
  EXPECT_THAT(trouble(npy("|O", "(1,)", "")), HasSubstr("objects"));
  EXPECT_THAT(trouble(npy("<u2", "(1,)", "ab"), DType::bf16), HasSubstr("values or the bits"));
  EXPECT_THAT(trouble(npy("<i8", "(1,)", "abcdefgh"), DType::i64), HasSubstr("2^53"));
  EXPECT_THAT(trouble(npy("<f4", "(4294967296, 4294967296)", "")), HasSubstr("promises"));
  EXPECT_THAT(trouble("PK\3\4"), HasSubstr(".npz"));
}

TEST(Mtx, EveryKindIsFilledOut) {
  const auto read = [](const std::string& text) {
    return numbers_in(dense_table(parse_mtx("%%MatrixMarket matrix " + text, "a.mtx"), "a.mtx", DType::f64));
  };
  EXPECT_THAT(read("Coordinate REAL general\r\n\r\n% c\r\n2 2 3\r\n 2\t1 +1.5D1\r\n1 2 1\r\n1 2 2"),
              ElementsAre(0, 3, 15, 0));
  EXPECT_THAT(read("coordinate integer symmetric\n2 2 2\n1 1 7\n2 1 3\n"), ElementsAre(7, 3, 3, 0));
  EXPECT_THAT(read("coordinate real skew-symmetric\n2 2 1\n2 1 3\n"), ElementsAre(0, -3, 3, 0));
  EXPECT_THAT(read("coordinate pattern symmetric\n2 2 2\n1 2\n1 2\n"), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(read("coordinate complex hermitian\n2 2 1\n2 1 3 4\n"), ElementsAre(0, 0, 3, -4, 3, 4, 0, 0));
  EXPECT_THAT(read("array real general\n2 3\n1\n4\n2\n5\n3\n6\n"), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(read("array real symmetric\n2 2\n1\n2\n3\n"), ElementsAre(1, 2, 2, 3));
}

TEST(Mtx, AMistakeIsGivenItsLine) {
  const auto trouble = [](const std::string& from, const std::string& to) {
    return complaint_of([&] { return parse_mtx(edited(small_mtx, from, to), "a.mtx"); });
  };
  EXPECT_THAT(trouble("3 1 5", "0 1 5"), HasSubstr("a.mtx:4: the row is 0, and must be a whole number from 1 to 3"));
  EXPECT_THAT(trouble("-1.5", "-1,5"), HasSubstr("a.mtx:5: `-1,5` is not a number"));
  EXPECT_THAT(trouble("3 4 3", "3 4 4"), HasSubstr("ends after 3 of its 4"));
  EXPECT_THAT(trouble("3 4 3", "3 4 2"), HasSubstr("a.mtx:6: there are more entries"));
  EXPECT_THAT(trouble("general", "genral"), HasSubstr("did you mean `general`?"));
  EXPECT_THAT(trouble("general\n% note\n3 4", "symmetric\n4 4"), HasSubstr("both sides"));
}

TEST(DataFiles, AWorkloadsFileIsTimedAndOtherCasesAreDrawn) {
  Task task = task_of(sparse_axes, sparse_tensors + "a = 'data/m.mtx'", {{"data/m.mtx", small_mtx}});
  Case test = timed_case(task);
  EXPECT_EQ(describe(test.axes), "rows=3, cols=4, nnz=3");
  EXPECT_THAT(drawn(task, "start", test), ElementsAre(0, 2, 2, 3));
  EXPECT_THAT(drawn(task, "column", test), ElementsAre(1, 3, 0));
  EXPECT_THAT(drawn(task, "value", test), ElementsAre(2, -1.5, 5));
  test.values = Values::normal;
  EXPECT_THAT(drawn(task, "value", test), testing::Not(testing::Contains(5)));
  EXPECT_EQ(smaller_workload(task, test.axes), std::nullopt) << "scaled, it would lose its data";
  EXPECT_THAT(complaint_of([&] { return set_sizes(task, {{"rows", 9}}); }), HasSubstr("data/m.mtx fits only rows=3"));
}

TEST(DataFiles, ATensorsFileHoldsInEveryCaseAndDefinesItsAxes) {
  std::string csc = edited(edited(sparse_tensors, "rows + 1", "cols + 1"), "row_offsets", "col_offsets");
  csc = edited(edited(csc, "col_indices", "row_indices"), "[[workloads]]", "file = 'm.mtx'");
  const Task task = task_of("", "t = { shape = ['2 * half'], file = 't.npy' }\n" + csc,
                            {{"m.mtx", small_mtx}, {"t.npy", npy("|u1", "(2, 2)", "\1\2\3\4")}});
  const Case test{task.workloads[0].axes, Values::wide, 9};
  EXPECT_EQ(describe(test.axes), "half=2, cols=4, rows=3, nnz=3");
  EXPECT_THAT(drawn(task, "t", test), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(drawn(task, "start", test), ElementsAre(0, 1, 2, 2, 3));
  EXPECT_THAT(drawn(task, "value", test), ElementsAre(5, 2, -1.5));
  const Task complex =
      task_of("", edited(csc, R"(value = { shape = ["nnz")", R"(value = { shape = ["nnz", 2)"),
              {{"m.mtx", "%%MatrixMarket matrix coordinate complex general by me\n1 1 1\n1\u00a01 3 4"}});
  EXPECT_THAT(drawn(complex, "value", timed_case(complex)), ElementsAre(3, 4));
}

TEST(DataFiles, MustFitTheTaskAndLieInItsFolder) {
  const Files files{{"t.npy", npy("|u1", "(3,)", "\1\1\2")}, {"../out.npy", ""}, {".git/t.npy", ""}};
  const auto in_workload = [&](const std::string& keys, const std::string& workload = "x = 't.npy'") {
    return complaint("n = { max = 9 }", "x = { shape = ['n']" + keys + " }\n[[workloads]]\n" + workload, files);
  };
  EXPECT_EQ(in_workload(", structure = 'sorted', range = [1, 2]"), "accepted");
  EXPECT_THAT(in_workload(", structure = 'permutation'"), HasSubstr("element 1 of t.npy is 1"));
  EXPECT_THAT(in_workload(", range = [0, 1]"), HasSubstr("element 2 of t.npy is 2, outside the range"));
  EXPECT_THAT(in_workload("", "x = 't.npy'\nn = 4"), HasSubstr("t.npy has a size of 3"));
  EXPECT_THAT(in_workload(", file = 't.npy'", "n = 3"), HasSubstr("name the file in a workload"));
  EXPECT_THAT(in_workload("", "x = 'u.npy'"), HasSubstr("there is no file"));
  for (const std::string path : {"../out.npy", ".git/t.npy", "/elsewhere/t.npy"}) {
    EXPECT_THAT(in_workload("", "x = '" + path + "'"), HasSubstr("outside the task's folder"));
  }
}

}  // namespace
}  // namespace warpsmith::task_keys_test
