#include "codegen/kernel_source.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "codegen/spelling.h"

namespace twite::codegen {
namespace {

constexpr std::string_view kKernels = "kernels/";

bool IsNameLetter(char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

// The host's `int` is not every device's int32_t, so built-in types are spelled by their size.
std::string TypeName(const std::type_info& type) {
  static constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"twite::", ""},           {"unsigned char", "uint8_t"},
      {"signed char", "int8_t"}, {"unsigned short", "uint16_t"},
      {"short", "int16_t"},      {"unsigned int", "uint32_t"},
      {"int", "int32_t"},        {"unsigned long", "uint64_t"},
      {"long", "int64_t"},       {" >", ">"}};
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) throw std::bad_alloc();
  std::string name;
  for (std::string_view rest = demangled.get(); !rest.empty();) {
    const bool within_word = !name.empty() && IsNameLetter(name.back()) && IsNameLetter(rest[0]);
    const auto* spelling = std::ranges::find_if(kSpellings, [&](const auto& pair) {
      const std::string_view from = pair.first;
      return !within_word && rest.starts_with(from) &&
             !(IsNameLetter(from.back()) && rest.size() > from.size() &&
               IsNameLetter(rest[from.size()]));
    });
    const bool respelled = spelling != std::end(kSpellings);
    name += respelled ? spelling->second : rest.substr(0, 1);
    rest.remove_prefix(respelled ? spelling->first.size() : 1);
  }
  return name;
}

// The embedded header, in the folder named like the namespace, that defines each outermost name.
std::optional<std::set<std::string>> DefiningHeaders(std::string_view type) {
  std::set<std::string> headers;
  for (size_t at = type.find("::"); at != std::string_view::npos; at = type.find("::", at + 2)) {
    size_t begin = at;
    while (begin > 0 && IsNameLetter(type[begin - 1])) --begin;
    if (begin > 0 && (type[begin - 1] == ':' || type[at - 1] == '>')) continue;
    size_t end = at + 2;
    while (end < type.size() && IsNameLetter(type[end])) ++end;
    const std::string folder = Format("{}{}/", kKernels, type.substr(begin, at - begin));
    const std::string_view name = type.substr(at + 2, end - at - 2);
    const std::span<const Asset> assets = Assets();
    const auto header = std::ranges::find_if(assets, [&](const Asset& asset) {
      if (!asset.path.starts_with(folder)) return false;
      return std::ranges::any_of(
          std::array{"struct", "class", "enum", "enum class"}, [&](auto key) {
            return asset.text.find(Format("\n{} {} ", key, name)) != std::string_view::npos;
          });
    });
    if (header == assets.end()) return std::nullopt;
    headers.emplace(header->path);
  }
  return headers;
}

// Leaves out members at the end of an aggregate that are nothing but zeros.
class Printer final : public graph::FieldSink {
 public:
  explicit Printer(KernelSource& source) : source_(source) {}

  void Open() override { open_.emplace_back(); }

  void Close() override {
    std::vector<Member> members = std::move(open_.back());
    open_.pop_back();
    const bool zero = std::ranges::all_of(members, &Member::zero);
    while (!members.empty() && members.back().zero && (zero || members.back().text == "{}")) {
      members.pop_back();
    }
    Add('{' + JoinAs(members, &Member::text) + '}', zero);
  }

  void Signed(int64_t value) override {
    source_.integers.push_back(static_cast<int32_t>(value));
    Add(value == INT64_MIN ? "INT64_MIN" : std::to_string(value), value == 0);
  }
  void Unsigned(uint64_t value) override { Add(std::to_string(value) + 'U', value == 0); }
  void Boolean(bool value) override { Add(value ? "true" : "false", !value); }
  void Real(double value, bool is_float) override { Add(RealLiteral(value, is_float), false); }
  void Enumerator(const std::type_info& type, int64_t value) override {
    Add(Format("static_cast<{}>({})", TypeName(type), value), false);
  }

 private:
  struct Member {
    std::string text;
    bool zero;
  };

  void Add(std::string text, bool zero) {
    if (open_.empty()) {
      source_.initializer = std::move(text);
    } else {
      open_.back().push_back({std::move(text), zero});
    }
  }

  KernelSource& source_;
  std::vector<std::vector<Member>> open_;
};

}  // namespace

std::optional<KernelSource> PrintKernel(const graph::Op& op) {
  KernelSource source;
  Printer printer(source);
  const std::type_info* type = op.Reflect(printer);
  if (type == nullptr) return std::nullopt;
  source.type = TypeName(*type);
  thread_local std::map<std::string, std::optional<std::set<std::string>>> known;
  const auto [entry, added] = known.try_emplace(source.type);
  if (added) entry->second = DefiningHeaders(source.type);
  if (!entry->second || entry->second->empty()) return std::nullopt;
  source.headers = *entry->second;
  return source;
}

std::string HeaderPath(std::string_view asset) {
  return Format("twite/{}", asset.substr(asset.find('/') + 1));
}

void CopyHeader(std::string_view asset, Files& files) {
  const auto [entry, added] = files.try_emplace(HeaderPath(asset));
  if (!added) return;
  constexpr std::string_view kInclude = "\n#include \"";
  std::string up;
  for (auto depth = std::ranges::count(asset, '/'); depth > 1; --depth) up += "../";
  std::string& text = entry->second;
  text = AssetText(asset);
  for (size_t at = text.find(kInclude); at != std::string::npos; at = text.find(kInclude, at)) {
    at += kInclude.size();
    CopyHeader(text.substr(at, text.find('"', at) - at), files);
    text.replace(at, text.find('/', at) + 1 - at, up);
  }
}

}  // namespace twite::codegen
