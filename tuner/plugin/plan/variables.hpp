#pragma once

// The environment variables that the preloaded library reads.
namespace lt::plugin {

constexpr const char* plan_variable = "LAUNCHTUNE_PLAN";
// Names the file of `SwapCounts`.
constexpr const char* counts_variable = "LAUNCHTUNE_PLAN_COUNTS";
// Where this is set too, some launches run both codes, and their outputs are compared.
constexpr const char* check_variable = "LAUNCHTUNE_PLAN_CHECK";
constexpr const char* ptx_folder_variable = "LAUNCHTUNE_PTX_FOLDER";

}  // namespace lt::plugin
