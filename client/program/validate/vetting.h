#pragma once

#include "client/program/validate/variant_builds.h"

namespace looptune {

/// Builds the choice, and drops the options that crash the compiler, are withheld or change outputs.
Choice vetted(Choice choice, VariantBuilds &variants, Candidates &candidates, v1::ProgramReport &report);

} // namespace looptune
