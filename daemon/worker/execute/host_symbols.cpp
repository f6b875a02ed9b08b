#include "daemon/worker/execute/host_symbols.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/execute/limits.h"
#include "daemon/worker/execute/rust_runtime.h"
#include "daemon/worker/execute/tracer.h"
#include "daemon/worker/sandbox/faults.h"
#include "proto/failure.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/mman.h>

namespace looptune {
namespace {

constexpr std::size_t trapBytes = std::size_t{1} << 20;
constexpr std::size_t mostTraps = std::size_t{1} << 16;
/// Each missing symbol gets an address range just below the arena, where nothing is mapped.
constexpr std::uintptr_t firstTrap = arena::start - (trapBytes * mostTraps);

/// An address hint that is far from anywhere a recorded program can have had its data.
constexpr std::uintptr_t unusedAddress = std::uintptr_t{1} << 44;

char *reserve(std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void *memory = mmap(reinterpret_cast<void *>(unusedAddress), bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    throw Failure(v1::Error::INTERNAL, "cannot reserve memory for the program's symbols");
  return static_cast<char *>(memory);
}

/// The bench never exits normally, so exit handlers need not be registered.
int ignoreExitHandler() {
  return 0;
}

void *replacement(std::string_view name) {
  if (name == "exit" || name == "_exit" || name == "_Exit" || name == "quick_exit")
    return reinterpret_cast<void *>(exitFromClientCode);
  if (name == "atexit" || name == "__cxa_atexit" || name == "__cxa_thread_atexit")
    return reinterpret_cast<void *>(ignoreExitHandler);
  for (const auto find :
       {deterministicReplacement, heap::replacement, Tracer::hook, findLimits, rustAllocator})
    if (void *address = find(name))
      return address;
  return nullptr;
}

std::vector<void *> openLibraries() {
  // Parallel regions run on the one thread that the bench has.
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("OMP_THREAD_LIMIT", "1", 1);
  setenv("KMP_AFFINITY", "disabled", 1);
  std::vector<void *> libraries;
  for (const char *name :
       {"libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libmvec.so.1", "libatomic.so.1", "libomp.so.5"})
    if (void *library = dlopen(name, RTLD_LAZY))
      libraries.push_back(library);
  return libraries;
}

void *inLibraries(const std::string &name) {
  for (void *library : HostSymbols::loadLibraries())
    if (void *address = dlsym(library, name.c_str()))
      return address;
  return nullptr;
}

} // namespace

const std::vector<void *> &HostSymbols::loadLibraries() {
  static const std::vector<void *> libraries = openLibraries();
  return libraries;
}

bool HostSymbols::isLibraryData(const Signature::Global &global) const {
  // A user's array may well be called `y1` or `index`, as functions of the library are.
  const std::string &name = global.symbol;
  return !global.defined && (name.starts_with('_') || name.starts_with("std") || name == "environ") &&
         inLibraries(name);
}

std::uint64_t HostSymbols::sizeOf(const Signature::Global &global) {
  constexpr std::uint64_t unknownLength = std::uint64_t{1} << 22;
  return global.size > 0 || global.defined ? global.size : unknownLength;
}

void *HostSymbols::resolve(const std::string &name, bool weak) {
  if (void *address = replacement(name))
    return address;
  const std::vector<Signature::Global> &globals = program_.signature->globals;
  const auto global = std::ranges::find(globals, name, &Signature::Global::symbol);
  if (global != globals.end() && !isLibraryData(*global)) {
    madeUp_.insert(name);
    return reserve(sizeOf(*global));
  }
  if (void *address = inLibraries(name); address || weak)
    return address;
  missing_.push_back(name);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void *>(firstTrap + ((missing_.size() - 1) % mostTraps * trapBytes));
}

std::string_view HostSymbols::missingAt(const char *address) const {
  const std::size_t index = (reinterpret_cast<std::uintptr_t>(address) - firstTrap) / trapBytes;
  return index < missing_.size() ? std::string_view(missing_[index]) : std::string_view();
}

} // namespace looptune
