#include <algorithm>
#include <array>
#include <cctype>

#include "drivers/system/text.hpp"
#include "tuner/init/spec_draft.hpp"
#include "tuner/model/space/config.hpp"

namespace lt::draft {
namespace {

constexpr std::int64_t most_threads = 1024;
constexpr std::string_view taken_names =
    "and or not in if else for True False true false range list min max abs int ceil floor log2 ceil_div len warp_size "
    "sm_count max_shared_bytes block block_x block_y block_z grid_x grid_y grid_z";

// Each without case or underscores.
constexpr std::string_view thread_count_names =
    "block blocksize blockdim threads numthreads nthreads nt tpb threadsperblock blockthreads threadblocksize";
constexpr std::string_view tile_names = "tile tilesize tilewidth tiledim ts";
constexpr std::array<std::string_view, 3> axis_names{
    "blockx blocksizex blockdimx blockwidth blockw threadsx",
    "blocky blocksizey blockdimy blockheight blockh threadsy blockrows",
    "blockz blocksizez blockdimz blockdepth threadsz"};

bool is_named(std::string_view name, std::string_view names) {
  std::string letters = plain_name(name);
  std::erase(letters, '_');
  return cxx::among(letters, names);
}

bool sounds_like_a_block(std::string_view name) {
  return is_named(name, thread_count_names) || is_named(name, tile_names) ||
         std::ranges::any_of(axis_names, [&](std::string_view names) { return is_named(name, names); });
}

Value value_of(const std::string& text, const SourceHints& hints) {
  if (text == "true" || text == "false") return {text == "true"};
  const std::optional<std::int64_t> integer = integer_of(hints.rule_of(text, {}));
  return integer ? Value{*integer} : Value{text};
}

// Other values of these would change the problem, and not the way to solve it.
bool defines_the_problem(std::string_view name) {
  const std::string plain = plain_name(name);
  return cxx::among(plain, "n m k size width height depth rows cols columns nx ny nz dim length count") ||
         std::ranges::any_of(cxx::split_words("radius bins iter filter mask seed"),
                             [&](std::string_view word) { return plain.find(word) != std::string::npos; });
}

List neighbours(const Parameter& parameter, const SourceHints& hints) {
  const auto* default_value = parameter.default_value.get_if<std::int64_t>();
  if (parameter.default_value.get_if<bool>() != nullptr && parameter.is_macro) return {{false}, {true}};
  if (default_value == nullptr || *default_value < 0 || *default_value > most_threads ||
      defines_the_problem(parameter.source_name)) {
    return {parameter.default_value};
  }
  const std::string plain = plain_name(parameter.source_name);
  const bool is_switch = cxx::starts_with_any(plain, "use_ enable_ with_ do_ pad") ||
                         hints.has(fmt::format("if ( {} )", parameter.source_name));
  if (*default_value == 0 || (*default_value == 1 && is_switch)) return {{std::int64_t{0}}, {std::int64_t{1}}};
  List values;
  if (*default_value % 4 == 0 && *default_value >= 128) values.push_back({*default_value / 4});
  if (*default_value % 2 == 0) values.push_back({*default_value / 2});
  values.push_back({*default_value});
  for (std::int64_t more = *default_value * 2;
       more <= most_threads && (more == *default_value * 2 || values.size() < 3); more *= 2) {
    values.push_back({more});
  }
  return values;
}

void add(SpecDraft& draft, Parameter parameter, const SourceHints& hints) {
  parameter.name = draft.free_name(parameter.source_name.empty() ? "unnamed" : parameter.source_name);
  parameter.values = neighbours(parameter, hints);
  draft.parameters.push_back(std::move(parameter));
}

// The first of the launches that tell most. Of a known instance, one with its template arguments.
std::optional<std::size_t> choose_site(const std::vector<LaunchSite>& sites, const std::vector<std::string>& instance) {
  if (sites.empty()) return std::nullopt;
  const auto worth = [&](const LaunchSite& site) {
    return std::tuple(std::ranges::equal(site.template_arguments, instance),
                      -std::ranges::count(site.template_arguments, SiteRule()),
                      std::ranges::count(site.grid, SiteRule()) == 0, std::ranges::count(site.block, SiteRule()) == 0);
  };
  return std::ranges::max_element(sites, {}, worth) - sites.begin();
}

// The argument that the source itself gives, where that does not rest on another template's.
std::optional<Value> argument_in_use(const TemplateParameter& parameter, std::size_t index, const SourceHints& hints,
                                     const std::vector<LaunchSite>& sites) {
  std::vector<std::string> texts;
  for (const LaunchSite& site : sites) {
    if (const auto& text = site.template_arguments.at(index)) texts.push_back(*text);
  }
  const std::size_t from_sites = texts.size();  // those have no local name left in them
  for (const std::vector<std::string>& arguments : hints.template_arguments()) {
    if (index < arguments.size()) texts.push_back(arguments[index]);
  }
  for (const std::string& text : texts) {
    Value value = parameter.is_type ? Value{text} : value_of(text, hints);
    const std::string first = text.substr(0, text.find_first_of(":< "));
    const bool is_known = parse_number_type(text) || hints.declares(text) ||
                          (&text < texts.data() + from_sites &&
                           (hints.declares(first) || cxx::starts_with_any(first, "std curand cuda")));
    if (value.get_if<std::string>() == nullptr || (is_known && text != parameter.name)) return value;
  }
  if (parameter.default_text.empty()) return std::nullopt;
  return parameter.is_type ? Value{parameter.default_text} : value_of(parameter.default_text, hints);
}

Value usual_argument(const TemplateParameter& parameter, int dimensions) {
  const std::string plain = plain_name(parameter.name);
  const bool counts = std::ranges::any_of(cxx::split_words("index idx int size stride offset"),
                                          [&](std::string_view word) { return plain.starts_with(word); });
  if (parameter.is_type) return {std::string(counts ? "int" : "float")};
  if (parameter.type == "bool") return {true};
  if (!sounds_like_a_block(parameter.name)) return {std::int64_t{4}};
  return {std::int64_t{dimensions > 1 ? 16 : 256}};
}

// The demangler writes a cast before an enumerator's number, and the template takes it only so.
Value demangled_argument(const TemplateParameter& parameter, const std::string& text, const SourceHints& hints) {
  return parameter.is_type || text.starts_with('(') ? Value{text} : value_of(text, hints);
}

std::string add_template_parameters(const KernelDeclaration& kernel, const std::vector<std::string>& instance,
                                    const std::vector<LaunchSite>& sites, const SourceHints& hints, SpecDraft& draft) {
  // A pack takes any number of arguments.
  if (!instance.empty() && instance.size() != kernel.template_parameters.size())
    return "<" + join(instance, ", ") + ">";
  std::vector<std::string> names;
  for (const TemplateParameter& parameter : kernel.template_parameters) {
    const std::optional<Value> known = instance.empty() ? argument_in_use(parameter, names.size(), hints, sites)
                                                        : demangled_argument(parameter, instance[names.size()], hints);
    // A default that is text may name earlier parameters, so the compiler is left to fill it in.
    if (instance.empty() && known == Value{parameter.default_text} && !parse_number_type(parameter.default_text)) break;
    add(draft,
        {.source_name = parameter.name,
         .default_value = known.value_or(usual_argument(parameter, kernel.dimensions)),
         .is_guess = !known,
         .remark = known ? "template argument" : "template argument; its default is a guess too"},
        hints);
    names.push_back(draft.parameters.back().name);
  }
  return kernel.template_parameters.empty() ? "" : "<" + join(names, ", ") + ">";
}

std::vector<std::string> sorted_names(const KernelDeclaration& kernel, const SourceHints& hints) {
  std::vector<std::string> names(hints.names().begin(), hints.names().end());
  for (const TemplateParameter& parameter : kernel.template_parameters) names.push_back(parameter.name);
  std::ranges::sort(names);
  return names;
}

// Most telling first.
std::vector<Block> possible_blocks(const KernelDeclaration& kernel, const SourceHints& hints,
                                   const Spellings& parameters) {
  const std::size_t rank = hints.has("threadIdx_z") ? 3 : hints.has("threadIdx_y") ? 2 : 1;
  const std::vector<std::string> names = sorted_names(kernel, hints);
  const auto named = [&](std::string_view wanted) {
    for (const std::string& name : names) {
      if (const auto rule = is_named(name, wanted) ? hints.rule_of(name, parameters) : std::nullopt) return *rule;
    }
    return std::string();
  };
  const bool adapts = hints.uses("blockDim");
  const std::string side =
      named(thread_count_names).empty() && rank > 1 ? named(tile_names) : named(thread_count_names);
  Block by_name{.is_required = true, .remark = "a guess, from the source's names"};
  Block by_index{.is_required = true, .remark = "a guess, from how the kernel indexes"};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::string own = named(axis_names.at(axis));
    by_name.extents.push_back(own.empty() ? side : own);
    const char letter = "xyz"[axis];
    const auto steps = hints.find(fmt::format("blockIdx_{0} * _ + threadIdx_{0}", letter));
    by_index.extents.push_back(steps.empty() ? "" : hints.rule_of(steps.front()[2].text, parameters).value_or(""));
  }
  std::vector<Block> blocks{by_name, by_index};
  if (const auto bound = hints.launch_bound(parameters); bound && rank == 1 && !adapts) {
    blocks.push_back({{*bound}, true, "a guess, from __launch_bounds__"});
  }
  return blocks;
}

// Empty unless a block can have that shape.
std::vector<std::int64_t> default_shape(const Block& block, const SpecDraft& draft) {
  std::vector<std::int64_t> shape;
  std::int64_t threads = 1;
  for (const std::string& extent : block.extents) {
    shape.push_back(integer_of(extent, draft.defaults()).value_or(0));
    if (shape.back() < 1 || shape.back() > most_threads / threads || shape.size() > 3) return {};
    threads *= shape.back();
  }
  return shape;
}

bool follows_parameters(const Block& block) {
  return std::ranges::any_of(block.extents, [](const std::string& extent) { return !integer_of(extent); });
}

Block launched_block(const SourceHints& hints, const SpecDraft& draft) {
  if (!draft.site) return {};
  const LaunchSite site = hints.launch_sites({draft.spellings()}).at(*draft.site);
  Block block{.remark = "as " + place_text(site.location) + " launches it"};
  for (const SiteRule& extent : site.block) block.extents.push_back(extent.value_or(""));
  return block;
}

Block guess_block(const KernelDeclaration& kernel, const SourceHints& hints, const SpecDraft& draft) {
  Block launched = launched_block(hints, draft);
  const std::vector<std::int64_t> shape = default_shape(launched, draft);
  launched.is_required = follows_parameters(launched) || !hints.uses("blockDim");
  if (!shape.empty() && follows_parameters(launched)) return launched;
  for (const Block& block : possible_blocks(kernel, hints, draft.spellings())) {
    const std::vector<std::int64_t> guessed = default_shape(block, draft);
    if (!guessed.empty() && (shape.empty() || guessed == shape)) return block;
  }
  return shape.empty() ? Block{} : launched;
}

// A block size that the source fixes is worth tuning all the same, and tuning can override it.
void free_the_block(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft) {
  for (const std::string& name : sorted_names(kernel, hints)) {
    if (!sounds_like_a_block(name) || draft.spellings().contains(name)) continue;
    // One that is worked out from other parameters must keep following them.
    if (!integer_of(hints.rule_of(name, draft.spellings()))) continue;
    const Mention mention = find_mention(source, name);
    if (mention.kind != Mention::Kind::fixed) continue;
    SpecDraft freed = draft;
    add(freed,
        {.source_name = name,
         .is_macro = true,
         .default_value = value_of(name, hints),
         .remark = place_text(mention.location) + " fixes it, and tuning overrides that"},
        hints);
    freed.block = guess_block(kernel, hints, freed);
    if (std::ranges::count(freed.block.extents, freed.parameters.back().name) > 0) draft = std::move(freed);
  }
}

}  // namespace

