#pragma once

#include "support/strings.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <functional>

namespace looptune {

enum class Stage : std::uint8_t { Store, Model, Inputs, Search, Passes, Measure, Verify, Program };

/// What `--trace` takes: the stages in their order, and a name for them all.
constexpr std::array<const char *, 9> stageNames{"store",   "model",  "inputs",  "search", "passes",
                                                 "measure", "verify", "program", "all"};

/// Where each stage tells what it decided and why. It drops the lines of stages that nobody asked for.
struct DecisionLog {
  Words stages;
  std::function<void(const std::string &line)> print;

  [[nodiscard]] bool wants(Stage stage) const {
    const char *name = stageNames.at(static_cast<std::size_t>(stage));
    return std::ranges::any_of(stages,
                               [&](const std::string &each) { return each == name || each == "all"; });
  }

  template <typename... Parts>
  void operator()(Stage stage, const Parts &...parts) const {
    if (wants(stage))
      print(absl::StrCat(stageNames.at(static_cast<std::size_t>(stage)), ": ", parts...));
  }
};

} // namespace looptune
