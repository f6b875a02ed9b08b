// All that looptune knows of x86-64. A port to another architecture replaces this file.
#pragma once

#include <array>
#include <cstdint>
#include <emmintrin.h>
#include <string_view>
#include <sys/user.h>
#include <ucontext.h>

namespace looptune::x86 {

/// The bits of MXCSR for denormals as zero, the rounding mode and flush to zero. All are 0 by default.
constexpr unsigned floatModeBits = 0xE040;

/// MXCSR's flags for invalid, denormal, divide-by-zero, overflow and underflow, and the masks of their traps.
constexpr unsigned exceptionFlagBits = 0x1F;
constexpr unsigned exceptionMaskBits = 0xF80;

/// The floating-point modes together with the exception flags.
inline unsigned floatState() {
  return _mm_getcsr();
}
inline void setFloatState(unsigned state) {
  _mm_setcsr(state);
}

inline void flushCacheLine(const void *address) {
  _mm_clflush(address);
}
inline void awaitFlushes() {
  _mm_mfence();
}

/// About two microseconds of code whose speed depends on the width of the core alone.
inline void runNoOps() {
  for (int step = 0; step < 150; ++step)
    asm volatile(".rept 256\nnop\n.endr");
}

/// In a handler of SIGSYS: the third argument of the system call that was trapped.
inline long trappedThirdArgument(const ucontext_t &context) {
  return context.uc_mcontext.gregs[REG_RDX];
}

/// The registers of a thread that ptrace stopped in a system call.
struct SystemCall : user_regs_struct {
  using Register = unsigned long long;

  Register &number() { return orig_rax; }
  Register &result() { return rax; }
  Register &argument(std::size_t index) { return *std::array{&rdi, &rsi, &rdx, &r10, &r8, &r9}[index]; }
  [[nodiscard]] Register stackPointer() const { return rsp; }

