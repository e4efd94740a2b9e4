#include <set>

#include "drivers/cuda/toolkit.hpp"
#include "tuner/source/library.hpp"
#include "tuner/source/source.hpp"

namespace lt {
namespace {

constexpr std::string_view basics =
#include "tuner/source/stand_ins/basics.cuh.inc"
    ;
constexpr std::string_view assert_macro =
#include "tuner/source/stand_ins/assert.cuh.inc"
    ;
constexpr std::string_view promotions =
#include "tuner/source/stand_ins/promotions.cuh.inc"
    ;
constexpr std::string_view power =
#include "tuner/source/stand_ins/pow.cuh.inc"
    ;
constexpr std::string_view complex =
#include "tuner/source/stand_ins/complex.cuh.inc"
    ;
constexpr std::string_view type_traits =
#include "tuner/source/stand_ins/type_traits.cuh.inc"
    ;
constexpr std::string_view algorithm =
#include "tuner/source/stand_ins/algorithm.cuh.inc"
    ;
constexpr std::string_view limits =
#include "tuner/source/stand_ins/limits.cuh.inc"
    ;
constexpr std::string_view host_types =
#include "tuner/source/stand_ins/host_types.cuh.inc"
    ;
constexpr std::string_view cub =
#include "drivers/system/text.hpp"
#include "tuner/source/stand_ins/cub.cuh.inc"
    ;
constexpr std::string_view std_from_libcudacxx =
#include "tuner/source/stand_ins/std_from_libcudacxx.cuh.inc"
    ;

// The prelude has given what these hold before the user's first line, so they are empty.
constexpr std::string_view standard_headers =
    "algorithm array bit cfloat cinttypes climits cmath complex concepts cstddef cstdint cstdio cstdlib cstring ctime "
    "functional initializer_list limits new numbers numeric optional tuple type_traits utility float.h inttypes.h "
    "limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h";

// NVRTC is told not to look beside the including file, so that no stray file of the user's is found. These headers of
// the toolkit count on that look.
void add_toolkit_forwarders(std::vector<SourceFile>& files) {
  const auto forward = [&](const Path& name, const Path& header) {
    files.push_back({name.string(), fmt::format("#include <{}>\n", header.string())});
#include <algorithm>
  };
  forward("mma.hpp", "crt/mma.hpp");
  forward("../cooperative_groups.h", "cooperative_groups.h");
  for (const Path& folder : toolkit_include_folders()) {
    const Path details = "cooperative_groups/details";
    std::error_code absent;
    for (const Path& header : std::set<Path>(std::filesystem::directory_iterator(folder / details, absent), {})) {
      forward(header.filename(), details / header.filename());
      forward("details" / header.filename(), details / header.filename());
    }
  }
}

// Before CUDA 12.6, libcu++ includes its own "climits" and the like by relative paths, and NVRTC gives it the stand-ins
// of those names. So these lead back to its own, and the user's files name another one that is empty.
void adapt_to_old_libcudacxx(std::vector<SourceFile>& users, std::vector<SourceFile>& headers) {
  constexpr std::string_view names =
      "algorithm array bit climits cmath complex concepts cstddef cstdint cstdlib ctime functional initializer_list "
      "iterator limits numeric tuple type_traits utility version";
  for (const std::string_view name : cxx::split_words(names)) {
    for (SourceFile& file : users) {
      for (const char* form : {"include <{}>", "include<{}>", "include \"{}\""})
        file.text = replace_all(std::move(file.text), fmt::format(fmt::runtime(form), name), "include <stddef.h>");
    }
    std::erase_if(headers, [&](const SourceFile& header) { return header.name == name; });
    headers.push_back(
        {std::string(name),
         fmt::format("#ifdef __cuda_std__\n#include <cuda/std/detail/libcxx/include/{}>\n#endif\n", name)});
  }
  // The CUB of those versions uses the host's library, and includes this first.
  headers.push_back({"iostream", std::string(std_from_libcudacxx)});
}

}  // namespace

bool cxx::is_basic(std::string_view name) {
  static const Names names = [] {
    Names found;
    const std::vector<Token> tokens = lex(basics);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      const std::string_view text = tokens[i].text;
      if (tokens[i - 1] == "define" || text.ends_with("_t") || among(text, "uint ushort ulong")) found.insert(text);
    }
    return found;
  }();
  return names.contains(name);
}

const std::vector<SourceFile>& stand_in_headers() {
  static const std::vector<SourceFile> headers = [] {
    std::vector<SourceFile> files;
    const auto add = [&](std::string_view names, std::string_view text) {
      for (const std::string_view name : cxx::split_words(names)) {
        files.push_back({std::string(name), std::string(text)});
      }
    };
    add("launchtune/basics", basics);
    add("launchtune/promotions", promotions);
    add("launchtune/pow", power);
    add("launchtune/complex", complex);
    add("launchtune/type_traits", type_traits);
    add("launchtune/algorithm", algorithm);
    add("launchtune/limits", limits);
    add("launchtune/host_types", host_types);
    add("cub/cub.cuh", cub);
    add("assert.h cassert", assert_macro);
    add(standard_headers, "\n");
    add_toolkit_forwarders(files);
    return files;
  }();
  return headers;
}

void add_stand_in_headers(std::vector<SourceFile>& files) {
  std::vector<SourceFile> headers = stand_in_headers();
  if (nvrtc_version() < 12'060) adapt_to_old_libcudacxx(files, headers);
  files.insert(files.end(), headers.begin(), headers.end());
}

}  // namespace lt
