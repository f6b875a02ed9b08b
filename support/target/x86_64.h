// x86-64 as a Target. Only target.h includes it.
#pragma once

#include <emmintrin.h>
#include <sys/user.h>
#include <ucontext.h>

namespace looptune {
namespace x86_64 {

/// Those of the psABI.
constexpr std::array levels{
    CpuLevel{3, "x86-64-v3", "+avx2",
             "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+f16c,+lzcnt,+movbe", "256"},
    CpuLevel{
        4, "x86-64-v4", "+avx512f",
        "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+f16c,+lzcnt,+movbe,+avx512f,+avx512bw,"
        "+avx512cd,+avx512dq,+avx512vl",
        "512"}};
constexpr std::array instructionSets{"avx",    "sse",   "ssse", "fma", "bmi", "f16c", "lzcnt",
                                     "popcnt", "movbe", "gfni", "xop", "tbm", "egpr", "ndd"};
constexpr std::array backEndOptions{"x86-branches-within-32B-boundaries", "x86-cmov-converter"};
constexpr std::array fusingFeatures{"+fma", "+fma4"};
constexpr std::array preferences{std::pair("+prefer-no-gather", "-mno-gather"),
                                 std::pair("+prefer-no-scatter", "-mno-scatter")};
constexpr std::array<unsigned, 8> quietPredicates{0x1E, 0x1D, 0x11, 0x12, 0x16, 0x15, 0x19, 0x1A};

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

/// As CPUID gives it.
constexpr unsigned signatureOf(unsigned family, unsigned model) {
  const unsigned base = family < 15 ? family : 15;
  return (family - base) << 20 | (model >> 4) << 16 | base << 8 | (model & 15) << 4;
}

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

} // namespace x86_64

constexpr Target hostTarget{
    .architecture = "x86_64",
    .baseline = "x86-64",
    .floatUnit = "sse",
    .levels = x86_64::levels,
    .instructionSets = x86_64::instructionSets,
    .backEndOptions = x86_64::backEndOptions,
    .widestPortableVector = 128,
    .spinHint = 0x90F3,
    .arithmeticOf = x86_64::arithmeticOf,
    .features = {"+sse2", "+avx", "+avx2", "+avx512f", x86_64::fusingFeatures, x86_64::preferences},
    .wideComparisons = {"llvm.x86.avx.cmp.ps.256", "llvm.x86.avx.cmp.pd.256", x86_64::quietPredicates},
    .floatState = {0xE040, 0x6000, 0x1F, 0xF80, "llvm.x86.sse.stmxcsr", "llvm.x86.sse.ldmxcsr"},
    .assembly = {x86_64::levelProbe, "movl $$1, %eax\ncpuid\nmovl %eax, $0",
                 "=&{si},~{ax},~{bx},~{cx},~{dx},~{di},~{flags}", "=x,0", "={st},0"},
    .models = {"model name", "cpu family", "model", 0x0FFF0FF0, x86_64::signatureOf}};

namespace host {

inline unsigned floatState() {
  return _mm_getcsr();
}
inline void setFloatState(unsigned state) {
  _mm_setcsr(state);
}

inline unsigned level() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 4
         : __builtin_cpu_supports("avx2")                                         ? 3
                                                                                  : 0;
}
inline std::uint64_t ticks() {
  _mm_lfence();
  return __builtin_ia32_rdtsc();
}

inline void flushCacheLine(const void *address) {
  _mm_clflush(address);
}
inline void awaitFlushes() {
  _mm_mfence();
}

inline void runNoOps() {
  for (int step = 0; step < 150; ++step)
    asm volatile(".rept 256\nnop\n.endr");
}

template <typename Kernel>
[[gnu::target("avx512f"), gnu::flatten]] void withAvx512(const Kernel &kernel) {
  kernel.template operator()<64>();
}
template <typename Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void withAvx2(const Kernel &kernel) {
  kernel.template operator()<32>();
}
template <typename Kernel>
void withWidestVectors(const Kernel &kernel) {
  if (__builtin_cpu_supports("avx512f"))
    withAvx512(kernel);
  else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    withAvx2(kernel);
  else
    kernel.template operator()<16>();
}

inline long trappedThirdArgument(const void *context) {
  return static_cast<const ucontext_t *>(context)->uc_mcontext.gregs[REG_RDX];
}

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

} // namespace host
} // namespace looptune
