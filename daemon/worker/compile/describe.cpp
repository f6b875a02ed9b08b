// Finds the functions and loops that a request selects, and the other functions that compile those loops.
#include "daemon/worker/compile/fact_codec.h"
#include "daemon/worker/compile/instrumented.h"
#include "daemon/worker/compile/reason_codec.h"
#include "daemon/worker/compile/submission.h"
#include "passes/extract/fingerprint.h"
#include "passes/extract/kernel.h"
#include "passes/extract/signature.h"
#include "passes/ir/identity.h"
#include "passes/ir/rust.h"
#include "passes/source/source_names.h"
#include "passes/source/user_calls.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "support/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <filesystem>
#include <set>

using namespace llvm;

namespace looptune {
namespace {

std::string displayName(const Function &function) {
  std::string name = sourceName(function.getName().str());
  // flang appends an underscore to the name of an external procedure.
  if (isFortran(*function.getParent()) && name.ends_with('_') && !function.getName().starts_with("_Q"))
    name.pop_back();
  return asText(name);
}

bool isNamed(const Function &function, StringRef typed) {
  const std::string wanted =
      isFortran(*function.getParent()) && !typed.starts_with('_') ? typed.lower() : typed.str();
  const std::string name = displayName(function);
  const auto matches = [&](StringRef each) { return each == wanted || each.ends_with("::" + wanted); };
  return function.getName() == wanted || matches(name) ||
         (name.ends_with('>') && matches(StringRef(name).split('<').first));
}

bool isMain(const Function &function) {
  return function.getName() == "main" ||
         (function.getSubprogram() && function.getSubprogram()->isMainSubprogram() &&
          isRust(*function.getParent()));
}

/// An ifunc resolver only chooses among the clones of a function, and runs none of their loops.
bool isResolver(const Function &function) {
  return any_of(function.users(), IsaPred<GlobalIFunc>);
}

/// Whether the user wrote the function, with a name, in the file that was compiled.
bool isOwn(const Function &function) {
  if (function.isDeclaration() || function.hasAvailableExternallyLinkage() || isResolver(function))
    return false;
  const DISubprogram *source = function.getSubprogram();
  if (!source || source->getLine() == 0)
    return !source ? function.getParent()->debug_compile_units().empty()
                   : source->getName().empty() && !source->isArtificial();
  if (isRust(*function.getParent()))
    return !isOfRustLibrary(*source) && !isRustClosure(function);
  const auto *owner = dyn_cast_or_null<DICompositeType>(source->getScope());
  const auto normal = [](const DIScope &scope) {
    return std::filesystem::path(pathOf(scope)).lexically_normal();
  };
  return !source->isArtificial() && !(owner && owner->getName().empty()) &&
         normal(*source) == normal(*source->getUnit());
}

std::string digestOfVariableNames(const Function &entry) {
  std::string names;
  for (const GlobalValue *global : reachableFrom(entry))
    if (const auto *function = dyn_cast<Function>(global))
      for (const Instruction &instruction : instructions(*function))
        for (const DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
          names.append(record.getVariable()->getName()).append(" ");
  return digest(names);
}

v1::Place placeOf(const std::string &file, unsigned line, unsigned column) {
  v1::Place place;
  place.set_file(asText(file));
  place.set_line(line);
  place.set_column(column);
  return place;
}

class Describer {
public:
  explicit Describer(const Submission &submission) : submission_(submission) {}

  wire::Description run() {
    index();
    const v1::Kernel &kernel = submission_.kernel();
    const std::vector<const Function *> entries = kernel.functions().empty() ? unnamed() : named();
    std::size_t loops = 0;
    for (const Function *entry : entries)
      loops += select(*entry, submission_.loopsOf(*entry), entries).size();
    if (loops > mostLoops)
      throw Failure(v1::Error::BAD_REQUEST,
                    absl::StrCat("there are ", loops, " loops to tune, and the limit is ", mostLoops));
    bare_ = CloneModule(submission_.module());
    StripDebugInfo(*bare_);
    callFacts_ = findCallFacts(entries, submission_.pipeline());
    wire::Description description;
    for (const Function *entry : entries)
      if (wire::Function function = describeOne(*entry, entries); !function.selected().empty())
        *description.add_functions() = std::move(function);
      else if (kernel.line() == 0 && kernel.loops().empty())
        throw Failure(v1::Error::BAD_REQUEST,
                      submission_.isLifted()
                          ? "LLVM removes its loops or drops their metadata; try a loop over indices"
                          : displayName(*entry) + " has no loop; " + listing());
    for (const std::string &name : kernel.loops())
      if (none_of(description.functions(), [&](const wire::Function &each) {
            return any_of(each.selected(),
                          [&](unsigned id) { return each.loops(static_cast<int>(id)).name() == name; });
          }))
        throw Failure(v1::Error::BAD_REQUEST,
                      absl::StrCat("there is no loop named '", name, "'; ", listing()));
    if (description.functions().empty())
      throw Failure(v1::Error::BAD_REQUEST,
                    entries.empty() ? absl::StrCat("the file has no function with a loop", unusedRemark)
                                    : absl::StrCat("no loop covers line ", kernel.line(), "; ", listing()));
    description.mutable_notes()->Add(submission_.notes().begin(), submission_.notes().end());
    return description;
  }

private:
  static constexpr const char *unusedRemark =
      " (a static, inline or template function is compiled only if something uses it)";

  static unsigned lineOf(const Function &function) {
    return function.getSubprogram() ? function.getSubprogram()->getLine() : 0;
  }

  /// Lists the user's functions, the functions that hold each loop, and each function's callers.
  void index() {
    for (const Function &function : submission_.module())
      if (isOwn(function))
        own_.push_back(&function);
    sort(own_, [](const Function *left, const Function *right) {
      return std::pair(lineOf(*left), left->getName()) < std::pair(lineOf(*right), right->getName());
    });
    // A header may define functions for other files to call, as a single-file library does.
    std::vector<const Function *> roots = own_;
    for (const Function &function : submission_.module())
      if (!function.isDeclaration() && !function.isDiscardableIfUnused() && !isOwn(function) &&
          !isResolver(function))
        roots.push_back(&function);
    for (const Function *function : roots) {
      for (const LoopSite *site : heldBy(*function))
        holders_[site->key].push_back(function);
      for (const Function *callee : ownCallees(*function))
        callers_[callee].push_back(function);
    }
  }

  /// The loops of a function and of all that it reaches, stopping at functions for which `stop` holds. By
  /// default, that adds the loops of its lambdas and of the header functions that it calls.
  [[nodiscard]] std::vector<const LoopSite *>
  heldBy(const Function &function, const std::function<bool(const Function &)> &stop = isOwn) const {
    std::vector<const LoopSite *> sites;
    for (const GlobalValue *global : reachableFrom(function, stop))
      if (const auto *each = dyn_cast<Function>(global))
        append_range(sites, make_pointer_range(submission_.catalog().sitesIn(*each)));
    return sites;
  }

  static std::vector<const Function *> ownCallees(const Function &function) {
    SetVector<const Function *> callees;
    std::ignore = reachableFrom(function, [&](const Function &each) {
      const bool own = isOwn(each);
      if (own && &each != &function)
        callees.insert(&each);
      return own;
    });
    return {callees.begin(), callees.end()};
  }

  [[nodiscard]] std::vector<const Function *> withLoops() const {
    std::vector<const Function *> found;
    copy_if(own_, std::back_inserter(found), [&](const Function *each) { return !heldBy(*each).empty(); });
    return found;
  }

  /// `main` mostly sets things up, and takes long to run and to compile, so it is tuned only if it is asked
  /// for.
  [[nodiscard]] std::vector<const Function *> unnamed() const {
    std::vector<const Function *> found = withLoops();
    if (submission_.kernel().line() != 0 || !submission_.kernel().loops().empty())
      return found;
    if (std::erase_if(found, [](const Function *each) { return isMain(*each); }) > 0 && found.empty())
      throw Failure(v1::Error::BAD_REQUEST,
                    "only main has a loop; tune it as a program with --run, or name it with --function main");
    return found;
  }

  [[nodiscard]] std::string listing() const {
    std::vector<std::string> names;
    for (const Function *function : withLoops())
      if (const LoopSite &first = *heldBy(*function).front(); first.line > 0)
        names.push_back(absl::StrCat(displayName(*function), " (line ", first.line, ")"));
      else
        names.push_back(absl::StrCat(displayName(*function), " (from ", asText(first.name), ")"));
    return names.empty() ? "no function of the file has one" : "loops are in " + absl::StrJoin(names, ", ");
  }

  [[nodiscard]] std::vector<const Function *> named() const {
    std::vector<const Function *> found;
    for (const std::string &name : submission_.kernel().functions()) {
      std::vector<const Function *> matching;
      for (const Function &function : submission_.module())
        if (!function.isDeclaration() && !function.hasFnAttribute(standsForAttribute) &&
            isNamed(function, name))
          matching.push_back(&function);
      // The library may have a function of the same name, and an overload may have no loop.
      for (const auto &preferred : std::initializer_list<std::function<bool(const Function *)>>{
               [](const Function *each) { return isOwn(*each); },
               [&](const Function *each) { return !submission_.loopsOf(*each).empty(); }})
        if (any_of(matching, preferred))
          erase_if(matching, std::not_fn(preferred));
      if (matching.empty())
        throw Failure(v1::Error::BAD_REQUEST,
                      absl::StrCat("there is no function named '", name, "'", unusedRemark, "; ", listing()));
      copy_if(matching, std::back_inserter(found),
              [&](const Function *each) { return !is_contained(found, each); });
    }
    return found;
  }

  /// Returns the ids of the loops to tune in `entry`. A loop that belongs to another entry is tuned there.
  [[nodiscard]] std::vector<unsigned> select(const Function &entry, const std::vector<ReachedLoop> &loops,
                                             const std::vector<const Function *> &entries) const {
    std::set<LoopKey> meant;
    for (const LoopSite *site : heldBy(entry, [&](const Function &each) {
           return submission_.kernel().functions().empty() ? isOwn(each) : is_contained(entries, &each);
         }))
      meant.insert(site->key);

    const unsigned line = submission_.kernel().line();
    std::vector<unsigned> ids;
    for (unsigned id = 0; id < loops.size(); ++id) {
      const LoopSite &site = *loops[id].site;
      const bool covers = site.line <= line && line <= site.lastLine && entry.getSubprogram() &&
                          site.file == pathOf(*entry.getSubprogram());
      if (!meant.contains(site.key) || (line != 0 && !covers) ||
          (submission_.isLifted() && site.key < firstMark) ||
          (!submission_.kernel().loops().empty() && !is_contained(submission_.kernel().loops(), site.name)))
        continue;
      // Outer loops come first. An inner loop that covers the line replaces them, unless they start on it.
      if (line != 0)
        erase_if(ids, [&](unsigned outer) { return loops[outer].site->line != line; });
      ids.push_back(id);
    }
    return ids;
  }

  const std::string &fingerprintOf(const Function &function) {
    std::string &known = fingerprints_[&function];
    if (known.empty())
      known = fingerprint(*bare_->getFunction(function.getName()));
    return known;
  }

  void addCopies(const Function &entry, const std::vector<ReachedLoop> &loops, wire::Function &out) {
    const std::vector<const GlobalValue *> inside = reachableFrom(entry);
    MapVector<const Function *, wire::Copy> copies;
    for (const unsigned id : out.selected())
      for (const Function *holder : holders_[loops[id].site->key]) {
        const bool reached = is_contained(inside, holder);
        // A callee that others can call is compiled on its own as well.
        if (holder != &entry && (!reached || !holder->hasLocalLinkage() || holder->hasAddressTaken()))
          copies[holder].set_caller(reached || is_contained(reachableFrom(*holder), loops[id].function));
        for (const Function *caller : callers_[holder])
          if (!is_contained(inside, caller) && !copies.contains(caller))
            copies[caller].set_caller(true);
      }
    const std::size_t direct = copies.size();
    for (std::size_t next = 0; next < copies.size(); ++next) {
      const Function *callee = (copies.begin() + next)->first;
      for (const Function *caller : callers_[callee])
        if (!is_contained(inside, caller) &&
            (!copies.contains(caller) || copies.find(caller) >= copies.begin() + direct)) {
          copies[caller].set_caller(true);
          copies[caller].add_via(asText(callee->getName()));
        }
    }
    for (const auto &[function, known] : copies) {
      wire::Copy &copy = *out.add_copies() = known;
      copy.set_name(displayName(*function));
      copy.set_linkage_name(asText(function->getName()));
      copy.set_fingerprint(fingerprintOf(*function));
      const auto [ids, isNew] = loopIds_.try_emplace(function);
      if (isNew)
        ids->second = idsByKey(submission_.loopsOf(*function));
      for (const unsigned ours : out.selected())
        if (const auto theirs = ids->second.find(loops[ours].site->key); theirs != ids->second.end())
          (*copy.mutable_loop_ids())[ours] = theirs->second;
    }
  }

  wire::Function describeOne(const Function &entry, const std::vector<const Function *> &entries) {
    const std::vector<ReachedLoop> loops = submission_.loopsOf(entry);
    wire::Function out;
    for (const unsigned id : select(entry, loops, entries))
      out.add_selected(id);
    if (out.selected().empty())
      return out;

    out.set_name(displayName(entry));
    out.set_linkage_name(asText(entry.getName()));
    if (const DISubprogram *source = entry.getSubprogram(); source && source->getLine() > 0)
      *out.mutable_place() = placeOf(pathOf(*source), source->getLine(), 0);
    out.set_fingerprint(fingerprintOf(entry));
    out.set_variable_names(digestOfVariableNames(entry));
    out.set_layout(digestOfLayout(entry));
    out.set_incidental(submission_.kernel().functions().empty() && none_of(out.selected(), [&](unsigned id) {
                         return loops[id].site->file == out.place().file();
                       }));
    for (v1::Place &place : conditionsOf(entry))
      *out.add_conditions() = std::move(place);
    Shapes shapes;
    const Signature signature(entry, shapes);
    for (const std::string &path : signature.paths())
      out.add_arguments(asText(path));
    *out.mutable_call_facts() = encodeFacts(callFacts_[&entry], signature);
    const DenseSet<const GlobalValue *> inside(from_range, reachableFrom(entry));
    for (const auto &[id, reached] : enumerate(loops)) {
      const LoopSite &site = *reached.site;
      v1::Loop &loop = *out.add_loops();
      loop.set_id(id);
      loop.set_name(asText(site.name));
      loop.set_mark(site.key < firstMark ? 0 : site.key);
      *loop.mutable_place() = placeOf(site.file, site.line, site.column);
      loop.set_function(displayName(*reached.function));
      *loop.mutable_written() = encode(site.written);
      if (const std::vector<UserCall> calls =
              userCallsOf(*reached.function, [&](const Function &each) { return inside.contains(&each); });
          !calls.empty()) {
        *loop.mutable_called_at() = placeOf(calls[0].source, calls[0].line, calls[0].column);
        loop.set_library_function(asText(calls[0].callee));
      }
      if (site.parent)
        loop.set_parent(
            find_if(loops, [&](const ReachedLoop &each) { return each.site->key == site.parent; }) -
            loops.begin());
    }
    if (!submission_.isLifted())
      addCopies(entry, loops, out);
    return out;
  }

  const Submission &submission_;
  /// A copy of the module without debug information, which would make fingerprinting slow.
  std::unique_ptr<Module> bare_;
  std::vector<const Function *> own_;
  std::map<const Function *, CallFacts> callFacts_;
  std::map<LoopKey, std::vector<const Function *>> holders_;
  std::map<const Function *, std::vector<const Function *>> callers_;
  std::map<const Function *, std::string> fingerprints_;
  std::map<const Function *, std::map<LoopKey, unsigned>> loopIds_;
};

} // namespace

wire::Description describe(const Submission &submission) {
  return Describer(submission).run();
}

} // namespace looptune
