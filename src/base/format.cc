#include "base/format.h"

#include <fmt/args.h>
#include <fmt/format.h>

namespace twite {

std::string FormatList(std::string_view pattern, std::initializer_list<FormatArgument> arguments) {
  using Kind = FormatArgument::Kind;
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const FormatArgument& argument : arguments) {
    switch (argument.kind) {
      case Kind::kInteger:
        store.push_back(argument.integer);
        break;
      case Kind::kReal:
        // Scales are floats: 0.1f should not read as 0.10000000149011612.
        if (const auto narrow = static_cast<float>(argument.real); narrow == argument.real) {
          store.push_back(narrow);
        } else {
          store.push_back(argument.real);
        }
        break;
      case Kind::kText:
        store.push_back(argument.text);
        break;
      case Kind::kShape:
        store.push_back(ToString(*argument.shape));
        break;
      case Kind::kTensorType:
        store.push_back(ToString(*argument.type));
        break;
    }
  }
  return fmt::vformat(pattern, store);
}

}  // namespace twite
