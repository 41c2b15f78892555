#include "graph/op.h"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <new>
#include <string_view>

namespace twite::graph {
namespace {

std::string Spell(const std::type_info& kernel) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(kernel.name(), nullptr, nullptr, nullptr), &std::free);
  if (!text) throw std::bad_alloc();
  std::string name = text.get();
  // Longer spellings go first, as they contain the shorter ones.
  static constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"twite::portable::", ""},
      {"twite::cortex_m::", ""},
      {"unsigned char", "uint8"},
      {"signed char", "int8"},
      {"unsigned short", "uint16"},
      {"short", "int16"},
      {"unsigned long", "uint64"},
      {"long", "int64"},
      {" >", ">"}};
  for (const auto& [from, to] : kSpellings) {
    for (size_t at = name.find(from); at != std::string::npos; at = name.find(from, at)) {
      name.replace(at, from.size(), to);
    }
  }
  return name;
}

}  // namespace

// Compiling names each step, and demangling is slow.
std::string KernelName(const std::type_info& kernel) {
  thread_local std::map<const std::type_info*, std::string> names;
  std::string& name = names[&kernel];
  if (name.empty()) name = Spell(kernel);
  return name;
}

}  // namespace twite::graph
