#include "base/error.h"

#include <gtest/gtest.h>

#include "base/limits.h"

namespace twite {
namespace {

TEST(Error, CatchTurnsAFailureIntoAStatus) {
  const Status status = Catch([] { Invalid("{} has scale {}", Shape{1, -1}, 0.1F); });
  EXPECT_EQ(status.code(), StatusCode::kInvalidModel);
  EXPECT_EQ(status.message(), "[1,?] has scale 0.1");
  EXPECT_EQ(*Catch([] { return 3; }), 3);
  EXPECT_EQ(Catch([] { throw std::bad_alloc(); }).code(), StatusCode::kOutOfMemory);
}

TEST(Limits, AnEmptyAxisDoesNotHideAnOverflow) {
  EXPECT_NO_THROW(CheckShape({0, 1 << 15, 1 << 15}));
  EXPECT_THROW(CheckShape({0, 1 << 16, 1 << 16}), Error);
  EXPECT_THROW(CheckShape({2, -2}), Error);
  EXPECT_THROW(CheckShape(Shape(kMaxRank + 1, 1)), Error);
}

}  // namespace
}  // namespace twite
