#include "tuner/program/sweep/builder.hpp"

#include <unistd.h>

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>
#include <thread>

#include "drivers/system/hash.hpp"
#include "drivers/system/text.hpp"
#include "drivers/system/wire.hpp"
#include "tuner/compile/code.hpp"

namespace lt::sweep {
namespace {

namespace fs = std::filesystem;

// The quote that is open at the end of `text`, as a shell reads it, or 0.
char open_quote_after(std::string_view text) {
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && quote != '\'') {
      ++at;
    } else if (quote == 0 ? text[at] == '\'' || text[at] == '"' : text[at] == quote) {
      quote = quote == 0 ? text[at] : '\0';
    }
  }
  return quote;
}

// In one pass, so that a value is never searched for names itself. "${NAME}" is the shell's own.
std::string filled_in(const std::string& pattern, const Texts& texts, bool is_for_shell) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const auto named = std::ranges::find_if(texts, [&](const auto& each) {
      return pattern.compare(at, each.first.size() + 2, '{' + each.first + '}') == 0;
    });
    if (named == texts.end() || (is_for_shell && at > 0 && pattern[at - 1] == '$')) {
      text += pattern[at];
      continue;
    }
    const std::string word = is_for_shell ? shell_word(named->second) : named->second;
    // Within the user's own quotes, those are closed around it.
    const char quote = word != named->second ? open_quote_after(text) : '\0';
    text += quote != 0 ? quote + word + quote : word;
    at += named->first.size() + 1;
  }
  return text;
}

std::string name_of(const Texts& texts) {
  std::string name = join(texts, ",", [](const auto& each) { return each.first + "=" + each.second; });
  const auto is_plain = [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '=' || c == ',' || c == '-' || c == '.');
  };
  // Make takes a folder with '=' in its name for an assignment.
  return name.size() <= 100 && std::ranges::all_of(name, is_plain)
             ? replace_all(replace_all(name, "=", "-"), ",", "_") + "_" + Hash().add(name).hex().substr(0, 6)
             : Hash().add(wire::encode(texts)).hex();
}

// Make looks only at the times of files, and would keep what it built with other values.
std::string make_flags_that_rebuild() {
  const char* const inherited = std::getenv("MAKEFLAGS");
  std::string flags = inherited != nullptr ? inherited : "";
  // An outer Make puts its variables last, after "--".
  return flags.insert(std::min((" " + flags + " ").find(" -- "), flags.size()), " --always-make ");
}

bool is_source(const Path& file) {
  static const std::set<std::string> kinds{".c",   ".cc",  ".cpp",   ".cxx",     ".cu",           ".cuh", ".h",
                                           ".hh",  ".hpp", ".hxx",   ".inc",     ".inl",          ".f",   ".for",
                                           ".f90", ".f95", ".cuf",   ".py",      ".pyx",          ".jl",  ".rs",
                                           ".sh",  ".mk",  ".cmake", "makefile", "cmakelists.txt"};
  return kinds.contains(lower_case(file.extension().string())) || kinds.contains(lower_case(file.filename().string()));
}

// The text of the scripts and the Makefile that a build command runs.
std::string build_scripts_of(const std::string& command) {
  constexpr std::uintmax_t longest_script = 1 << 20;
  std::string scripts;
  std::istringstream words(command);
  for (std::string word; words >> word;) {
    std::error_code absent;
    for (const Path& file : word == "make" ? std::vector<Path>{"Makefile", "makefile", "GNUmakefile"}
                                           : std::vector<Path>{word, Path(word) / "Makefile"}) {
      if (fs::file_size(file, absent) <= longest_script) scripts += read_file(file) + '\n';
    }
  }
  return scripts;
}

}  // namespace

Texts texts_of(const Bindings& parameters) {
  Texts texts;
  for (const auto& [name, value] : parameters) texts.emplace_back(name, to_plain_text(value));
  std::ranges::sort(texts);
  return texts;
}

Builder::Builder(const Settings& settings, Path work, Command worker, Checkpoint checkpoint)
    : settings_(settings), work_(std::move(work)), worker_(std::move(worker)), checkpoint_(std::move(checkpoint)) {
  fs::create_directories(work_ / "logs");
  const auto names = [](const std::string& text, const std::string& pattern) {
    return std::regex_search(text, std::regex(pattern));
  };
  const std::string scripts = build_scripts_of(settings.build);
  bool names_any = false;
  for (const Rule& each : settings.parameters) {
    const bool is_named = names(settings.build, fmt::format(R"(\{{{0}\}}|\$\{{?{0}\b)", each.name));
    names_any |= is_named;
    if (!is_named && !names(scripts, fmt::format(R"(\$[{{(]?{}\b)", each.name))) unused_by_build_.insert(each.name);
  }
  // A command that names no parameter reads them from the environment.
  if (!names_any) unused_by_build_.clear();
}

Texts Builder::used_by_build(Texts texts) const {
  std::erase_if(texts, [&](const auto& each) { return unused_by_build_.contains(each.first); });
  return texts;
}

Path Builder::folder_of(const Texts& texts) const { return work_ / "builds" / name_of(used_by_build(texts)); }

Path Builder::log_of(const Texts& texts, std::string_view extension) const {
  return work_ / "logs" / fmt::format("{}.{}", name_of(texts), extension);
}

