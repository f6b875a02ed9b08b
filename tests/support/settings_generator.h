#pragma once

#include "passes/hint/settings.h"

#include <rapidcheck.h>

namespace looptune {

/// Any settings that clang accepts on one loop.
inline rc::Gen<Settings> anySettings() {
  return rc::gen::exec([] {
    using Switch = Settings::Switch;
    using Unroll = Settings::Unroll;
    const auto rarely =
        rc::gen::weightedElement<Switch>({{6, Switch::Unset}, {1, Switch::On}, {1, Switch::Off}});
    Settings settings{.vectorize = *rarely, .predicate = *rarely, .distribute = *rarely};
    settings.width =
        settings.vectorize == Switch::Off ? 0 : *rc::gen::element(0U, 0U, 1U, 2U, 4U, 8U, 16U, 32U, 64U);
    settings.interleave = *rc::gen::element(0U, 0U, 1U, 2U, 4U, 8U, 16U);
    settings.unroll = *rc::gen::weightedElement<Unroll>(
        {{12, Unroll::Unset}, {1, Unroll::On}, {3, Unroll::Off}, {1, Unroll::Full}});
    settings.unrollCount =
        settings.unroll == Unroll::Unset ? *rc::gen::element(0U, 0U, 0U, 2U, 3U, 5U, 8U) : 0;
    return settings;
  });
}

} // namespace looptune
