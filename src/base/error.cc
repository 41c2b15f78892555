#include "base/error.h"

#include <new>

namespace twite {

Error Error::At(std::string_view place) const { return {code_, Format("{}: {}", place, what())}; }

void Throw(StatusCode code, std::string_view pattern,
           std::initializer_list<FormatArgument> arguments) {
  throw Error(code, FormatList(pattern, arguments));
}

Status CurrentFailure() {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc&) {
    return {StatusCode::kOutOfMemory, "out of memory"};
  } catch (const std::exception& error) {
    return {StatusCode::kInternal, Format("internal error: {}", error.what())};
  }
}

}  // namespace twite
