#pragma once

#include <optional>
#include <string>

#include "tuner/model/device/occupancy.hpp"
#include "tuner/model/result/trial.hpp"
#include "tuner/model/spec/candidate.hpp"
#include "tuner/model/spec/problem.hpp"

namespace lt {

// The spec's rules, at one config. Of the code's resources, only its clusters count.
Launch launch_of(const Problem& problem, const Config& config, const Resources& resources = {});

BlockResources block_resources_of(const Launch& launch, const Resources& resources);
Usage usage_of(const Device& device, const Launch& launch, const Resources& resources);

// Why a launch cannot work on a device, if it cannot. The first two need no compile.
std::optional<std::string> block_error(const Device& device, const Dim3& block);
std::optional<std::string> launch_error(const Device& device, const Launch& launch);
std::optional<std::string> resource_error(const Device& device, const Launch& launch, const Resources& resources);

}  // namespace lt