std::string Builder::build_command(const Texts& texts) const {
  Texts all = texts;
  all.emplace_back("dir", folder_of(texts));
  return filled_in(settings_.build, all, /*is_for_shell=*/true);
}

std::string Builder::command_to_print(const Texts& texts) const {
  Texts read = used_by_build(texts);
  std::erase_if(read, [&](const auto& each) {
    return settings_.build.find('{' + each.first + '}') != std::string::npos &&
           !std::regex_search(settings_.build, std::regex(fmt::format(R"(\$\{{?{}\b)", each.first)));
  });
  if (settings_.build.empty() || read.empty()) return build_command(texts);
  const auto assignment = [](const auto& each) { return each.first + "=" + shell_word(each.second); };
  return fmt::format("{} sh -c {}", join(read, " ", assignment), shell_word(build_command(texts)));
}

std::string Builder::argument(const std::string& pattern, const Texts& texts) const {
  Texts all = texts;
  if (has_own_folders()) all.emplace_back("dir", folder_of(texts));
  return filled_in(pattern, all, /*is_for_shell=*/false);
}

Command Builder::program(const Texts& texts) const {
  Command words = settings_.program;
  for (std::string& word : words) word = argument(word, texts);
  return words;
}

// The lock alone would let builds that overlap keep the program waiting until none is left, past any time limit.
std::unique_ptr<Builder, Builder::Resume> Builder::pause() {
  builds_wait_until_ = Clock::time_point::max();
  building_.lock();
  return std::unique_ptr<Builder, Resume>(this);
}

// A run that follows at once goes first, or each would wait for a whole build.
void Builder::Resume::operator()(Builder* builder) const {
  builder->builds_wait_until_ = Clock::now() + std::chrono::milliseconds(100);
  builder->building_.unlock();
}

bool Builder::is_built(const Texts& texts) const {
  const std::scoped_lock lock(mutex_);
  return settings_.build.empty() || has_own_folders() || built_in_place_ == used_by_build(texts);
}

std::optional<std::string> Builder::run_build(const Texts& texts) {
  constexpr Seconds limit{3600};
  const Checkpoint checkpoint = [this] {
    checkpoint_();
    if (is_abandoned_) fail(Cause::interrupted, "the build is no longer needed");
  };
  for (; has_own_folders() && Clock::now() < builds_wait_until_.load(); checkpoint())
    std::this_thread::sleep_for(Seconds(0.005));
  const std::shared_lock running(building_);
  RunJob job{{"/bin/sh", "-c", build_command(texts)}, used_by_build(texts), log_of(used_by_build(texts), "build")};
  if (has_own_folders()) {
    fs::remove_all(folder_of(texts));
    fs::create_directories(folder_of(texts));
  } else {
    job.variables.emplace_back("MAKEFLAGS", make_flags_that_rebuild());
  }
  fs::remove(job.log);
  const RunOutcome outcome = run_job(worker_, job, limit, checkpoint);
  if (!outcome.failure) return std::nullopt;
  const std::string reason = first_error(fs::exists(job.log) ? read_file(job.log) : "");
  return fmt::format("the build {}{}{}; see {}", *outcome.failure, reason.empty() ? "" : ": ", reason,
                     proximate(job.log).string());
}

std::optional<std::string> Builder::build(const Texts& texts) {
  if (settings_.build.empty()) return std::nullopt;
  const Texts used = used_by_build(texts);
  std::unique_lock lock(mutex_);
  auto& known = outcomes_[used];
  // What failed once is not built again, and what was built in place may have been replaced since.
  if (!known.valid() || (!has_own_folders() && !known.get() && built_in_place_ != used)) {
    known = std::async(std::launch::deferred, [this, texts] { return run_build(texts); }).share();
    built_in_place_.reset();
  }
  const auto outcome = known;
  lock.unlock();
  if (outcome.get()) return outcome.get();
  lock.lock();
  built_in_place_ = used;
  return std::nullopt;
}

void Builder::remove_other_folders(const Texts& kept) const {
  std::error_code absent;
  for (const Path& folder : std::set<Path>(fs::directory_iterator(work_ / "builds", absent), {})) {
    if (folder != folder_of(kept)) fs::remove_all(folder);
  }
}

std::string hash_of_sources(const Settings& settings, const Command& default_program, const Path& work) {
  constexpr int most_entries = 100'000;
  std::set<Path> files;
  std::error_code ignored;
  int entries = 0;
  for (fs::recursive_directory_iterator each(".", fs::directory_options::skip_permission_denied), end;
       each != end && ++entries < most_entries; each.increment(ignored)) {
    const std::string name = each->path().filename();
    // Builds write sources of their own into the last two.
    if (name.starts_with('.') || name == work.filename() || name == "CMakeFiles" || name == "site-packages") {
      each.disable_recursion_pending();
    } else if (is_source(each->path())) {
      files.insert(each->path());
    }
  }
  std::istringstream build(settings.build);
  for (std::string word; build >> word;) files.insert(is_source(word) ? word : "");
  for (const std::string& word : default_program) files.insert(is_source(word) ? word : "");
  if (settings.build.empty()) files.insert(default_program.front());
  files.erase(Path(".") / settings.verify);

  Hash hash;
  for (const Path& file : files) {
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), R_OK) == 0)
      hash.add(file.native()).add(MappedFile(file).bytes());
  }
  return hash.hex();
}

}  // namespace lt::sweep
