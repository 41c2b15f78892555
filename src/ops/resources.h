// Resource variables and tables, as one lowering sees them.
//
// A resource tensor holds a handle, which must be known when compiling. It stands for a name, and
// the name for whatever value an operator has given it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/builder.h"

namespace twite::ops {

class Resources {
 public:
  explicit Resources(graph::Builder& builder) : builder_(builder) {}

  // A constant scalar of type kResource.
  graph::Value Handle(const std::string& name);
  std::string NameOf(const graph::Value& handle);

  // Absent if nothing has been set.
  graph::Value Find(const std::string& name) const;
  void Set(const std::string& name, const graph::Value& value);

  // Rewind undoes each Set since a mark.
  size_t mark() const { return history_.size(); }
  void Rewind(size_t mark);

 private:
  graph::Builder& builder_;
  std::vector<std::string> names_;  // By handle.
  std::map<std::string, graph::Value> values_;
  std::vector<std::pair<std::string, graph::Value>> history_;  // What each Set replaced.
};

}  // namespace twite::ops
