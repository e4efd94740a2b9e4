#pragma once

#include <string>

#include "tuner/plugin/plan/plan.hpp"
#include "tuner/report/page/html.hpp"
#include "tuner/report/page/report_data.hpp"

namespace lt {

// One HTML page that loads nothing else. The words and tables are markup; page.js draws the rest from `trial_data`.
std::string to_html(const ReportData& report);

// Likewise, of what a plan gained and what it assumes.
std::string to_html(const plugin::Plan& plan, const std::string& name);
// With the style that those two share.
std::string whole_page(const std::string& title, const Html& body);

// A study's trials as JSON that may stand inside a <script>.
std::string trial_data(const SearchData& search);

}  // namespace lt
