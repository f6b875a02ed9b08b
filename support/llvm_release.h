// The names that looptune shares with one release of LLVM, and that no compiler checks. A move to another
// release checks this file against its source. The key of each hint kind is in passes/hint/kinds.cpp.
#pragma once

#include <array>

// These are macros, so that messages can have them inside string literals.
#define LOOPTUNE_LLVM_MAJOR "22"
#define LOOPTUNE_LLVM_SERIES LOOPTUNE_LLVM_MAJOR ".1"

namespace looptune::release {

constexpr const char *clang = "clang-" LOOPTUNE_LLVM_MAJOR;
constexpr const char *flang = "flang-" LOOPTUNE_LLVM_MAJOR;
/// What precedes the version in the output of `--version`, for both of them.
constexpr const char *versionLead = "lang version ";

/// The driver's exit statuses after a fatal error of LLVM's own, and after the crash of a tool that it ran.
constexpr std::array crashStatuses{70, 254};

/// In the name of the function that clang makes of an OpenMP region, this follows the name of the one around
/// it.
constexpr const char *parallelRegion = ".omp_outlined";

/// Unroll-and-jam is in the pipeline only with this option.
constexpr const char *jamOption = "enable-unroll-and-jam";

/// Below this many iterations the vectoriser masks a loop's last vector, and leaves no remainder.
constexpr const char *shortLoopOption = "vectorizer-min-trip-count";

/// The names of the trees of alias tags: clang's, then the start of each procedure's in flang, and what flang
/// adds for a procedure that it has inlined itself.
constexpr std::array typeTagRoots{"Simple C/C++ TBAA", "Simple C++ TBAA"};
constexpr const char *procedureTagRoot = "Flang function root ";
constexpr const char *inlinedTagRoot = " - Scope ";
constexpr const char *descriptorTag = "descriptor member";

/// The -mllvm options that a worker accepts. Others can write files or end the process.
constexpr std::array harmlessOptions{jamOption,
                                     "enable-epilogue-vectorization",
                                     "enable-interleaved-mem-accesses",
                                     "enable-loop-distribute",
                                     "enable-masked-interleaved-mem-accesses",
                                     "force-vector-interleave",
                                     "inline-threshold",
                                     "prefer-predicate-over-epilogue",
                                     "runtime-memory-check-threshold",
                                     "slp-threshold",
                                     "unroll-count",
                                     "unroll-max-count",
                                     "unroll-runtime",
                                     "unroll-threshold",
                                     "vectorizer-maximize-bandwidth",
                                     "vectorizer-min-trip-count"};

/// Bounds on what LLVM does, on which exactness rests. tests/lit/llvm-limits.cpp holds LLVM to each.
namespace limit {
/// Unasked, LLVM unrolls a loop fully up to 300 instructions, or to the size of the CPU's loop buffer, which
/// is 512 at most.
constexpr unsigned unrolledUnasked = 600;
/// Up to this trip count it may go further, if it finds that much would fold.
constexpr unsigned simulatedTrips = 10;
/// No hint gets a longer loop fully unrolled: this is 300 vectors of 64 lanes.
constexpr unsigned unrolledTrips = 19200;
/// No unhinted loop that stores more is fully unrolled.
constexpr unsigned unrolledBytes = 65536;
/// A loop around another is unrolled before that one has grown, up to this count.
constexpr unsigned unrolledRows = 64;
/// The highest inlining threshold admits about 600 instructions, unless a call is the only one.
constexpr unsigned inlinedInstructions = 1000;
} // namespace limit

/// Passes, as instrumentation callbacks and printed pipelines name them.
namespace pass {
constexpr const char *vectorizer = "LoopVectorizePass";
constexpr const char *jam = "LoopUnrollAndJamPass";
constexpr const char *slpVectorizer = "SLPVectorizer";
constexpr const char *vectorizesUnasked = "no-vectorize-forced-only";
constexpr const char *interleavesUnasked = "no-interleave-forced-only";
constexpr const char *interchange = "LoopInterchangePass";
} // namespace pass

/// Loop metadata that is no hint of its own.
namespace key {
constexpr const char *prefix = "llvm.loop.";
constexpr const char *followupInfix = ".followup_";
constexpr const char *afterVectorizing = "llvm.loop.vectorize.followup_all";
constexpr const char *afterJamming = "llvm.loop.unroll_and_jam.followup_outer";
constexpr const char *jamEnable = "llvm.loop.unroll_and_jam.enable";
constexpr const char *jamDisable = "llvm.loop.unroll_and_jam.disable";
constexpr const char *scalable = "llvm.loop.vectorize.scalable.enable";
constexpr const char *vectorized = "llvm.loop.isvectorized";
constexpr const char *noTransformsUnasked = "llvm.loop.disable_nonforced";
constexpr const char *noUnrolling = "llvm.loop.unroll.disable";
constexpr const char *noRuntimeUnrolling = "llvm.loop.unroll.runtime.disable";
constexpr const char *progress = "llvm.loop.mustprogress";
constexpr std::array facts{progress, "llvm.loop.align", "llvm.loop.peeled.count",
                           "llvm.loop.estimated_trip_count"};
} // namespace key

/// Optimisation remarks: the passes that make them, then their names and the names of their arguments.
namespace remark {
constexpr const char *loopPassPrefix = "loop-";
constexpr const char *vectorizer = "loop-vectorize";
constexpr const char *unroller = "loop-unroll";
constexpr const char *jammer = "loop-unroll-and-jam";
constexpr const char *distributor = "loop-distribute";
constexpr const char *idiom = "loop-idiom";
constexpr const char *deleter = "loop-delete";
constexpr const char *fullyUnrolled = "FullyUnrolled";
constexpr const char *jamFailed = "FailedRequestedUnrollAndJamming";
/// The vectoriser's reasons for declining that a forced width overrides.
constexpr std::array overridable{"VectorizationNotBeneficial", "CantReorderFPOps", "MissedExplicitlyDisabled",
                                 "MissedTransformsDisabled", "AllDisabled"};
/// The vectoriser's remarks that give no reason for leaving a loop scalar.
constexpr std::array summaries{"MissedDetails",
                               "InterleavingNotBeneficial",
                               "InterleavingAvoided",
                               "InterleavingNotBeneficialAndDisabled",
                               "InterleavingBeneficialButDisabled",
                               "HistogramPreventsScalarInterleaving",
                               "InterleavingUnsafe",
                               "ScalableVFUnfeasible",
                               "ScalableVectorizationDisabled",
                               "VectorMixedPrecision",
                               "VectorizationFactor",
                               "VectorizationCodeSize",
                               "InvalidCost"};
/// Only the text between these two is shown as the reason.
constexpr const char *reasonLead = "loop not vectorized: ";
constexpr const char *adviceLead = ". Use #pragma";
constexpr const char *width = "VectorizationFactor";
constexpr const char *interleave = "InterleaveCount";
constexpr const char *unrollCount = "UnrollCount";
constexpr const char *libraryCall = "NewFunction";
} // namespace remark

} // namespace looptune::release
