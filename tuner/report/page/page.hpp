#pragma once

#include <string>

#include "tuner/report/page/report_data.hpp"

namespace lt {

// One HTML page that loads nothing else. The words and tables are markup; page.js draws the rest from `trial_data`.
std::string to_html(const ReportData& report);

// A study's trials as JSON that may stand inside a <script>.
std::string trial_data(const SearchData& search);

}  // namespace lt
