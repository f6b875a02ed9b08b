// What the HTML reports share.
#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace looptune {

constexpr const char *pageHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>looptune report</title><style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-top: 1px solid #ccd; padding-top: 1rem; margin-top: 2rem; overflow-wrap: anywhere }
h4 { margin: .8rem 0 .3rem }
table { border-collapse: collapse } td, th { padding: .25rem .7rem; text-align: left; vertical-align: top }
.summary td { border-top: 1px solid #dde } .heat td, .heat th { text-align: center }
pre { background: #f4f5f8; padding: .7rem; margin: 0; overflow: auto; max-height: 26rem; font-size: 13px }
mark { background: #cfe8ff } .faint { color: #5a6573 } .faster { color: #0a6b38; font-weight: 600 }
.side { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 1.5rem }
.side > div { min-width: 0 } svg { max-width: 100%; font-size: 12px } line.axis { stroke: #889; stroke-dasharray: 3 3 }
.bar { display: inline-block; height: .7em; background: #1f66b3 } .share { text-align: right; white-space: nowrap }
.data { stroke: #1f66b3; fill: #1f66b3; stroke-width: 2 }
</style></head><body><h1>looptune report</h1>
)";

/// Escapes text for HTML. All text must pass through here before it goes into the page.
inline std::string escape(absl::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

inline std::string element(const char *tag, absl::string_view text, const char *style = nullptr) {
  return absl::StrCat("<", tag, style ? absl::StrCat(" class=\"", style, "\"") : "", ">", escape(text), "</",
                      tag, ">");
}

} // namespace looptune
