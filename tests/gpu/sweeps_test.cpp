#include <cmath>

#include "harness/emulator/emulator.hpp"
#include "harness/verify/oracle/score.hpp"
#include "harness/verify/oracle/sensitivity.hpp"
#include "harness/verify/workspace.hpp"
#include "tests/gpu/judging.hpp"

namespace warpsmith::sweeps_test {
namespace {

auto fields_of(const Score& score) { return std::tuple(score.worst, score.over_limit, score.first_over); }

/// The host and the card, given the same work.
class Sweeps : public FakeGpu {
 protected:
  /// x and y, of 3 rows.
  static Task task_of(DType dtype, std::int64_t columns, std::optional<Range> range = {}) {
    const std::vector<Expression> shape{{"3"}, {std::to_string(columns)}};
    return {.tensors = {{"x", shape, dtype, Role::in, range}, {"y", shape, dtype, Role::inout, range}}};
  }

  /// On the card, and as `processor` sees it.
  template <class Value>
  Array array_of(Processor& processor, DType dtype, const std::vector<Value>& values) {
    const auto buffer = std::make_shared<Buffer>(gpu(), values.size() * sizeof(Value), "values", sizeof(Value));
    gpu().write(buffer->extent().address, std::as_bytes(std::span(values)));
    return processor.view(gpu(), buffer, dtype);
  }

  const std::unique_ptr<Processor> host_ = make_host_processor();
  const std::unique_ptr<Processor> card_ = make_device_processor(gpu());
};

TEST_F(Sweeps, BothDrawTheSameBits) {
  for (int type = 0; type <= static_cast<int>(DType::boolean); ++type) {
    for (int values = 0; values <= static_cast<int>(Values::mixed); ++values) {
      const auto range = (type + values) % 3 == 0 ? std::optional(Range{0.0, 1.0}) : std::nullopt;
      const Task task = task_of(static_cast<DType>(type), values == type % 10 ? 1500 : 1 + 9 * values, range);
      const Case test{{}, static_cast<Values>(values), 7};
      SCOPED_TRACE(std::string(info(task.tensors[0].dtype).name) + " " + std::string(name_of(test.values)));
      Workspace tensors(task, {}, gpu());
      tensors.draw_inputs(*card_, test);
      ASSERT_EQ(tensors.outputs()[1], draw_inputs(task, test).tensors[1]);
      tensors.require_unchanged(*card_, test);
    }
  }
}

TEST_F(Sweeps, BothFindTheSameSensitivity) {
  const Task task = task_of(DType::f16, 9);
  const Case test{{}, Values::wide, 3};
  std::vector<std::vector<std::uint64_t>> found;
  for (Processor* processor : {host_.get(), card_.get()}) {
    const auto identity = [&](const Disturbance& disturbance) {
      Workspace tensors(task, Axes(), gpu(), Precision::fp64);
      tensors.draw_inputs(*processor, test, disturbance);
      return tensors.outputs(*processor);
    };
    const Outputs truth = identity({});
    const Array slack = sensitivity(*processor, task, test, 0x1p-16, truth, identity)[1];
    found.emplace_back();
    for (std::size_t i = 0; i < slack.count; ++i) {
      found.back().push_back(processor->bits_at(slack, i));
      // Its own slope and its opposite, each about its size.
      const double size = std::abs(from_bits(DType::f64, processor->bits_at(truth[1], i)));
      EXPECT_NEAR(from_bits(DType::f32, found.back().back()) / size, 1.5, 0.5);
    }
  }
  EXPECT_EQ(found[0], found[1]);
}

TEST_F(Sweeps, BothFindTheSameNearAnswers) {
  for (Processor* processor : {host_.get(), card_.get()}) {
    const Array truth = array_of(*processor, DType::i32, std::vector{5, 5, 5, 5});
    const Array got = array_of(*processor, DType::i32, std::vector{5, 6, 7, 9});
    const auto moved = [&](const Disturbance&) {
      return Outputs{array_of(*processor, DType::i32, std::vector{4, 6, 8, 8})};
    };
    const auto wrong = [&](std::size_t choices) {
      const AnswerSearch search{.choices = choices,
                                .score = [&](const Array& near) { return score(*processor, got, {near}, 1); }};
      return fields_of(score_against_near_answers(*processor, {}, got, truth, search, moved));
    };
    // An amount may lie between two answers, and an index may not.
    EXPECT_EQ(wrong(0), std::tuple(3, 1, 3));
    EXPECT_EQ(wrong(10), std::tuple(2, 2, 2));
  }
}

TEST_F(Sweeps, BothScoreAlike) {
  Random random(5);
  for (const std::size_t row_length : {1, 6, 32, 100, 9600}) {
    std::vector<double> truth(9600);
    for (double& value : truth) value = random.bell();
    truth[10] = NAN;
    truth[11] = -HUGE_VAL;
    std::vector<float> got(truth.begin(), truth.end());
    got[4500] += 0.01F;
    got[9599] += 500;
    const auto scored = [&](Processor& processor) {
      const Expected expected{array_of(processor, DType::f64, truth), {}, row_length, 0x1p-24, 1};
      return score(processor, array_of(processor, DType::f32, got), expected, 32);
    };
    EXPECT_EQ(fields_of(scored(*card_)), std::tuple(9599, 2, 4500));
    EXPECT_NEAR(scored(*card_).error / scored(*host_).error, 1, 1e-12);
    got[8000] = got[77] = NAN;
    got[11] = HUGE_VALF;
    EXPECT_EQ(fields_of(scored(*card_)), std::tuple(11, 5, 11));
    EXPECT_EQ(fields_of(scored(*card_)), fields_of(scored(*host_)));
  }
  const Expected integers{array_of(*card_, DType::i64, std::vector{1L, 1L << 60, 3L})};
  EXPECT_EQ(fields_of(score(*card_, array_of(*card_, DType::i64, std::vector{1L, (1L << 60) + 1, 3L}), integers, 32)),
            std::tuple(1, 1, 1));
}

// The emulator's memory is free until touched, and it can run a launch's first and last blocks alone.
TEST(SweepKernels, ReachElementsPastFourBillionWithoutARaceOrAStrayAccess) {
  DeviceSpec wide = load_device_spec("h100");
  wide.sms = 60'000;
  const std::unique_ptr<emulator::Emulator> device = emulator::make_emulator(wide);
  device->settings() = {.max_blocks = 2, .check_races = true};
  const std::unique_ptr<Processor> processor = make_device_processor(*device);
  // Full stretches of 40 elements to a thread, but for the very last.
  constexpr std::size_t count = std::size_t{60'000} * 16 * sweep::block_threads * 40 - 1;
  const auto buffer = std::make_shared<Buffer>(*device, 2 * count, "x", 2);
  const Array tensor = processor->view(*device, buffer, DType::f16);
  const sweep::Source source{.declared = DType::f16, .row_length = 1001, .element_seed = 9};
  processor->draw(source, *device, buffer->extent(), DType::f16);

  std::uint64_t last = 0;
  source.each({count - 1, count}, [&](std::size_t, double value) { last = to_bits(DType::f16, value); });
  EXPECT_EQ(processor->bits_at(tensor, count - 1), last);
  device->fill({{tensor.elements.address + 2 * (count - 2), 2}, poison});
  EXPECT_EQ(fields_of(processor->run(sweep::FindChanges{source, tensor.elements}, count)),
            std::tuple(count - 2, 1, count - 2));
}

}  // namespace
}  // namespace warpsmith::sweeps_test
