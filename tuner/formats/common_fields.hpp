#pragma once

#include "tuner/formats/document.hpp"
#include "tuner/model/result/result.hpp"

// What results, journals and JSON output write in the same way.
namespace lt {

// To a nanosecond, or a thousandth of a percent: finer digits are noise.
double rounded(double number);
std::optional<double> rounded(std::optional<double> number);

// Adds block, the knobs that are set, and parameters.
Document& add_config(Document& table, const Config& config);
Config read_config(const Document& table, bool has_block = true);

Dim3 read_dim3(const Document& part);

Document to_document(const Usage& usage);
Usage read_usage(const Document& table);

Document to_document(const Metrics& metrics);
Metrics read_metrics(const Document& table);

// { from = 8, to = 64, step = 8 }. The ends move inwards to multiples of the step.
SizeRange read_size_range(const Document& entry);
Document to_document(const SizeRanges& ranges);

Document to_document(const Versions& versions);
Versions read_versions(const Document& table);

// With all its limits.
Document to_document(const Device& device);
Device read_device(const Document& table);

}  // namespace lt
