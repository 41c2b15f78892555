// A listing of an interpreter's tensors and nodes.
#pragma once

#include <cstdio>
#include <string>

#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite {

// To standard output. `twite inspect` shows more, and `twite bench` shows the steps that really
// run.
inline void PrintInterpreterState(const Interpreter* interpreter) {
  const auto list = [](const int* values, size_t count) {
    std::string text = "[";
    for (size_t i = 0; i < count; ++i)
      text.append(i == 0 ? "" : ",").append(std::to_string(values[i]));
    return text + "]";
  };
  const auto array = [&](const TfLiteIntArray* values) { return list(values->data, values->size); };
  // A name from the file must not reach the terminal as a control code.
  const auto printable = [](std::string name) {
    for (char& letter : name) letter = letter >= ' ' && letter <= '~' ? letter : '?';
    return name;
  };
  std::printf("%zu tensors and %zu nodes; inputs %s, outputs %s\n", interpreter->tensors_size(),
              interpreter->nodes_size(),
              list(interpreter->inputs().data(), interpreter->inputs().size()).c_str(),
              list(interpreter->outputs().data(), interpreter->outputs().size()).c_str());
  for (int i = 0; const TfLiteTensor* tensor = interpreter->tensor(i); ++i) {
    std::printf("Tensor %3d %-8s %-18s %9zu bytes %s %s\n", i, TfLiteTypeGetName(tensor->type),
                array(tensor->dims).c_str(), tensor->bytes,
                tensor->allocation_type == kTfLiteMmapRo ? "constant" : "        ",
                printable(tensor->name).c_str());
  }
  for (const int i : interpreter->execution_plan()) {
    const auto* node = interpreter->node_and_registration(i);
    if (node == nullptr) continue;
    const auto code = static_cast<BuiltinOperator>(node->second.builtin_code);
    const char* name =
        node->second.custom_name ? node->second.custom_name : EnumNameBuiltinOperator(code);
    std::printf("Node %3d %s %s -> %s\n", i, printable(name).c_str(),
                array(node->first.inputs).c_str(), array(node->first.outputs).c_str());
  }
}

}  // namespace tflite
