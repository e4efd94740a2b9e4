#include "tuner/model/space/rewrites.hpp"

#include "tuner/model/space/config.hpp"

namespace lt {

const std::vector<std::string>& rewrite_names() {
  static const std::vector<std::string> names{"specialise", "read_only", "reshape", "coarsen"};
  return names;
}

Bindings to_bindings(const Rewrites& rewrites) {
  Bindings used;
  List names;
  for (const std::string& name : rewrites.specialise) names.push_back({name});
  if (!names.empty()) used.push_back({"specialise", {names}});
  if (rewrites.read_only) used.push_back({"read_only", {true}});
  if (rewrites.reshape) used.push_back({"reshape", to_value(*rewrites.reshape)});
  if (rewrites.swap_axes) used.push_back({"swap_axes", {true}});
  if (rewrites.coarsen > 1) used.push_back({"coarsen", {std::int64_t{rewrites.coarsen}}});
  return used;
}

}  // namespace lt
