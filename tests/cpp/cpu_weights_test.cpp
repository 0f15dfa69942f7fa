// The memory that weights take.
#include "cpu/product/weight_cache.hpp"
#include "cpu/recurrence/packed_cell.hpp"
#include "cpu_kernel_fixture.hpp"
#include "graph/pages.hpp"

namespace recurra::cpu {
namespace {

class PackedCellTest : public KernelTest {
 protected:
  Cell lstm(const Formula& formula) {
    Cell cell = {CellKind::Lstm, 64, 64, false, std::vector<Gate>(4)};
    for (Gate& gate : cell.gates) {
      for (Weights* weights : {&gate.input, &gate.recurrent}) {
        const Value value = filled(add(Role::Constant, {64, 64}), formula);
        *weights = {graph_.tensor(value).constant, value.view};
      }
    }
    return cell;
  }

  WeightCache cache_;
  StepOptions options_ = {.weights = &cache_, .crosses = true, .fixed_point_bytes = 0};
};

TEST_P(PackedCellTest, SharesInputWeightsBetweenSmallAndLargeBatches) {
  const Cell cell = lstm([&](const Dims&) { return uniform(); });
  const auto few = pack_cell(cell, {1, 1}, options_);
  const auto many = pack_cell(cell, {32, 32}, options_);
  EXPECT_EQ(few->input.weights, many->input.weights);
  EXPECT_EQ(few->phases[0].weights->format(), WeightFormat::Fixed24);
  EXPECT_EQ(many->phases[0].weights->format(), WeightFormat::Float);
  EXPECT_EQ(pack_cell(cell, {48, 2}, options_)->phases[0].weights, few->phases[0].weights);
}

TEST_P(PackedCellTest, SharesRecurrentWeightsThatDoNotSuitFixedPoint) {
  const Formula outliers = [&](const Dims& index) { return uniform(index[1] == 0 ? 1e3 : 1); };
  const Formula quantised = [&](const Dims& index) { return (index[1] == 0 ? 127 : pick(-99, 99)) * 0x1p-8; };
  for (const Formula& formula : {outliers, quantised}) {
    const Cell cell = lstm(formula);
    const auto few = pack_cell(cell, {1, 1}, options_);
    EXPECT_EQ(pack_cell(cell, {32, 32}, options_)->phases[0].weights, few->phases[0].weights);
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, PackedCellTest, testing::ValuesIn(machines()), machine_name);

TEST(HugePageTest, IsOpenedOnlyForALargePartAndGoesWithItsLast) {
  constexpr std::int64_t kSmall = kHugePage / 32;
  EXPECT_EQ(share_huge_page(kSmall), nullptr);
  EXPECT_EQ(share_huge_page(kHugePage), nullptr);
  auto first = share_huge_page(kHugePage / 2 + 1);
  auto second = share_huge_page(kSmall);
  EXPECT_EQ(second.get() - first.get(), kHugePage / 2 + kCacheLine);
  const std::weak_ptr page = first;
  first.reset();
  EXPECT_FALSE(page.expired());
  second.reset();
  EXPECT_TRUE(page.expired());
  EXPECT_EQ(share_huge_page(kSmall), nullptr);
}

TEST(HugePageTest, KeepsBuffersApart) {
  std::vector<AlignedBuffer> buffers;
  for (const std::int64_t bytes : {700'001, 100, 20'000, 1'300'000, 70'000, 300'000, 1'900'000, 3'000'000}) {
    buffers.push_back(AlignedBuffer::for_weights(bytes));
    std::memset(buffers.back().data(), static_cast<int>(buffers.size()), bytes);
  }
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const std::span bytes(buffers[index].data(), buffers[index].size());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % kCacheLine, 0);
    EXPECT_EQ(std::ranges::count(bytes, static_cast<std::byte>(index + 1)), std::ssize(bytes)) << index;
  }
}

}  // namespace
}  // namespace recurra::cpu
