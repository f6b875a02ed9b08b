// What a worker needs when it is built with ASan, which knows nothing of the sandbox or of recordings.
#include <cstddef>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/personality.h>
#include <unistd.h>

namespace {

void *stackBase = nullptr;
std::size_t stackBytes = 0;

[[gnu::constructor]] void prepare(int /*argc*/, char **argv) {
  // ASan's heap takes terabytes just where recorded programs have their data, unless mappings start low.
  const int persona = personality(0xFFFFFFFF);
  if ((persona & ADDR_COMPAT_LAYOUT) == 0 && personality(persona | ADDR_COMPAT_LAYOUT) != -1)
    execv(argv[0], argv);

  pthread_attr_t attributes;
  reinterpret_cast<decltype(&pthread_getattr_np)>(dlsym(RTLD_NEXT, "pthread_getattr_np"))(pthread_self(),
                                                                                          &attributes);
  pthread_attr_getstack(&attributes, &stackBase, &stackBytes);
  pthread_attr_destroy(&attributes);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are ASan's and libc's.

/// The options are set here because a worker is started with an empty environment.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}

/// ASan calls this on each jump out of a signal handler, and libc's version opens a file, which the sandbox
/// forbids. A worker has only one thread, so the bounds of its stack are read once, at start-up.
extern "C" int pthread_getattr_np(pthread_t /*thread*/, pthread_attr_t *attributes) noexcept {
  pthread_attr_init(attributes);
  return pthread_attr_setstack(attributes, stackBase, stackBytes);
}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
