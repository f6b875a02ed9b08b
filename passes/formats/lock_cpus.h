// The entries of one target, for several models of CPU. An entry with `onlyOn` holds on that model. One
// without, a *general* entry, holds on every model that has no entry of its own for the loop.
#pragma once

#include "passes/formats/lock.h"

#include <functional>
#include <map>

namespace looptune {

/// An entry on which several CPUs agree names them all, so that a later merge can tell them apart again.
constexpr const char *betweenCpus = "; ";

/// The model in a text like "AMD EPYC (family 25, model 1)", as LockEntry::onlyOn has it; 0 if there is none.
unsigned modelIn(const std::string &cpu);
/// The CPUs that the entries were measured on, by model.
std::map<unsigned, std::string> cpusOf(const Lock &entries);

/// Whether they give their loop the same code, whichever CPUs they are for.
bool buildsAlike(const LockEntry &one, const LockEntry &other);
bool buildsAlike(const Lock &one, const Lock &other);

/// An entry that keeps a general one from this model of CPU.
LockEntry exemptionFrom(LockEntry general, unsigned model);
/// The entries by which this model gets the hints of `wanted`, and none of `general`.
Lock confine(Lock wanted, const Lock &general, unsigned model);

/// Lets one CPU tune a lock that has entries for several, as if it had the lock to itself.
class CpuView {
public:
  /// Names the nest that an entry's loop is in. It gives 0 if this build has no such loop.
  using NestOf = std::function<unsigned(const LockEntry &)>;

  /// In each nest whose entries come from several CPUs, leaves in `lock` only what holds on this one.
  static CpuView take(Lock &lock, const std::string &cpu, NestOf nestOf);
  /// Drops an unsafe entry for every CPU, and the others that are unsafe for the same reason. Returns those.
  Lock dropUnsafe(const LockEntry &unsafe);
  /// Gives `lock` the other CPUs' entries again. They get no hint that was not measured with theirs, and lose
  /// none.
  void restore(Lock &lock) const;

private:
  [[nodiscard]] Lock holdingHere(const Lock &nest) const;
  [[nodiscard]] Lock retuned(const Lock &nest, const Lock &tuned) const;

  unsigned model_ = 0;
  NestOf nestOf_;
  /// All the entries of those nests.
  std::map<unsigned, Lock> nests_;
};

} // namespace looptune
