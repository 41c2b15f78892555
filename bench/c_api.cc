// What the C API adds to a run: twite_c_bench MODEL.tflite...
#include "tensorflow/lite/c/c_api.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "tensorflow/lite/c/common.h"
#include "twite/twite.h"

namespace {

using Clock = std::chrono::steady_clock;

// In microseconds. The ways take turns, and each keeps its best.
std::vector<double> Time(const std::vector<std::function<bool()>>& ways) {
  constexpr int kCalls = 8;
  std::vector<double> best(ways.size(), 1e30);
  const auto end = Clock::now() + std::chrono::milliseconds(300);
  while (Clock::now() < end) {
    for (size_t way = 0; way < ways.size(); ++way) {
      const auto start = Clock::now();
      for (int call = 0; call < kCalls; ++call) {
        if (!ways[way]()) return {};
      }
      const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
      best[way] = std::min(best[way], taken.count() / kCalls);
    }
  }
  return best;
}

std::vector<double> Measure(const char* path, TfLiteInterpreter* interpreter) {
  const auto model = twite::Model::Load(path);
  if (!model.ok() || interpreter == nullptr ||
      TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk)
    return {};
  auto instance = twite::Instance::Create(*model);
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  if (!instance.ok() || input == nullptr || input->type == kTfLiteString) return {};

  char* const own = input->data.raw;
  std::vector<char> frames(input->bytes + 128);
  size_t turn = 0;
  const auto run_on = [&](char* data) {
    input->data.raw = data;
    return TfLiteInterpreterInvoke(interpreter) == kTfLiteOk;
  };
  return Time({[&] { return instance->Run().ok(); }, [&] { return run_on(own); },
               [&] { return run_on(&frames[++turn % 2 * 64]); },
               [&] { return run_on(&frames[++turn % 2 * 64 + 1]); }});
}

}  // namespace

int main(int argc, char** argv) {
  std::printf("| Model | C++ µs | C µs | Input moved each run | And to an odd address |\n");
  std::printf("|---|--:|--:|--:|--:|\n");
  for (int i = 1; i < argc; ++i) {
    TfLiteModel* model = TfLiteModelCreateFromFile(argv[i]);
    TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, nullptr);
    const std::vector<double> times = Measure(argv[i], interpreter);
    TfLiteInterpreterDelete(interpreter);
    TfLiteModelDelete(model);
    if (times.empty()) {
      std::fprintf(stderr, "%s does not run\n", argv[i]);
      return 1;
    }
    std::printf("| %s | %.2f | %.2f | %.2f | %.2f |\n", argv[i], times[0], times[1], times[2],
                times[3]);
  }
}
