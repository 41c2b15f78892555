#include "backends/cpu/tune.h"

#include "backends/cpu/conv/tune_conv.h"
#include "backends/cpu/copies.h"
#include "backends/cpu/dense/tune_dense.h"
#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/recurrent/tune_recurrent.h"
#include "backends/cpu/rewrite/rewrite.h"
#include "backends/cpu/signedness.h"
#include "backends/cpu/tune_detection.h"
#include "backends/cpu/unused_rows.h"
#include "passes/passes.h"

namespace twite::cpu {

void Tune(graph::Graph& graph, Target target) {
  if (target.isa == simd::Isa::kScalar) return;
  passes::PruneChannels(graph, 8);
  DequantizeWeights(graph);
  DropUnusedRows(graph);
  Rewrite(graph, target);
  passes::PlaceParts(graph);
  ChooseSignedness(graph, target);
  TuneFewRowLayers(graph, target);
  TuneSequenceLayers(graph, target);
  TuneConvolutions(graph, target);
  TuneHybridLayers(graph, target);
  TuneBlockwiseLayers(graph, target);
  TuneInt16Layers(graph, target);
  TuneMatMuls(graph, target);
  TuneResizes(graph, target);
  TuneFfts(graph, target);
  TuneRealRecurrences(graph, target);
  TuneIntegerRecurrences(graph, target);
  TuneDetection(graph, target);
  TuneBands(graph, target);
  TuneSelects(graph, target);
  TuneReductions(graph, target);
  TuneElementwise(graph, target);
  passes::UseStateInPlace(graph);
  TuneCopies(graph, target);
  passes::RemoveDeadNodes(graph);
}

}  // namespace twite::cpu
