// How an InterpreterBuilder finds the kernel for each operator.
#pragma once

#include <climits>
#include <list>
#include <string>

#include "tensorflow/lite/c/common.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite {

// It is asked only while an interpreter is built, and its answers are copied. A built-in operator
// that it lacks is an error. A custom one that it lacks gets Twite's own kernel, if there is one.
class OpResolver {
 public:
  virtual ~OpResolver() = default;
  virtual const TfLiteRegistration* FindOp(BuiltinOperator op, int version) const = 0;
  virtual const TfLiteRegistration* FindOp(const char* op, int version) const = 0;
};

// Of two kernels for one operator and version, the later wins.
class MutableOpResolver : public OpResolver {
 public:
  const TfLiteRegistration* FindOp(BuiltinOperator op, int version) const override {
    return Find(op, "", version);
  }
  const TfLiteRegistration* FindOp(const char* op, int version) const override {
    return Find(BuiltinOperator_CUSTOM, op, version);
  }

  void AddBuiltin(BuiltinOperator op, const TfLiteRegistration* registration, int version = 1) {
    Add(op, "", registration, version, version);
  }
  void AddBuiltin(BuiltinOperator op, const TfLiteRegistration* registration, int min_version,
                  int max_version) {
    Add(op, "", registration, min_version, max_version);
  }
  void AddCustom(const char* name, const TfLiteRegistration* registration, int version = 1) {
    Add(BuiltinOperator_CUSTOM, name, registration, version, version);
  }
  void AddCustom(const char* name, const TfLiteRegistration* registration, int min_version,
                 int max_version) {
    Add(BuiltinOperator_CUSTOM, name, registration, min_version, max_version);
  }
  void AddAll(const MutableOpResolver& other) {
    entries_.insert(entries_.begin(), other.entries_.begin(), other.entries_.end());
  }

  // Twite's own: calls `visit(registration, custom_name, min_version, max_version)`, oldest first.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      visit(entry->registration, entry->name, entry->min_version, entry->max_version);
    }
  }

 private:
  struct Entry {
    std::string name;
    int min_version;
    int max_version;
    TfLiteRegistration registration;
  };

  void Add(BuiltinOperator op, const char* name, const TfLiteRegistration* registration,
           int min_version, int max_version) {
    if (registration == nullptr) return;
    entries_.push_front({name, min_version, max_version, *registration});
    entries_.front().registration.builtin_code = op;
  }

  const TfLiteRegistration* Find(BuiltinOperator op, const char* name, int version) const {
    for (const Entry& entry : entries_) {
      if (entry.registration.builtin_code == op && entry.name == name &&
          version >= entry.min_version && version <= entry.max_version) {
        return &entry.registration;
      }
    }
    return nullptr;
  }

  std::list<Entry> entries_;  // The latest first.
};

}  // namespace tflite
