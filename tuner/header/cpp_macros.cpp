#include <cctype>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tuner/header/cpp_parts.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::cpp {
namespace {

// The words of the standard library's headers that a program might define. The header will meet the user's own library,
// so they cannot be collected from one. The others are names such as `wcsncpy` and `is_trivially_copyable`.
constexpr std::string_view words_of_the_standard_library =
    "A B C D E F L N X a abort abs active advance alignment alignment_value alloc allocate append array assign at "
    "atoi b back base before begin bias buffer byte bytes c calloc capacity category ceil centi char_type clear clock "
    "clone close comp compare construct container contains copy count current d data days deallocate deca decay deci "
    "den depth dest device digits dim distance div drand48 dst duration e element_type end epsilon eq equal erase "
    "error error_code exa exception exit extent extract f femto fflush file_time filesystem fill final find first "
    "first_type flags flip floating_point floor format forward fprintf free freq front giga good hash height hours id "
    "identity ignore image index index_type infinity info input int_type integral inv_pi iter iterator jitter kernel "
    "key key_type kilo layer left len length less level likely limit linear ln10 ln2 log10e log2e lower_bound lowest "
    "lt malloc map max max_exponent max_size mega memcmp memcpy memmove memset merge message_size micro milli min "
    "min_exponent minus minutes mismatch mod mode modes modulus months move ms n nano negate next node node_type "
    "nodes now num offset op out_of_range p pad padding pair period peta phi pi pico pitch plus position precision "
    "predicate prev printf ptr puts qsort quot radix rand rand_type random random_data range ranges rank ratio real "
    "realloc ref reference regular release rem remove rename rep reserve reset resize result_type rewind round "
    "round_error scope second seconds seek shift size size_type space sprintf sqrt2 sqrt3 srand srand48 src start "
    "state state_type status swap system target tera tick tid tie time time_point timed_out tm to_string tolerance "
    "total type u_char u_int u_long u_short uint ulong unlikely unlock upper_bound ushort v val value value_type "
    "vector version view w wait weeks what width x xsize y years ysize z zero";

// Programs redefine these too, as in `#define double float`.
constexpr std::string_view redefined_keywords = "bool double false float int long new private protected true";

// Hiding one of these would hide, or for good remove, a macro that an included header defines.
bool belongs_to_the_system(std::string_view word) {
  const std::size_t prefix = word.starts_with("cuda") ? 4 : word.starts_with("cu") ? 2 : 0;
  const bool is_cuda_name =
      prefix > 0 && prefix < word.size() && std::isupper(static_cast<unsigned char>(word[prefix])) != 0;
  return is_cuda_name || cxx::starts_with_any(word, "_ CU_ CUDA_ CUDART_ INT32_ INT64_ UINT32_ UINT64_") ||
         cxx::among(word, "NULL SIZE_MAX INT_MAX INT_MIN UINT_MAX offsetof errno assert");
}

void add_words_of(const std::string& code, std::set<std::string>& words) {
  const std::vector<cxx::Token> tokens = cxx::lex(code);
  for (const cxx::Tokens line : cxx::split_lines(tokens)) {
    if (line[0] == "#") continue;
    for (const cxx::Token& token : line) {
      if (token.is_name() && !belongs_to_the_system(token.text)) words.emplace(token.text);
    }
  }
}

// It has hundreds of members and parameters such as `blockDimX` and `dev`, and most programs never include it
// themselves.
std::set<std::string> words_of_cuda_h() {
  std::set<std::string> words;
  for (const Path& folder : toolkit_include_folders()) {
    if (words.empty() && exists(folder / "cuda.h")) add_words_of(read_file(folder / "cuda.h"), words);
  }
  std::erase_if(words, [](const std::string& word) { return word.starts_with("CU"); });
  return words;
}

}  // namespace

std::string without_user_macros(const std::string& code, const Names& names) {
  std::set<std::string> words = names.identifiers();
  for (const std::string_view word : cxx::split_words(words_of_the_standard_library)) words.emplace(word);
  if (!names.model.binaries.empty()) words.merge(words_of_cuda_h());
  add_words_of(code, words);
  std::string hide;
  std::string show;
  for (const std::string& word : words) {
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word);
    show += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  }
  // A compiler may warn of an #undef of a keyword, so there is none without need.
  for (const std::string_view word : cxx::split_words(redefined_keywords)) {
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#ifdef {0}\n#undef {0}\n#endif\n", word);
    show += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  }
  return fmt::format(
      "// Any of this header's names may be a macro of your build. Those are back in force at its end.\n{}\n{}\n{}",
      hide, code, show);
}

}  // namespace lt::cpp
