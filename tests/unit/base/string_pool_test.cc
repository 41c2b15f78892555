#include "base/string_pool.h"

#include <gtest/gtest.h>

namespace twite {
namespace {

TEST(StringPool, SharesHandlesWithItsBase) {
  StringPool base;
  const int32_t word = base.Add("word");
  StringPool pool(&base);
  EXPECT_EQ(pool.Add(""), 0);
  EXPECT_EQ(pool.Add("word"), word);
  const int32_t other = pool.Add("other");
  EXPECT_EQ(pool.Text(other), "other");
  EXPECT_FALSE(pool.Text(other + 1));
  EXPECT_FALSE(pool.Text(-1));
}

TEST(StringPool, StopsGrowingWhenSwept) {
  const StringPool base;
  StringPool pool(&base);
  const int32_t kept[] = {pool.Add("kept"), 0, -5, INT32_MAX};
  const std::span<const int32_t> in_use[] = {kept};
  for (int i = 0; i < 5000; ++i) {
    ASSERT_LT(pool.Add(std::string(1000, 'x') + std::to_string(i)), 100);
    if (pool.WorthSweeping()) pool.Sweep(in_use);
  }
  EXPECT_EQ(pool.Text(kept[0]), "kept");
}

}  // namespace
}  // namespace twite
