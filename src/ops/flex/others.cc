// TensorFlow operators that have no built-in twin.
#include "kernels/portable/crop_and_resize.h"
#include "ops/flex/attributes.h"
#include "ops/indexing/scatter.h"
#include "ops/math/elementwise.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using portable::Combiner;

void LowerIdentity(const Context& context) { context.SetOutput(0, context.Input(0)); }

void LowerErf(const Context& context) {
  context.SetOutput(0, Apply(context.builder(), UnaryOp::kErrorFunction, context.Input(0)));
}

void LowerSize(const Context& context) {
  const Value size = Scalar(context.builder(), context.Input(0).count());
  context.SetOutput(0, Cast(context.builder(), size, context.file_output(0).element));
}

template <Combiner kCombiner>
void LowerTensorScatter(const Context& context) {
  const Value input = context.Input(0);
  context.SetOutput(0, Scatter(context.builder(), input.shape, input, IndexInput(context, 1),
                               InputLike(context, 2), kCombiner));
}

void LowerCropAndResize(const Context& context) {
  const FlexAttributes attributes(context.op());
  const Value image = context.Input(0, "image", 4);
  const Value boxes = context.Input(1, "tensor of boxes", kFloat32);
  const Value sources = IndexInput(context, 2);
  const Shape size = KnownShape(context, 3);
  Require(sources.rank() == 1 && boxes.shape == Shape{sources.dim(0), 4} && size.size() == 2,
          "the boxes are {}, their indices {} and the size {}; they must be [n,4], [n] and a pair",
          boxes.shape, sources.shape, size);
  const Value output =
      context.builder().Temporary({kFloat32, {sources.dim(0), size[0], size[1], image.dim(3)}});
  context.Call(portable::CropAndResize{.batch = image.dim(0),
                                       .rows = {image.dim(1), size[0]},
                                       .columns = {image.dim(2), size[1]},
                                       .channels = image.dim(3),
                                       .boxes = sources.dim(0),
                                       .nearest = attributes.String("method", "") == "nearest",
                                       .outside = attributes.Float("extrapolation_value", 0)},
               Cast(context.builder(), context.RawInput(0), kFloat32), boxes, sources, output);
  context.SetOutput(0, output);
}

}  // namespace

Definitions OtherFlexOperators() {
  constexpr TypeSet kNumbers = {kFloat32, kInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {"FlexIdentity", LowerIdentity, TypeSet::Any()},
      {"FlexStopGradient", LowerIdentity, TypeSet::Any()},
      {"FlexEnsureShape", LowerIdentity, TypeSet::Any()},
      {"FlexErf", LowerErf, {kFloat32}},
      {"FlexSize", LowerSize, TypeSet::Any()},
      {"FlexTensorScatterUpdate", LowerTensorScatter<Combiner::kReplace>, kNumbers},
      {"FlexTensorScatterAdd", LowerTensorScatter<Combiner::kAdd>, kNumbers},
      {"FlexCropAndResize", LowerCropAndResize, {kFloat32, kUInt8}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
