// What the user asks of sbatch, by options and by the SBATCH_* variables that it reads as options.
#pragma once

#include "support/strings.h"

namespace looptune::slurm {

/// Throws CommandError for an option or a variable that would hide, move or hold up looptune's jobs.
void checkSettings(const Words &options);

/// This process's SBATCH_* variables, as sorted NAME=VALUE words. Those for what looptune sets are left out.
Words sbatchVariables();
/// Makes these the only SBATCH_* variables of this process.
void setSbatchVariables(const Words &variables);

/// Whether an option or variable may choose among a partition's CPUs, as --constraint does.
bool mayChooseNodes(const std::string &setting);

} // namespace looptune::slurm
