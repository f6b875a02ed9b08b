// Why a loop may not have a hint. Each cause has a code, by which programs and tests know it, its English,
// and any remedy.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <variant>

namespace looptune {

struct Cause {
  const char *code;
  /// `$0` stands for the refusal's subject.
  const char *reason;
  /// What the loop's author could change. Empty if the hint just does not suit the loop.
  const char *remedy = "";
};

struct Refusal {
  Refusal(const Cause &cause, std::string subject = "") : cause(&cause), subject(std::move(subject)) {}
  /// For a dependence between a store and another access.
  Refusal(const Cause &cause, llvm::Instruction &store, llvm::Instruction &other);

  [[nodiscard]] std::string text() const;

  const Cause *cause;
  std::string subject;
  /// Of a dependence: the array that is stored to, and the other.
  std::pair<llvm::Value *, llvm::Value *> arrays;
};

/// Empty if nothing stands in the way.
using Obstacle = std::optional<Refusal>;

inline Obstacle refuseIf(bool holds, const Cause &cause) {
  return holds ? Obstacle(cause) : std::nullopt;
}
inline std::string textOf(const Obstacle &obstacle) {
  return obstacle ? obstacle->text() : "";
}

/// A value, or why there is none.
template <typename Type>
class OrRefusal {
public:
  template <std::convertible_to<Type> From>
  OrRefusal(From value) : outcome_(std::in_place_index<0>, std::move(value)) {}
  OrRefusal(Refusal refusal) : outcome_(std::move(refusal)) {}
  OrRefusal(const Cause &cause) : outcome_(Refusal(cause)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  Type &operator*() { return std::get<0>(outcome_); }
  Type *operator->() { return &**this; }
  [[nodiscard]] const Refusal &refusal() const { return std::get<1>(outcome_); }
  [[nodiscard]] Obstacle obstacle() const { return *this ? Obstacle() : refusal(); }

private:
  std::variant<Type, Refusal> outcome_;
};

namespace cause {

// Any hint could change a result.
inline constexpr Cause wrapFault{"wrap-fault",
                                 "LLVM miscompiles vector loops whose indices of different widths may wrap",
                                 "give its indices one 64-bit type, such as `ptrdiff_t`"};
inline constexpr Cause forwardingFault{
    "forwarding-fault", "LLVM could hand a stored value to the next iteration past a store of another type",
    "declare its arrays `restrict`, or touch each through one type"};
inline constexpr Cause jamFault{
    "jam-fault", "its iterations may touch one place, and LLVM's unroll-and-jam could change their order",
    "let each outer iteration store to elements of its own"};
inline constexpr Cause lostStore{
    "lost-store", "a failed assertion could find `restrict` memory without the stores before it",
    "move the assertion before the loop, or compile with -DNDEBUG"};
inline constexpr Cause calleesTags{"callees-tags",
                                   "LLVM would take the arguments of different calls in it to lie apart",
                                   "write the body of the function that it calls into the loop"};
inline constexpr Cause retypedMemory{"retyped-memory",
                                     "a store could overwrite an array of another type before that is read",
                                     "declare the array that it stores to `restrict`"};
inline constexpr Cause folding{
    "folding", "it could change which floating-point constants the compiler folds, and so their rounding",
    "pass the constant operands at run time, or compute what depends on them before the loop"};
inline constexpr Cause newFlag{"new-flag",
                               "vectors could raise a floating-point flag or trap that the loop does not",
                               "compute on floating point in every iteration, and not under a condition"};
inline constexpr Cause hiddenErrno{
    "hidden-errno", "LLVM may call `log` or `fmod` in it ahead of their condition, which sets errno",
    "compile with -fno-math-errno"};
inline constexpr Cause earlyUnrolling{
    "early-unrolling",
    "whether it is unrolled could change what the compiler folds or vectorises around it, and so a result",
    "if a last digit may change, try `unroll` pragmas on it by hand"};
inline constexpr Cause openChoice{
    "open-choice",
    "it could change which products are fused with their sums, or the sign of a zero from fmin or fmax",
    "compile with -ffp-contract=off, and write a minimum or maximum as a comparison"};
inline constexpr Cause relaxedFlags{
    "relaxed-flags", "under these flags it could change floating-point results",
    "tune with --allow reassoc, or compile without -ffast-math, -Ofast and -ffp-contract=fast"};
inline constexpr Cause reorders{"reorders", "it would reorder floating point", "tune with --allow reassoc"};
inline constexpr Cause foldingAtLink{
    "folding-at-link", "under LTO it could change what the compiler folds in other files, and so a result",
    "compile its file with -fno-lto"};
inline constexpr Cause ownPragmaReorders{
    "own-pragma-reorders", "its own pragma reorders floating point, and a copy would do that in another way",
    "remove the pragma, and tune with --allow reassoc"};
inline constexpr Cause carriedProduct{
    "carried-product", "it adds a product of the iteration before, which the flags let LLVM fuse or not",
    "compile with -ffp-contract=off, or tune with --allow reassoc"};

// The nest cannot be copied.
inline constexpr Cause irreducible{"irreducible", "it jumps into the middle of a loop",
                                   "enter each loop only at its top"};
inline constexpr Cause sanitised{"sanitised", "a sanitiser or strict floating point would see the difference",
                                 "tune a build without -fsanitize, -ffp-model=strict and FENV_ACCESS"};
inline constexpr Cause computedGoto{"computed-goto", "it has a computed goto", "write a `switch`"};
inline constexpr Cause halfFloats{"half-floats", "it computes on 16-bit floats",
                                  "compute in `float`, and convert before and after the loop"};
inline constexpr Cause discardedResults{"discarded-results", "it computes numbers that it overwrites unread",
                                        "remove the computation whose result is overwritten"};
inline constexpr Cause endless{"endless", "it never ends", "move its work into a loop that ends"};
inline constexpr Cause volatileAccess{
    "volatile-access", "it has a volatile or atomic access, or grows the stack",
    "work on plain local variables, and touch the volatile or atomic one after the loop"};
inline constexpr Cause call{"call", "it calls $0",
                            "move the call out of the loop, or define the function in the same file"};
inline constexpr Cause indirectCall{"indirect-call", "it has an indirect call or inline assembly",
                                    "call the function by its name, and move any assembly out of the loop"};
inline constexpr Cause tooLargeToCopy{"too-large-to-copy", "it is too large to copy",
                                      "split it into smaller loops"};
inline constexpr Cause escapingArray{"escaping-array", "one of its local arrays outlives it",
                                     "declare the array before the loop"};
inline constexpr Cause noSiblings{
    "no-siblings", "too few loops follow it, or guard_siblings has not put them in its copy", "tune again"};
inline constexpr Cause overLimit{"over-limit", "$0", "use smaller counts"};

// A guard cannot be tested.
inline constexpr Cause notEnclosed{"not-enclosed", "the loop around it has no guard here", "tune again"};
inline constexpr Cause unknownCount{"unknown-count", "its trip count is not known before it runs",
                                    "compute its bound before the loop, and count up to that"};
inline constexpr Cause unknownStores{"unknown-stores",
                                     "it stores to addresses that are not known before it runs",
                                     "declare the array that it stores to `restrict`"};
inline constexpr Cause tooManyArrays{"too-many-arrays", "it has too many arrays to test",
                                     "declare its arrays `restrict`"};
inline constexpr Cause otherErrnoCall{"other-errno-call", "another of its calls may use errno",
                                      "compile with -fno-math-errno"};
inline constexpr Cause arrayHoldsErrno{"array-holds-errno", "one of its arrays might hold errno",
                                       "compile with -fno-math-errno"};
inline constexpr Cause calleeChanges{"callee-changes",
                                     "the pointer that it calls through may change as it runs",
                                     "copy the pointer to a local variable before the loop"};
inline constexpr Cause calleeElsewhere{
    "callee-elsewhere", "$0 is not defined in its file, or another library could replace it",
    "define the function in the same file, and make it `static` or compile with -fno-semantic-interposition"};
inline constexpr Cause calleeNotInlined{
    "callee-not-inlined", "the function that it calls cannot be inlined",
    "remove `noinline`, recursion and variable arguments from that function"};
inline constexpr Cause calleeFlags{"callee-flags", "the function that it calls is compiled with other flags",
                                   "give both functions the same `target` attribute"};
inline constexpr Cause calleeVectors{"callee-vectors", "the function that it calls has vectors of its own",
                                     "write that function without vector types"};
inline constexpr Cause calleeRounding{
    "callee-rounding",
    "under these flags, inlining the function that it calls could change floating-point results",
    "compile without -ffast-math and -ffp-contract=fast, or call the function by its name"};
inline constexpr Cause calleeNeverReturns{"callee-never-returns", "the function that it calls never returns"};
inline constexpr Cause noSuchLevel{"no-such-level", "there is no such level of its CPU"};
inline constexpr Cause noCpu{"no-cpu", "its function names no CPU", "compile with -march"};
inline constexpr Cause levelForbidden{"level-forbidden", "the flags forbid that level's instructions",
                                      "remove the -mno- flag"};
inline constexpr Cause levelPresent{"level-present", "the build has that level already"};
inline constexpr Cause levelRounding{"level-rounding",
                                     "under these flags its results would depend on the CPU",
                                     "compile with -march for that level, or without -ffast-math"};
inline constexpr Cause wideVectors{"wide-vectors", "it takes or gives wide vectors of its own",
                                   "compile with -march for that level"};

// The nest has no model.
inline constexpr Cause tooLarge{"too-large", "it has more than 500 instructions",
                                "split it into smaller loops"};
inline constexpr Cause assertion{"assertion",
                                 "it has an assertion, which in another order could find other memory",
                                 "move the assertion before the loop, or compile with -DNDEBUG"};
inline constexpr Cause jumps{"jumps", "it has a switch or a goto",
                             "write `if` and `else`, or choose the case before the loop"};
inline constexpr Cause innerExit{"inner-exit", "an inner loop leaves more than itself",
                                 "set a flag, and test it after the nest"};
inline constexpr Cause endsEarly{"ends-early", "it can end early", "find where it ends in a loop of its own"};
inline constexpr Cause serial{"serial", "each iteration needs a value of the one before",
                              "move what is carried into a loop of its own"};
inline constexpr Cause fusibleSum{"fusible-sum",
                                  "it carries a sum of products that the flags let LLVM fuse or not",
                                  "compile with -ffp-contract=off"};
inline constexpr Cause localArray{"local-array", "it has a local array", "use scalars in place of the array"};
inline constexpr Cause annotation{"annotation", "it asks for an object's size or annotation",
                                  "compile without _FORTIFY_SOURCE, or remove the annotation"};
inline constexpr Cause callTouchesMemory{
    "call-touches-memory", "it has a call that touches memory or errno",
    "move the call out of the loop; for libm, compile with -fno-math-errno"};
inline constexpr Cause errnoOrder{"errno-order",
                                  "its calls could leave errno with another value in another order",
                                  "compile with -fno-math-errno"};
inline constexpr Cause loadedPointer{"loaded-pointer", "it stores, and goes through a pointer that it loads",
                                     "keep the rows in one array, and index that"};
inline constexpr Cause storesToTable{"stores-to-table",
                                     "it may store to the table that it takes its rows from",
                                     "keep the rows in one array, and index that"};
inline constexpr Cause tooManyConflicts{"too-many-conflicts", "too many pairs of its accesses may meet",
                                        "declare its arrays `restrict`, or split it into smaller loops"};

// Iterations cannot run side by side.
inline constexpr Cause dependence{"dependence", "one iteration may touch what another stores",
                                  "store to an array that the loop does not read"};
inline constexpr Cause noVectorForm{"no-vector-form", "it has a `$0` that has no vector form",
                                    "move that operation into a loop of its own"};
inline constexpr Cause nothingToGain{"nothing-to-gain", "LLVM can do as much by itself"};
inline constexpr Cause diverges{"diverges", "its iterations branch differently",
                                "compute both sides, and choose between their values"};
inline constexpr Cause innerTestsDiffer{"inner-tests-differ",
                                        "the tests of the loops inside it differ between its iterations",
                                        "give the inner loops the same bounds in every iteration"};
inline constexpr Cause stepInsideLanes{"step-inside-lanes",
                                       "only a loop around a vectorised one can be jammed"};
inline constexpr Cause turnsInsideJam{
    "turns-inside-jam", "only some of the lanes inside it get a turn at a call or at ordered work"};
inline constexpr Cause packAlone{"pack-alone", "only lanes that take turns under a condition can be packed"};
inline constexpr Cause handsOnThroughStep{"hands-on-through-step",
                                          "its iterations hand values on through a loop that is changed too"};
inline constexpr Cause searchInsideStep{"search-inside-step",
                                        "only a jam or lanes can be inside a loop that is changed too"};

// The order of loops cannot change.
inline constexpr Cause noInnerLoop{"no-inner-loop", "it has no loop inside it"};
inline constexpr Cause setsErrno{"sets-errno", "it has a call that sets errno",
                                 "compile with -fno-math-errno"};
inline constexpr Cause innerEndsEarly{"inner-ends-early", "a loop inside it can end early",
                                      "run the inner loop to its bound"};
inline constexpr Cause resultUsedAfter{"result-used-after", "a value that it computes is used after it",
                                       "compute that value again after the nest"};
inline constexpr Cause unknownInnerCount{"unknown-inner-count",
                                         "the trip counts in it are not all known before it runs",
                                         "compute the bounds before the nest"};
inline constexpr Cause accumulator{
    "accumulator", "a loop in it has an accumulator that cannot be kept in its output element",
    "accumulate in the output element itself"};
inline constexpr Cause conditionalInner{"conditional-inner", "a loop inside it runs only in some iterations",
                                        "move the condition into the inner loop"};
inline constexpr Cause innerStoresNothing{"inner-stores-nothing", "the loop inside it stores nothing"};
inline constexpr Cause innerResultNeeded{"inner-result-needed",
                                         "a value that a loop inside it computes is needed again"};
inline constexpr Cause orderDependence{"order-dependence",
                                       "another order could change what is read or stored last",
                                       "store to an array that the nest does not read"};
inline constexpr Cause fitsOneTile{"fits-one-tile", "the loop inside it fits one tile"};
inline constexpr Cause tooManyReorderings{"too-many-reorderings",
                                          "it has too many loops to interchange or tile"};

// A triangle cannot be split.
inline constexpr Cause splitAlone{"split-alone",
                                  "a split needs outer_vectorize or outer_jam on the same loop"};
inline constexpr Cause noTriangle{"no-triangle",
                                  "it starts with no inner loop whose count grows or shrinks steadily"};
inline constexpr Cause earlyErrno{"early-errno", "it may set errno before its inner loop has ended",
                                  "compile with -fno-math-errno"};
inline constexpr Cause innerIsSerial{"inner-is-serial",
                                     "its inner loop needs a value of the iteration before"};
inline constexpr Cause paddedValue{"padded-value", "its inner loop carries a flag or a long double",
                                   "carry an `int` or a `double`"};

// A loop with an early exit cannot skip ahead.
inline constexpr Cause notInnermost{"not-innermost", "it is not an innermost loop"};
inline constexpr Cause branchesInside{"branches-inside",
                                      "it has a switch, or leaves under a condition while it also stores",
                                      "search in one loop, and store in another"};
inline constexpr Cause storesAsItSearches{"stores-as-it-searches",
                                          "whether it leaves may depend on what it stores",
                                          "search in one loop, and store in another"};
inline constexpr Cause fusibleProduct{"fusible-product",
                                      "it has a product that may or may not be fused with a sum",
                                      "compile with -ffp-contract=off"};
inline constexpr Cause irregularLoad{"irregular-load", "it reads other than one element after another",
                                     "keep what it searches in an array of its own"};
inline constexpr Cause mayTrap{"may-trap", "it has an operation that might trap after the exit",
                               "do that operation after the search"};
inline constexpr Cause readsNoArray{"reads-no-array", "it reads no array"};

// Polly is not asked, or has no answer.
inline constexpr Cause noPolly{"no-polly", "this LLVM has no Polly"};
inline constexpr Cause pollyOptions{"polly-options", "the build has options of its own for Polly",
                                    "remove the -mllvm -polly options"};
inline constexpr Cause pollyAlone{"polly-alone", "Polly's schedule goes with no other nest hint"};
inline constexpr Cause tooLargeForPolly{
    "too-large-for-polly", "it has more than 300 instructions or 12 loops, which is too much for Polly",
    "split it into smaller nests"};
inline constexpr Cause arraysChange{"arrays-change", "its arrays change while it runs",
                                    "copy the pointers to local variables before the nest"};
inline constexpr Cause longSubscripts{"long-subscripts", "its subscripts are too long for Polly"};
inline constexpr Cause wrappingSubscripts{"wrapping-subscripts",
                                          "its subscripts wrap or divide, which may take Polly very long",
                                          "use signed indices, without division or remainder"};
inline constexpr Cause branchesOnIndices{"branches-on-indices",
                                         "it branches on its indices, which may take Polly very long"};
inline constexpr Cause wideBound{"wide-bound", "it has a 64-bit bound, which could overflow in Polly's code",
                                 "use an `int` for the bound"};
inline constexpr Cause noOtherSchedule{"no-other-schedule", "Polly has no other schedule for it"};

inline constexpr Cause loopIsGone{"no-loop", "the loop is gone before a guard could be made"};
inline constexpr Cause invalidCode{"invalid-code", "looptune made invalid code of it, which is a bug",
                                   "report it, with the source and the flags"};

} // namespace cause
} // namespace looptune
