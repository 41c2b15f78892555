// The weights and tables that firmware keeps in flash.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"

namespace twite::codegen {

// Keeps each distinct block of bytes once.
class Constants {
 public:
  // The name of the array that holds `data`. `user` is for a comment.
  std::string Add(const SharedBytes& data, std::string_view user);

  // Of all arrays so far, with their padding.
  size_t bytes() const { return bytes_; }

  std::string Definitions() const;

 private:
  struct Array {
    SharedBytes data;
    std::string user;
  };

  std::vector<Array> arrays_;
  std::unordered_map<std::string_view, size_t> by_contents_;
  size_t bytes_ = 0;
};

}  // namespace twite::codegen
