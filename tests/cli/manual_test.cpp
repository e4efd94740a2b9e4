#include "tests/support/manual.hpp"

#include <gmock/gmock.h>

#include <cctype>

#include "drivers/cuda/toolkit.hpp"
#include "drivers/system/text.hpp"
#include "tests/support/consumer.hpp"
#include "tests/support/project.hpp"

namespace lt::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::SizeIs;

std::vector<Path> manual_pages() {
  std::vector pages{source_folder() / "README.md"};
  for (const Path& file : std::filesystem::directory_iterator(source_folder() / "docs")) {
    if (file.extension() == ".md") pages.push_back(file);
  }
  return pages;
}

// What follows each `opening`, up to one of `ends`.
Words pieces_after(const std::string& text, std::string_view opening, std::string_view ends) {
  Words pieces;
  for (std::size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    pieces.push_back(text.substr(at, text.find_first_of(ends, at) - at));
  }
  return pieces;
}

Words anchors_of(const Path& page) {
  Words anchors = pieces_after(read_file(page), "# ", "\n");
  for (std::string& anchor : anchors) {
    std::erase_if(anchor, [](unsigned char c) { return std::isalnum(c) == 0 && c != ' ' && c != '-' && c != '_'; });
    for (char& c : anchor) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
  }
  return anchors;
}

// With the help of each.
std::map<std::string, std::string> all_commands() {
  const std::string help = launchtune({"--help"}).out;
  std::map<std::string, std::string> commands;
  for (const std::string& name : pieces_after(help.substr(help.find("Subcommands:")), "\n  ", " ")) {
    if (!name.empty()) commands[name] = launchtune({name, "--help"}).out;
  }
  return commands;
}

TEST(Manual, HasNoBrokenLinkAndNoPageThatTheReadmeLeavesOut) {
  const std::string readme = read_file(source_folder() / "README.md");
  for (const Path& page : manual_pages()) {
    if (page.filename() != "README.md") {
      EXPECT_EQ(times_said(readme.substr(readme.find("## Manual")), "(docs/" + page.filename().string() + ") |"), 1)
          << page;
    }
    for (const std::string& link : pieces_after(read_file(page), "](", ")")) {
      const std::size_t mark = link.find('#');
      const Path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      ASSERT_TRUE(exists(target)) << page << ": " << link;
      if (mark == std::string::npos) continue;
      EXPECT_THAT(anchors_of(target), Contains(link.substr(mark + 1))) << page << ": " << link;
    }
  }
}

TEST(Manual, AndHelpAgreeOnCommandsAndOptionsAndEachCommandHasAnExample) {
  const std::string manual = join(manual_pages(), "\n", read_file);
  const std::string overview = read_file(source_folder() / "docs/commands.md");
  const auto commands = all_commands();
  EXPECT_THAT(commands, SizeIs(16));
  for (const auto& [name, help] : commands) {
    EXPECT_THAT(help, HasSubstr("Example:\n  launchtune " + name + " "));
    EXPECT_GT(times_said(overview, "## `" + name) + times_said(overview, "and `" + name), 0) << name;
    for (const std::string& option : pieces_after(help, "  --", " \n"))
      EXPECT_GT(times_said(manual, "--" + option), 0) << name << " --" << option;
    for (const std::string& use : pieces_after(manual, "launchtune " + name + " ", "`\n")) {
      for (const std::string& option : pieces_after(use.substr(0, use.find("-- ")), " --", " )"))
        EXPECT_THAT(help, HasSubstr("--" + option + " ")) << name << " " << use;
    }
  }
}

TEST(Manual, TakesAFirstKernelToAProgramWithTheSpecThatItShows) {
  const std::optional<Path> nvcc = find_toolkit_program("nvcc");
  if (!nvcc) GTEST_SKIP() << "nvcc is not installed";
  const Project project;
  ASSERT_TRUE(ends_with(follow_first_kernel(project, *nvcc, project.scripted_environment()), 0, {}));
  EXPECT_TRUE(exists(project / "blur"));
  EXPECT_EQ(to_json(parse_toml(examples_in("first-kernel.md", "toml").at(0), "page")),
            to_json(parse_toml(read_file(project / "blur.toml"), "blur.toml")));
}

// With the files that the examples name.
struct Reader : Project {
  Reader() {
    const auto original = [](const char* name) { return read_file(source_folder() / name); };
    write("saxpy.cu", original("kernels/saxpy.cu"));
    write("saxpy.toml", replace_all(original("configs/saxpy.toml"), "../kernels/", ""));
    write("smooth.cu", original("tests/samples/smooth.cu"));
    write("gemm.t1.json", original("tests/samples/smooth.t1.json"));
    write("convolution.csv", examples_in("search.md", "csv").at(0));
  }
  ::testing::AssertionResult types(const std::string& commands) const {
    return ends_with(type_in(*this, commands, scripted_environment()), 0, {}) << commands;
  }
};

TEST(Manual, HasCommandsThatRun) {
  const Reader reader;
  ASSERT_TRUE(reader.types(R"(git init --quiet
    launchtune tune saxpy.toml --budget 3
    launchtune tune gemm.t1.json -o old.toml
    launchtune export old.toml --format t4 -o a100.cache.json
    gzip a100.cache.json)"));
  for (const char* page : {"commands.md", "explaining.md", "header.md", "kernel-tuner.md", "recovery.md", "search.md"})
    EXPECT_TRUE(reader.types(examples_in(page, "sh").at(0)));
}

TEST(Manual, TunesATileSizeAsItsRecipeSays) {
  Reader reader;
  reader.script = {.time_us = "100 - TILE"};
  reader.write("transpose.cu", examples_in("how-to.md", "cuda").at(0));
  reader.write("transpose.toml", examples_in("how-to.md", "toml").at(0));
  ASSERT_TRUE(reader.types(examples_in("how-to.md", "sh").at(1)));
  EXPECT_THAT(read_file(reader / "transpose.tuned.toml"), HasSubstr("TILE = 32"));
}

TEST(Manual, HasPiecesOfSpecsThatCheck) {
  const Project project;
  const std::string start = "kernel = { source = 'kernel.cu', name = 'scale' }\nsizes.n = 4096\n";
  for (const char* page : {"spec.md", "expressions.md", "explaining.md"}) {
    const std::string piece = examples_in(page, "toml").at(0);
    project.write("spec.toml", fmt::format("{}{}{}", start,
                                           times_said(piece, "[launch]") > 0 ? "" : "launch.threads = 'n'\n", piece));
    EXPECT_TRUE(ends_with(project.run("check", {"--no-compile"}), 0, {})) << page;
  }
}

TEST(Manual, HasPiecesOfProgramsThatCompile) {
  const Reader reader;
  ASSERT_TRUE(reader.types(
      "launchtune tune saxpy.toml --budget 3; launchtune header saxpy.tuned.toml --embed -o saxpy_tuned.hpp"));
  const Words header = examples_in("header.md", "cpp");
  const std::string program = fmt::format(
      "#include <launchtune/launchtune.hpp>\n#include \"saxpy_tuned.hpp\"\n"
      "void use(CUstream stream, float* y, const float* x, int n) {{\n{}{}{}}}",
      header.at(0), header.at(2), examples_in("library.md", "cpp").at(0));
  const Path include = source_folder() / "tuner/api/include";
  EXPECT_EQ(complaints_of({"g++", "-std=c++20", "-fsyntax-only", "-I", include}, reader, program), "");
}

}  // namespace
}  // namespace lt::testing