std::string SpecDraft::free_name(std::string_view wanted) const {
  std::string name(wanted);
  std::ranges::replace_if(name, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  while (cxx::among(name, taken_names) || std::ranges::count(knob_names(), name) > 0 ||
         std::ranges::count(parameters, name, &Parameter::name) > 0 ||
         std::ranges::count(sizes, name, &Size::name) > 0) {
    name += '_';
  }
  return name;
}

Spellings SpecDraft::spellings() const {
  Spellings all;
  for (const Parameter& parameter : parameters) all[parameter.source_name] = parameter.name;
  return all;
}

Bindings SpecDraft::defaults() const {
  Bindings all;
  for (const Parameter& parameter : parameters) all.push_back({parameter.name, parameter.default_value});
  return all;
}

void set_default(Parameter& parameter, const std::string& text, const SourceHints& hints) {
  parameter.default_value = value_of(text, hints);
  parameter.values = neighbours(parameter, hints);
}

void add_undefined_macro(const std::string& name, const KernelDeclaration& kernel, const SourceHints& hints,
                         SpecDraft& draft) {
  const bool is_type = hints.has(name + " _") || hints.has("const|__shared__ " + name) ||
                       std::ranges::any_of(kernel.parameters, [&](const DeclaredParameter& parameter) {
                         return parameter.type == name + "*";
                       });
  add(draft,
      {.source_name = name,
       .is_macro = true,
       .default_value = usual_argument({.name = name, .is_type = is_type}, kernel.dimensions),
       .remark = "the source does not define it; see the TODO at the top"},
      hints);
}

void guess_parameters(const Source& source, const KernelDeclaration& kernel, const SourceHints& hints, SpecDraft& draft,
                      const std::vector<std::string>& instance) {
  std::vector<LaunchSite> sites = hints.launch_sites({});
  draft.site = choose_site(sites, instance);
  if (draft.site) std::swap(sites.front(), sites[*draft.site]);
  draft.kernel = kernel.name + add_template_parameters(kernel, instance, sites, hints, draft);
  if (std::ranges::count(find_kernels(source), kernel.name, &KernelDeclaration::name) > 1) {
    draft.kernel += "(" + join(kernel.parameters, ", ", &DeclaredParameter::type) + ")";
  }
  for (const TunableMacro& macro : find_tunable_macros(source)) {
    if (!hints.uses(macro.name)) continue;
    // One that is written in terms of another keeps following it.
    const bool is_derived = std::ranges::any_of(
        cxx::lex(macro.default_text), [&](const cxx::Token& token) { return draft.spellings().contains(token.text); });
    if (is_derived) continue;
    add(draft,
        {.source_name = macro.name,
         .is_macro = true,
         .default_value = value_of(macro.default_text, hints),
         .remark = place_text(macro.location)},
        hints);
  }
  draft.block = guess_block(kernel, hints, draft);
  free_the_block(source, kernel, hints, draft);
}

}  // namespace lt::draft
