#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tuner/init/spec_draft.hpp"
#include "tuner/program/capture/capture.hpp"

// A capture's spec while it is being worked out, and the steps that do so, in their order. A rule here is the text of
// an expression.
namespace lt::plugin {

class Replayer;

// An integer that the kernel takes, as an argument or as a field of one.
struct IntegerArgument {
  std::string name;  // with the structs that hold it: "view.step"
  std::string size;  // what rules call it
  std::size_t parameter = 0;
  std::size_t offset = 0;
  Scalar scalar = Scalar::int32;

  std::int64_t value_in(std::string_view parameter_bytes) const;
};

struct LaunchRule {
  std::vector<std::string> grid;   // for each axis
  std::vector<std::string> block;  // the program's, with as many axes
  std::array<bool, 3> is_free{};   // the axes on which other blocks are tried
  std::string shared_bytes = "0";
  std::map<std::string, std::string> block_arguments;  // "block_x", say, by the name of an argument that passes it
  std::vector<std::string> findings;                   // how the grid's rule was found
  std::string shared_finding;
};

// How far an output that differs from run to run can be checked.
enum class OutputCheck : std::uint8_t { sorted, like_default, none };

struct CaptureDraft {
  Snapshot snapshot;
  std::string heading;
  draft::SpecDraft spec;  // the kernel's name, its parameters and its variables; each constant's type has its symbol
  std::vector<IntegerArgument> integers;

  CodeKind code = CodeKind::cubin;
  std::vector<draft::Line> kernel;  // without the three keys below
  std::vector<std::string> options;
  CudaCompiler compiler = CudaCompiler::nvrtc;
  bool has_default_code = false;
  std::vector<std::string> code_hashes;

  std::map<std::string, OutputCheck> checks;  // by buffer
  std::set<std::string> random_buffers;

  std::vector<LaunchSite> sites;
  LaunchRule rule;
  std::vector<std::string> valid_if;

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Why a kind of code cannot serve, so that the next kind must.
class UnusableCode : public Error {
 public:
  explicit UnusableCode(const std::string& reason) : Error(Cause::failed, reason) {}
};

constexpr const char* program_cubin_name = "kernel.cubin";

// The launch exactly as it was captured, with the program's own machine code as the default's. Saves the code.
CaptureDraft draft_of_source(const Snapshot& snapshot, const CaptureOptions& options, CompilePool& pool,
                             CaptureFolder& folder);
CaptureDraft draft_of_ptx(const Snapshot& snapshot, const CaptureOptions& options, CompilePool& pool,
                          CaptureFolder& folder);
CaptureDraft draft_of_cubin(const Snapshot& snapshot, CaptureFolder& folder);
// What those three share, once `spec` has its variables.
void complete_draft(CaptureDraft& draft, CaptureFolder& folder);

// Not where a member is private, is a bit-field or shares its bytes with another.
bool is_all_fields(const draft::Variable& variable);

// A file of the plugin's, and what the capture calls it.
struct SavedData {
  std::string name;
  Path captured;
  Scalar scalar = Scalar::uint8;
};

struct DataTables {
  std::string text;
  std::vector<SavedData> files;          // the paths are relative to the snapshot's folder
  std::vector<std::string> diagnostics;  // what the launch may rest on that was not captured
};
DataTables data_tables(const CaptureDraft& draft);
std::vector<draft::Line> texture_lines(const cuda::TextureFacts& texture);
NumberType element_of(const cuda::TextureFacts& texture);

// The "threads" or the "grid".
draft::Line extent_line(const CaptureDraft& draft);
std::string spec_text(const CaptureDraft& draft);

// Saves the data in a form with which the default gives the program's output. Else saves it as it was captured, and
// gives the reason.
std::optional<std::string> find_replayable_data(CaptureDraft& draft, const CaptureOptions& options,
                                                CaptureFolder& folder, Replayer& replayer);
void save_data(const CaptureDraft& draft, CaptureFolder& folder);

// Looks for the options and the compiler that give the program's machine code, and says so where none do.
void match_program_code(CaptureDraft& draft, CaptureFolder& folder, Replayer& replayer);

// Writes the launch in the integer arguments, as far as the launch site or the other launches confirm that.
enum class SizeEvidence : std::uint8_t { none, other_launches, any_size };
SizeEvidence express_in_sizes(CaptureDraft& draft, const std::vector<SeenLaunch>& others, const Device& device);

// Finds how the launch follows the block and the parameters. True where any grid serves.
bool find_launch_rule(CaptureDraft& draft, Replayer& replayer);

// Keeps the sizes that matter, and says at which of their values the rule holds.
void settle_sizes(CaptureDraft& draft, const std::vector<SeenLaunch>& others, SizeEvidence evidence,
                  const Replayer& replayer);

}  // namespace lt::plugin
