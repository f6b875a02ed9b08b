#pragma once

#include "looptune/v1/kernel.pb.h"

#include <algorithm>

namespace looptune {

inline v1::Reason makeReason(const std::string &code, const std::string &text,
                             const std::string &remedy = "") {
  v1::Reason reason;
  reason.set_code(code);
  reason.set_text(text);
  reason.set_remedy(remedy);
  return reason;
}

/// `owner` is a message with reasons.
template <typename Owner>
void putFirst(v1::Reason reason, Owner &owner) {
  *owner.add_reasons() = std::move(reason);
  std::ranges::rotate(*owner.mutable_reasons(), owner.mutable_reasons()->end() - 1);
}

/// The codes of the reasons that speak of the tuning, and not of the loop's code.
namespace reason_code {
constexpr const char *budget = "budget";
constexpr const char *noisy = "noisy";
constexpr const char *tradeOff = "trade-off";
constexpr const char *dropped = "dropped";
} // namespace reason_code

} // namespace looptune
