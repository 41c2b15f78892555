// What went to a vendor's delegate, and what stayed with Twite.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/json.h"
#include "twite/instance.h"

namespace twite::cli {

struct Delegation {
  using Counts = std::map<std::string, int>;  // Of nodes, by operator.

  struct Piece {
    DelegatedNodes taken;
    Counts operators;
  };

  std::string library;
  std::vector<Piece> pieces;
  Counts left;
};

Delegation DescribeDelegation(Instance& instance, const std::string& library);

void PrintDelegation(const Delegation& delegation);
Json ToJson(const Delegation& delegation);

}  // namespace twite::cli
