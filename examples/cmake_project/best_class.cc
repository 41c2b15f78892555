// Runs an int8 classifier on the raw input that it reads from standard input, and prints the class.

#include <algorithm>
#include <cstdio>

#include "twite/twite.h"

namespace {

int Fail(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return Fail("usage: best_class MODEL <INPUT");
  const twite::Result<twite::Model> model = twite::Model::Load(argv[1]);
  if (!model.ok()) return Fail(model.status().message());
  twite::Result<twite::Instance> instance = twite::Instance::Create(*model);
  if (!instance.ok()) return Fail(instance.status().message());
  if (instance->input_count() != 1 || instance->output_count() != 1) {
    return Fail("the model must have one input and one output");
  }

  const std::span<std::byte> input = instance->input(0).bytes;
  if (std::fread(input.data(), 1, input.size(), stdin) != input.size()) {
    return Fail("the input is too short");
  }
  if (const twite::Status status = instance->Run(); !status.ok()) return Fail(status.message());
  const std::span<const int8_t> scores = instance->output(0).as<int8_t>();
  std::printf("%td\n", std::max_element(scores.begin(), scores.end()) - scores.begin());
}
