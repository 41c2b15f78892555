#include "codegen/tflm_api.h"

#include <algorithm>

#include "base/error.h"
#include "codegen/spelling.h"
#include "kernels/firmware/self_test.h"

namespace twite::codegen {
namespace {

// Under tensorflow/lite/. The first list is for C too.
constexpr std::string_view kTypeHeaders[] = {"c/common.h", "c/c_api_types.h", "core/c/common.h",
                                             "core/c/c_api_types.h", "version.h"};
constexpr std::string_view kInterpreterHeaders[] = {
    "core/api/error_reporter.h",
    "kernels/internal/compatibility.h",
    "kernels/internal/tensor_ctypes.h",
    "micro/all_ops_resolver.h",
    "micro/debug_log.h",
    "micro/kernels/micro_ops.h",
    "micro/micro_allocator.h",
    "micro/micro_error_reporter.h",
    "micro/micro_interpreter.h",
    "micro/micro_log.h",
    "micro/micro_mutable_op_resolver.h",
    "micro/micro_op_resolver.h",
    "micro/micro_profiler.h",
    "micro/micro_profiler_interface.h",
    "micro/micro_resource_variable.h",
    "micro/micro_time.h",
    "micro/recording_micro_allocator.h",
    "micro/recording_micro_interpreter.h",
    "micro/system_setup.h",
    "micro/tflite_bridge/micro_error_reporter.h",
    "schema/schema_generated.h",
};

void Forward(std::span<const std::string_view> headers, std::string_view target, Files& files) {
  for (const std::string_view header : headers) {
    std::string up = "../../";
    for (auto depth = std::ranges::count(header, '/'); depth > 0; --depth) up += "../";
    files[Format("tensorflow/lite/{}", header)] =
        Format("#include \"{}twite/tflm/{}\"\n", up, target);
  }
}

// "kTfLiteUInt8" for uint8.
std::string TypeConstant(DataType type) {
  if (type > DataType::kBFloat16) return "kTfLiteNoType";
  const std::string name(Name(type));
  const size_t capitals = name.starts_with("uint") || name.starts_with("bfloat") ? 2 : 1;
  return "kTfLite" + UpperCase(name.substr(0, capitals)) + name.substr(capitals);
}

// As tflite::Model::WasMadeFrom computes them.
std::string Checksums(std::span<const std::byte> file) {
  std::string list;
  for (size_t end = 16, count = 0;; end *= 2, ++count) {
    const size_t bytes = std::min(end, file.size());
    list += Format("{}{:#010x},", count % 6 == 0 ? "\n    " : " ",
                   firmware::Checksum(file.data(), bytes));
    if (bytes == file.size()) return list;
  }
}

}  // namespace

void AddTflmApi(const Firmware& firmware, const std::string& name,
                std::span<const std::byte> model_file, Files& files) {
  if (firmware.has_regions) {
    Fail(StatusCode::kInvalidArgument,
         "TFLite Micro's interface has one arena, so --tflm-api cannot go with --region");
  }
  std::vector<Port> ports = firmware.inputs;
  ports.insert(ports.end(), firmware.outputs.begin(), firmware.outputs.end());
  std::string definitions;
  std::string tensors;
  for (size_t i = 0; i < ports.size(); ++i) {
    const TensorType& type = ports[i].value;
    definitions += Format("const TfLiteIntArray kDims{} = {{{}, {}}};\n", i, type.rank(),
                          BracedList(type.shape));
    const std::string scale = RealLiteral(type.scale(), true);
    const bool affine = type.quantization.scales.size() == 1;
    if (affine) {
      definitions += Format(
          "const TfLiteFloatArray kScale{0} = {{1, {{{1}}}}};\n"
          "const TfLiteIntArray kZeroPoint{0} = {{1, {{{2}}}}};\n"
          "const TfLiteAffineQuantization kAffine{0} = {{Field(kScale{0}), Field(kZeroPoint{0}), "
          "0}};\n",
          i, scale, type.zero_point());
    }
    tensors += Format("    {{{}, {}, Field(kDims{}), {{{}, {}}}, {}}},\n",
                      TypeConstant(type.element), type.bytes(), i, scale, type.zero_point(),
                      affine ? Format("Field(kAffine{})", i) : "nullptr");
  }
  files[name + "_tflm.cpp"] =
      FillTemplate("tflm/adapter.cpp.in", {{"name", name},
                                           {"NAME", UpperCase(name)},
                                           {"DEFINITIONS", definitions},
                                           {"TENSORS", tensors},
                                           {"CHECKSUMS", Checksums(model_file)},
                                           {"FILE_BYTES", Format("{}", model_file.size())}});
  files["twite_tflm_models.inc"] = FillTemplate("tflm/models.inc.in", {{"name", name}});
  for (const char* header :
       {"allocator.h", "interpreter.h", "model.h", "platform.h", "resolver.h", "types.h"}) {
    files[Format("twite/tflm/{}", header)] = FillTemplate(Format("tflm/{}", header), {});
  }
  CopyHeader("kernels/firmware/self_test.h", files);
  Forward(kTypeHeaders, "types.h", files);
  Forward(kInterpreterHeaders, "interpreter.h", files);
}

}  // namespace twite::codegen
