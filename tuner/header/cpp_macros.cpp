#include <cctype>

#include "drivers/system/text.hpp"
#include "tuner/header/cpp_parts.hpp"
#include "tuner/source/syntax/tokens.hpp"

namespace lt::cpp {
namespace {

// Words that programs like to define, and that cuda.h or the standard library spells. The header will meet the
// user's own versions of those, so their words cannot be collected from them.
constexpr std::string_view words_of_included_headers =
    "A B C D E F L N X a b c d e f n p v w x y z Depth Height Pitch Width abs active advance alignment alloc array "
    "at base begin bias blockDim blockSize buffer byte bytes capacity ceil clear copy count current data dataSize "
    "depth device digits dim distance div dst duration end epsilon eq equal error extent fill find first flags "
    "floor format freq gridDim hash height id image index infinity info input iter kernel key layer left len length "
    "level likely limit linear lt malloc map max maxSize min mod mode modulus ms next node nodes num numBlocks "
    "numEdges numLevels numNodes offset op pad padding pair period phi pi pitch position precision prev printf ptr "
    "radix rand random range rank ratio real ref rem round scope second seconds shift size sqrt2 src start state "
    "status swap target tick tid time tolerance total type uint ulong unlikely ushort val value vector version "
    "warpSize width xsize ysize zero";

// Hiding one of these would hide, or for good remove, a macro that an included header defines.
bool belongs_to_the_system(std::string_view word) {
  const std::size_t prefix = word.starts_with("cuda") ? 4 : word.starts_with("cu") ? 2 : 0;
  const bool is_cuda_name =
      prefix > 0 && prefix < word.size() && std::isupper(static_cast<unsigned char>(word[prefix])) != 0;
  return is_cuda_name || cxx::starts_with_any(word, "_ CU_ CUDA_ CUDART_ INT32_ INT64_ UINT32_ UINT64_") ||
         cxx::among(word, "NULL SIZE_MAX INT_MAX INT_MIN UINT_MAX offsetof errno assert");
}

}  // namespace

std::string without_user_macros(const std::string& code, const Names& names) {
  std::set<std::string> words = names.identifiers();
  for (const std::string_view word : cxx::split_words(words_of_included_headers)) words.emplace(word);
  const std::vector<cxx::Token> tokens = cxx::lex(code);
  for (const cxx::Tokens line : cxx::split_lines(tokens)) {
    if (line[0] == "#") continue;
    for (const cxx::Token& token : line) {
      if (token.is_name() && !belongs_to_the_system(token.text)) words.emplace(token.text);
    }
  }
  std::string hide;
  std::string show;
  for (const std::string& word : words) {
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word);
    show += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  }
  return fmt::format(
      "// Any of this header's names may be a macro of your build. Those are back in force at its end.\n{}\n{}\n{}",
      hide, code, show);
}

}  // namespace lt::cpp
