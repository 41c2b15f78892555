#include "c_api/options.h"
#include "runtime/compiled_model.h"
#include "tensorflow/lite/c/twite_extensions.h"

using twite::Model;
using twite::ValueOrThrow;
using twite::c_api::NotNull;
using twite::c_api::Reporter;

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* model_data, size_t model_size,
                                                void (*reporter)(void*, const char*, va_list),
                                                void* user_data) {
  return Reporter{reporter, user_data}.Make([&] {
    const auto* bytes = static_cast<const std::byte*>(NotNull(model_data, "the model's data"));
    return new TfLiteModel{ValueOrThrow(Model::FromBytes({bytes, model_size}))};
  });
}

TfLiteModel* TfLiteModelCreate(const void* model_data, size_t model_size) {
  return TfLiteModelCreateWithErrorReporter(model_data, model_size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(
    const char* model_path, void (*reporter)(void*, const char*, va_list), void* user_data) {
  return Reporter{reporter, user_data}.Make([&] {
    return new TfLiteModel{ValueOrThrow(Model::Load(NotNull(model_path, "the model's path")))};
  });
}

TfLiteModel* TfLiteModelCreateFromFile(const char* model_path) {
  return TfLiteModelCreateFromFileWithErrorReporter(model_path, nullptr, nullptr);
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }

const void* TfLiteTwiteModelGetBytes(const TfLiteModel* model, size_t* size) {
  *size = model->model.bytes().size();
  return model->model.bytes().data();
}

const char* TfLiteTwiteModelGetMetadata(const TfLiteModel* model, int position, const void** data,
                                        size_t* size) {
  const auto& entries = CompiledOf(model->model)->file().metadata;
  if (position < 0 || position >= std::ssize(entries)) return nullptr;
  *data = entries[position].data.data();
  *size = entries[position].data.size();
  return entries[position].name.c_str();
}
