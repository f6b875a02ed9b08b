// All that looptune knows of x86-64. A port to another architecture replaces this file.
#pragma once

#include <array>
#include <cstdint>
#include <emmintrin.h>
#include <sys/user.h>
#include <ucontext.h>

namespace looptune::x86 {

/// The bits of MXCSR for denormals as zero, the rounding mode and flush to zero. All are 0 by default.
constexpr unsigned floatModeBits = 0xE040;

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

/// Options of LLVM's back end that only steer code generation.
constexpr std::array backEndOptions{"x86-branches-within-32B-boundaries", "x86-cmov-converter"};

/// The fields of /proc/cpuinfo that identify a CPU.
constexpr const char *cpuNameField = "model name";
constexpr const char *cpuFamilyField = "cpu family";
constexpr const char *cpuModelField = "model";

} // namespace looptune::x86
