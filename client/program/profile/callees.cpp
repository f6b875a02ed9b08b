#include "client/program/profile/callees.h"

#include "client/program/profile/calls.h"
#include "client/toolchain/symbols.h"

namespace looptune {
namespace {

bool holds(const Binary &binary, std::size_t unit) {
  return std::ranges::any_of(binary.inputs, [&](const auto &input) {
    return std::ranges::count(input.second.members, unit, &Binary::Member::unit) > 0;
  });
}

class Follower {
public:
  Follower(const Builder &builder, const Build &build, RecordingPlan &plan)
      : builder_(builder), build_(build), plan_(plan) {}

  void follow(const RecordingSite &site, std::size_t unit, const SiteCalls &calls, bool crossesFiles) {
    constexpr std::size_t mostTargets = 4;
    for (const std::uint64_t target : calls.targets) {
      const std::string name = nameAt(target, unit);
      const bool isOwn = definitionIn(unit, name) != nullptr;
      const std::string symbol = isOwn ? name : crossesFiles ? lend(name, unit, true) : "";
      if (Words &known = plan_.targets[site.id];
          !symbol.empty() && known.size() < mostTargets && std::ranges::count(known, symbol) == 0) {
        known.push_back(symbol);
        added = true;
      }
    }
    // The other calls may well be met next, and each recording costs a build and a run.
    if (crossesFiles && calls.obstacle && *calls.obstacle < site.callees.size() &&
        !lend(site.callees[*calls.obstacle], unit, false).empty())
      for (const std::string &callee : site.callees)
        lend(callee, unit, false);
  }

  bool added = false;

private:
  const std::vector<Symbol> &symbolsIn(const fs::path &file) {
    const auto [known, isNew] = symbols_.try_emplace(file);
    return isNew ? known->second = symbolsOf(file) : known->second;
  }

  const Symbol *definitionIn(std::size_t unit, const std::string &name) {
    const std::vector<Symbol> &symbols = symbolsIn(builder_.plain()[unit].file);
    const auto found = std::ranges::find_if(
        symbols, [&](const Symbol &each) { return each.name == name && each.isFunction(); });
    return found == symbols.end() ? nullptr : &*found;
  }

  /// The function at a recorded target, in a binary that has the unit; empty if there is none.
  std::string nameAt(std::uint64_t target, std::size_t unit) {
    for (const Binary &binary : builder_.project().binaries) {
      if (!holds(binary, unit))
        continue;
      const std::vector<Symbol> &symbols = symbolsIn(build_.at(binary.link.output()));
      const auto origin = std::ranges::find(symbols, recording::symbols::stop, &Symbol::name);
      for (const Symbol &each : symbols)
        if (origin != symbols.end() && each.isFunction() && each.address == origin->address + target &&
            each.name.find(lentMark) == std::string::npos)
          return each.name;
    }
    return "";
  }

  /// Has the file that defines the function lend it. Returns the symbol by which `borrower` knows it, or
  /// nothing.
  std::string lend(const std::string &name, std::size_t borrower, bool mayBeStatic) {
    for (std::size_t unit = 0; unit < builder_.plain().size() && !name.empty(); ++unit) {
      const auto linksBoth = [&](const Binary &binary) {
        return !holds(binary, borrower) || holds(binary, unit);
      };
      if (unit == borrower || !builder_.project().units[unit].stays.empty() ||
          !std::ranges::all_of(builder_.project().binaries, linksBoth))
        continue;
      const Symbol *definition = definitionIn(unit, name);
      if (!definition || (definition->kind == 't' && !mayBeStatic))
        continue;
      const fs::path file = Builder::lentFile(plan_, unit);
      std::string symbol = definition->kind == 't' ? lentSymbol(name, file) : name;
      added |= plan_.lenders.try_emplace(symbol, file).second;
      return symbol;
    }
    return "";
  }

  const Builder &builder_;
  const Build &build_;
  RecordingPlan &plan_;
  std::map<fs::path, std::vector<Symbol>> symbols_;
};

} // namespace

bool followCalls(const RecordedWorkload &workload, const Builder &builder, const Build &build,
                 RecordingPlan &plan) {
  // A smaller share of the run is not worth another build.
  const double least = 0.02 * workload.profile.marked();
  const std::string bytes = readFile(workload.folder / recording::fileName);
  std::map<std::uint64_t, SiteCalls> calls = parseCalls(bytes);
  Follower follower(builder, build, plan);
  for (const auto &[site, unit] : workload.sites) {
    const auto own = workload.profile.own.find(site.marks.at(0));
    // Unless the loop is hot by itself, only a guard on a callee of its own file could gain from the call.
    const bool crossesFiles = own != workload.profile.own.end() && own->second >= least;
    if (workload.profile.within({site.marks[0]}) >= least)
      follower.follow(site, unit, calls[site.id], crossesFiles);
  }
  return follower.added;
}

} // namespace looptune
