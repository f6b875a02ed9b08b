#include "client/display/phrases.h"
#include "client/display/status.h"

#include <absl/strings/str_format.h>

#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace looptune {

ProgressBar::~ProgressBar() {
  if (shown_)
    std::cerr << wipe;
}

void ProgressBar::show(const std::string &function, const std::string &phase, double fraction) {
  constexpr int cells = 24;
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
    return;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string text = absl::StrFormat("[%-*s] %3.0f%% %s: %s", cells,
                                           std::string(static_cast<std::size_t>(fraction * cells), '#'),
                                           100 * fraction, function, phase);
  // A line that wraps cannot be wiped.
  std::cerr << wipe + printable(text.substr(0, window.ws_col > 1 ? window.ws_col - 1 : 79));
  shown_ = true;
}

} // namespace looptune