  /// Makes the thread execute its two-byte `syscall` instruction again, with the present arguments.
  void reissue() {
    rax = orig_rax;
    orig_rax = -1;
    rip -= 2;
  }
};

/// The prefixes of those CPU features whose instructions a compiler emits unasked.
constexpr std::array instructionSets{"avx",    "sse",   "ssse", "fma", "bmi", "f16c", "lzcnt",
                                     "popcnt", "movbe", "gfni", "xop", "tbm", "egpr", "ndd"};

/// Target features that change how loops are vectorised, each with the flag that sets it.
struct FeatureFlag {
  const char *feature;
  const char *flag;
};
constexpr FeatureFlag noGather{"+prefer-no-gather", " -mno-gather"};
constexpr FeatureFlag noScatter{"+prefer-no-scatter", " -mno-scatter"};

/// A level of the psABI for which a nest can get a copy.
struct Level {
  unsigned number;
  const char *cpu;
  /// A build that has this feature gains nothing from the level.
  const char *mark;
  const char *features;
  /// The preferred width of vectors, in bits.
  const char *vectorBits;
};
constexpr std::array levels{
    Level{3, "x86-64-v3", "+avx2",
          "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+f16c,+lzcnt,+movbe", "256"},
    Level{4, "x86-64-v4", "+avx512f",
          "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+f16c,+lzcnt,+movbe,+avx512f,+avx512bw,"
          "+avx512cd,+avx512dq,+avx512vl",
          "512"}};
/// The instruction with which a thread spins, as it is read from memory.
constexpr std::uint16_t spinHint = 0x90F3;

constexpr const char *architecture = "x86_64";
constexpr const char *baseline = "x86-64";
constexpr const char *vectorFeature = "+sse2";
/// Without it, every comparison of vectors by size signals on a NaN.
constexpr const char *quietComparisonFeature = "+avx";
/// Without it, a vector is shifted by a product with 2^n, which is converted from floating point.
constexpr const char *vectorShiftFeature = "+avx2";
/// With it, arithmetic on vectors can leave lanes out, and raises no flag in those.
constexpr const char *maskFeature = "+avx512f";
constexpr std::array fusingFeatures{"+fma", "+fma4"};
/// Wider vectors are passed in other registers at other levels.
constexpr unsigned widestPortableVector = 128;

/// Inline assembly, as LLVM's IR spells it, that gives the level which the CPU and the kernel support: 1, 3
/// or 4. It needs no library, so it works before constructors have run and in any kind of link.
constexpr const char *levelProbe =
    "movl $$1, $0\n"
    // Leaf 1: SSE3 to SSE4.2, FMA, CMPXCHG16B, MOVBE, POPCNT, XSAVE, OSXSAVE, AVX and F16C.
    "movl $$1, %eax\ncpuid\nnotl %ecx\ntestl $$0x3CD83201, %ecx\njnz 1f\n"
    // Leaf 7 must exist. The extended leaf has LAHF and LZCNT.
    "xorl %eax, %eax\ncpuid\ncmpl $$7, %eax\njb 1f\n"
    "movl $$0x80000001, %eax\ncpuid\nnotl %ecx\ntestl $$0x21, %ecx\njnz 1f\n"
    // The kernel saves the YMM registers, and leaf 7 has BMI1, AVX2 and BMI2.
    "xorl %ecx, %ecx\nxgetbv\nnotl %eax\nmovl %eax, %edi\ntestl $$6, %edi\njnz 1f\n"
    "movl $$7, %eax\nxorl %ecx, %ecx\ncpuid\nnotl %ebx\ntestl $$0x128, %ebx\njnz 1f\n"
    "movl $$3, $0\n"
    // The kernel saves the ZMM and mask registers, and leaf 7 has AVX-512 F, DQ, CD, BW and VL.
    "testl $$0xE6, %edi\njnz 1f\ntestl $$0xD0030000, %ebx\njnz 1f\n"
    "movl $$4, $0\n1:";
constexpr const char *probeConstraints = "=&{si},~{ax},~{bx},~{cx},~{dx},~{di},~{flags}";

/// Names a CPU by the family and the model that /proc/cpuinfo gives.
constexpr unsigned modelsPerFamily = 1000;
constexpr unsigned modelNumber(unsigned family, unsigned model) {
  return (family * modelsPerFamily) + model;
}
/// Gives CPUID's signature, in which these bits hold the family and the model.
constexpr const char *signatureProbe = "movl $$1, %eax\ncpuid\nmovl %eax, $0";
constexpr unsigned signatureBits = 0x0FFF0FF0;
constexpr unsigned signatureOf(unsigned number) {
  const unsigned family = number / modelsPerFamily;
  const unsigned model = number % modelsPerFamily;
  const unsigned base = family < 15 ? family : 15;
  return (family - base) << 20 | (model >> 4) << 16 | base << 8 | (model & 15) << 4;
}

/// What an instruction does to floating-point numbers, by its mnemonic in code for a CPU that fuses.
enum class Arithmetic : std::uint8_t { Other, Sum, Product, Fused };
constexpr Arithmetic arithmeticOf(std::string_view mnemonic) {
  if (mnemonic.starts_with("vfm") || mnemonic.starts_with("vfnm"))
    return Arithmetic::Fused;
  if (mnemonic.starts_with("vmul"))
    return Arithmetic::Product;
  return mnemonic.starts_with("vadd") || mnemonic.starts_with("vsub") || mnemonic.starts_with("vhadd") ||
                 mnemonic.starts_with("vhsub")
             ? Arithmetic::Sum
             : Arithmetic::Other;
}

/// Options of LLVM's back end that only steer code generation.
constexpr std::array backEndOptions{"x86-branches-within-32B-boundaries", "x86-cmov-converter"};

/// The fields of /proc/cpuinfo that identify a CPU.
constexpr const char *cpuNameField = "model name";
constexpr const char *cpuFamilyField = "cpu family";
constexpr const char *cpuModelField = "model";

} // namespace looptune::x86
