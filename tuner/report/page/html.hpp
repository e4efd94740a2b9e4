#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "drivers/system/text.hpp"

namespace lt {

// Markup. Any text that becomes one is escaped, so names, logs and paths cannot turn into tags.
class Html {
 public:
  Html() = default;
  Html(const char* text) : Html(std::string(text)) {}
  Html(std::string text) : markup_(std::move(text)) {
    for (const auto& [letter, entity] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
      markup_ = replace_all(std::move(markup_), letter, entity);
  }

  // Only for the project's own text.
  static Html verbatim(std::string_view markup) {
    Html html;
    html.markup_ = markup;
    return html;
  }

  const std::string& markup() const { return markup_; }
  bool empty() const { return markup_.empty(); }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

 private:
  std::string markup_;
};

// `opening` is the project's own text: a name, then any attributes.
inline Html tag(std::string_view opening, const Html& content = {}) {
  const std::string name(opening.substr(0, opening.find(' ')));
  return Html::verbatim("<" + std::string(opening) + ">") + content + Html::verbatim("</" + name + ">");
}

}  // namespace lt
