#include "tuner/model/space/rewrites.hpp"

#include "tuner/model/space/config.hpp"

namespace lt {
namespace {

Value setting_value(bool is_on) { return {is_on}; }
Value setting_value(int number) { return {std::int64_t{number}}; }
Value setting_value(const std::optional<Dim3>& block) { return to_value(*block); }
Value setting_value(const std::vector<std::string>& names) {
  List list;
  for (const std::string& name : names) list.push_back({name});
  return {list};
}

}  // namespace

const std::vector<std::string>& rewrite_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    const Rewrites none;
    for_each_setting(none, [&](std::string_view rewrite, std::string_view, const auto&) {
      if (all.empty() || all.back() != rewrite) all.emplace_back(rewrite);
    });
    return all;
  }();
  return names;
}

Rewrites without(Rewrites rewrites, std::string_view name) {
  for_each_setting(rewrites, [&](std::string_view rewrite, std::string_view, auto& member) {
    if (rewrite == name) member = {};
  });
  return rewrites;
}

Bindings to_bindings(const Rewrites& rewrites) {
  Bindings used;
  for_each_setting(rewrites, [&]<class Member>(std::string_view, std::string_view key, const Member& member) {
    if (member != Member()) used.push_back({std::string(key), setting_value(member)});
  });
  return used;
}

}  // namespace lt
