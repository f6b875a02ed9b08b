// All that looptune needs to know of an architecture. x86_64.h fills it in, and a port adds a file like that.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace looptune {

/// A set of instructions beyond the baseline, for which a nest can get a copy.
struct CpuLevel {
  unsigned number;
  const char *cpu;
  /// A build that has this feature gains nothing from the level.
  const char *mark;
  const char *features;
  /// The preferred width of vectors, in bits.
  const char *vectorBits;
};

/// What an instruction does to floating-point numbers.
enum class Arithmetic : std::uint8_t { Other, Sum, Product, Fused };

/// Features are spelled as LLVM spells them, with a `+`.
struct Target {
  /// As in a triple.
  const char *architecture;
  /// The CPU that every other can stand in for.
  const char *baseline;
  /// What `-mfpmath` is by default.
  const char *floatUnit;
  /// From the lowest on.
  std::span<const CpuLevel> levels;
  /// The prefixes of those features whose instructions a compiler emits unasked.
  std::span<const char *const> instructionSets;
  /// Options of LLVM's back end that only steer code generation.
  std::span<const char *const> backEndOptions;
  /// Wider vectors are passed in other registers at other levels.
  unsigned widestPortableVector;
  /// The instruction with which a thread spins, as it is read from memory.
  std::uint16_t spinHint;
  /// By the mnemonic, in code for a CPU that fuses.
  Arithmetic (*arithmeticOf)(std::string_view mnemonic);

  struct Features {
    const char *vectors;
    /// Without it, every comparison of vectors by size signals on a NaN.
    const char *quietComparisons;
    /// Without it, a vector is shifted by a product with 2^n, which is converted from floating point.
    const char *vectorShifts;
    /// With it, arithmetic on vectors can leave lanes out, and raises no flag in those.
    const char *masks;
    /// Any of them fuses products with sums.
    std::span<const char *const> fusing;
    /// Those that change how loops are vectorised, each with the compiler's flag that sets it.
    std::span<const std::pair<const char *, const char *>> preferences;
  } features;

  /// LLVM's intrinsics that compare two registers of the first level, and give a register of all-ones lanes.
  struct WideComparisons {
    const char *floats;
    const char *doubles;
    /// The quiet ones for >, >=, < and <=: first those that fail on a NaN, then those that hold.
    std::span<const unsigned> predicates;
  } wideComparisons;

  /// The register that holds the floating-point modes and flags.
  struct FloatState {
    /// Denormals as zero, the rounding mode and flush to zero. All are 0 by default.
    unsigned modeBits;
    unsigned roundingBits;
    /// Invalid, denormal, divide-by-zero, overflow and underflow, and the bits that mask their traps.
    unsigned flagBits;
    unsigned maskBits;
    /// LLVM's intrinsics that write it to memory, and set it from there.
    const char *save;
    const char *restore;
  } floatState;

  /// Inline assembly, as LLVM's IR spells it. It needs no library, so it works before constructors have run
  /// and in any kind of link.
  struct Assembly {
    /// Gives the highest level that the CPU and the kernel support, or 1.
    const char *levelProbe;
    /// Gives a number whose `signatureBits` are signatureOf() the CPU.
    const char *signatureProbe;
    const char *probeConstraints;
    /// The constraints that pass a float or a double, and a long double, through a register.
    const char *floatRegister;
    const char *longDoubleRegister;
  } assembly;

  /// How one model of CPU is told from another.
  struct Models {
    /// Fields of /proc/cpuinfo.
    const char *nameField;
    const char *familyField;
    const char *modelField;
    unsigned signatureBits;
    unsigned (*signatureOf)(unsigned family, unsigned model);
  } models;
};

/// A lock names a CPU by one number, made of the family and the model that /proc/cpuinfo gives.
constexpr unsigned modelsPerFamily = 1000;
constexpr unsigned modelNumber(unsigned family, unsigned model) {
  return (family * modelsPerFamily) + model;
}

/// What looptune's own code asks of the CPU that it runs on. An architecture's file also defines
/// `host::SystemCall`, the registers of a thread that ptrace has stopped in a system call.
namespace host {

inline unsigned floatState();
inline void setFloatState(unsigned state);
/// The number of the highest level that the CPU has; 0 if it has none.
inline unsigned level();
/// A clock that ticks about as fast as the CPU. It is read only once all earlier instructions are done.
inline std::uint64_t ticks();
inline void flushCacheLine(const void *address);
inline void awaitFlushes();
/// About two microseconds of code whose speed depends on the width of the core alone.
inline void runNoOps();
/// Calls `kernel.operator()<bytes>()`, compiled for the widest vectors that the CPU has.
template <typename Kernel>
void withWidestVectors(const Kernel &kernel);
/// Of the system call that was trapped, from the context that a handler of SIGSYS gets.
inline long trappedThirdArgument(const void *context);

} // namespace host
} // namespace looptune

// It defines `constexpr Target hostTarget`.
#include "support/target/x86_64.h"
