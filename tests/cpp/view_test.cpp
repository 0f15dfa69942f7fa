// The view algebra against lists of addresses.

#include "graph/view.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "graph/overlap.hpp"
#include "graph/text.hpp"
#include "random_views.hpp"

namespace recurra {
namespace {

constexpr int kTrials = 5000;

Value whole(const Dims& shape) { return {0, DataType::Int32, View::dense(shape)}; }

View shuffled_layout(Random& random, const Dims& shape) { return laid_out(shape, random.order(shape.size())); }

std::map<std::int64_t, std::int64_t> correspondence(const View& from, const View& to) {
  std::map<std::int64_t, std::int64_t> pairs;
  const Dims targets = addresses_of(to);
  for (const std::int64_t address : addresses_of(from)) pairs.emplace(address, targets[pairs.size()]);
  return pairs;
}

TEST(View, CountsRefuseOverflowAndNegativeSizes) {
  EXPECT_THROW(element_count(Dims{1LL << 32, 1LL << 32}), Error);
  EXPECT_THROW(element_count(Dims{0, 1LL << 32, 1LL << 32}), Error);
  EXPECT_THROW(element_count(Dims{2, -1}), Error);
  EXPECT_THROW(slice(whole({4}), 0, 1, 2, INT64_MAX), Error);
  EXPECT_THROW(transpose(whole({2, 2}), {0, 0}), Error);
}

TEST(View, CoalescingAndReshapingKeepTheElementsInOrder) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    const View view = random.any_view(whole(random.shape())).view;
    View merged = view;
    coalesce({&merged, 1});
    ASSERT_EQ(addresses_of(merged), addresses_of(view));
    ASSERT_TRUE(merged.reshaped(view.shape));
    if (const std::optional<View> other = view.reshaped(random.factors(view.count()))) {
      ASSERT_EQ(addresses_of(*other), addresses_of(view));
    }
  }
}

TEST(Rebase, FollowsEveryViewOfWhatWasWritten) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Value written = random.part(whole(random.shape()));
    const View source = shuffled_layout(random, written.shape());
    const View reader = random.any_view(written).view;
    const std::optional<View> result = rebase(reader, written.view, source);
    ASSERT_TRUE(result) << "trial " << trial;
    Dims expected = addresses_of(reader);
    const auto moved = correspondence(written.view, source);
    for (std::int64_t& address : expected) address = moved.at(address);
    ASSERT_EQ(addresses_of(*result), expected);
  }
}

TEST(Rebase, IsNeverWrongAboutAnUnrelatedView) {
  Random random;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Dims shape = random.shape();
    const View written = random.part(whole(shape)).view;
    const View source = shuffled_layout(random, written.shape);
    const View reader = random.any_view(whole(random.factors(element_count(shape)))).view;
    const auto moved = correspondence(written, source);
    ASSERT_EQ(addresses(written, reader.offset), moved.contains(reader.offset));
    const std::optional<View> result = rebase(reader, written, source);
    if (!result) continue;
    ++found;
    Dims expected = addresses_of(reader);
    for (std::int64_t& address : expected) address = moved.contains(address) ? moved.at(address) : -1;
    ASSERT_EQ(addresses_of(*result), expected);
  }
  EXPECT_GT(found, kTrials / 10);
}

TEST(SharedPart, PairsExactlyTheCommonElements) {
  Random random;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Dims shape = random.shape();
    const View a = random.part(whole(shape)).view;
    const View b = random.part(whole(random.below(2) == 0 ? shape : random.factors(element_count(shape)))).view;
    const View a_partner = shuffled_layout(random, a.shape);
    const View b_partner = shuffled_layout(random, b.shape);
    const std::optional<ViewPair> part = shared_part(a, a_partner, b, b_partner);
    if (!part) continue;
    std::map<std::int64_t, std::int64_t> expected;
    const auto in_b = correspondence(b, b_partner);
    for (const auto& [address, partner] : correspondence(a, a_partner)) {
      if (in_b.contains(address)) expected[partner] = in_b.at(address);
    }
    found += expected.empty() ? 0 : 1;
    ASSERT_EQ(part->first.count(), std::ssize(expected));
    ASSERT_EQ(correspondence(part->first, part->second), expected);
  }
  EXPECT_GT(found, kTrials / 10);
}

TEST(Element, EveryHalfSurvivesAndTiesRoundToEven) {
  for (std::uint16_t half = 0; half < 0x7BFF; ++half) {
    const std::uint16_t neighbours[] = {half, static_cast<std::uint16_t>(half + 1)};
    float numbers[3];
    to_elements(DataType::Float16, neighbours, numbers, 2);
    ASSERT_LT(numbers[0], numbers[1]);
    numbers[2] = -(numbers[0] + numbers[1]) / 2;
    std::uint16_t back[3];
    from_elements(DataType::Float16, numbers, back, 3);
    ASSERT_EQ(back[0], half);
    ASSERT_EQ(back[2], 0x8000 + half + half % 2);
  }
  const float edges[] = {1, 65519, 65520, 1e30F};
  std::array<std::uint16_t, 4> halves;
  from_elements(DataType::Float16, edges, halves.data(), 4);
  EXPECT_EQ(halves, (std::array<std::uint16_t, 4>{0x3C00, 0x7BFF, 0x7C00, 0x7C00}));
}

TEST(Dims, BehavesAsAVectorInAndOutOfItsOwnMemory) {
  std::mt19937 random(1);
  Dims dims;
  std::vector<std::int64_t> expected;
  for (std::int64_t round = 0; round < 5000; ++round) {
    const auto place = static_cast<std::ptrdiff_t>(random() % (expected.size() + 1));
    const std::size_t count = random() % 7;
    const auto change = [&, choice = random() % 5](auto& list) {
      if (choice == 0) list.push_back(round);
      if (choice == 1) list.insert(list.begin() + place, count, round);
      if (choice == 2) list.erase(list.begin() + place / 2, list.begin() + place);
      if (choice == 3) list.resize(count, round);
      if (choice == 4) list = std::remove_reference_t<decltype(list)>(list.begin() + place, list.end());
    };
    change(dims);
    change(expected);
    Dims copy = dims;
    ASSERT_TRUE(std::ranges::equal(dims, expected));
    ASSERT_TRUE(copy == dims);
    if (round % 3 == 0) dims = std::move(copy);
  }
}

}  // namespace
}  // namespace recurra
