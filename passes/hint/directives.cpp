#include "passes/hint/spelling.h"

namespace looptune {

std::optional<std::string> toDirectives(const Hint &hint) {
  const std::optional<Settings> settings = exactSettings(hint, Dialect::Fortran);
  if (!settings)
    return std::nullopt;
  std::string lines;
  const auto add = [&](bool wanted, const std::string &directive) {
    if (wanted)
      lines.append(lines.empty() ? "" : "\n").append("!dir$ ").append(directive);
  };
  add(settings->ivdep, "ivdep");
  add(settings->vectorize == Settings::Switch::Off, "novector");
  add(settings->vectorize == Settings::Switch::On && settings->width == 0 && !settings->ivdep,
      "vector always");
  add(settings->width > 0, "vector vectorlength(" + std::to_string(settings->width) + ")");
  add(settings->unroll == Settings::Unroll::Off, "nounroll");
  add(settings->unroll == Settings::Unroll::Full, "unroll");
  add(settings->unrollCount > 0, "unroll " + std::to_string(settings->unrollCount));
  add(settings->jam > 0, "unroll_and_jam " + std::to_string(settings->jam));
  return lines;
}

} // namespace looptune
