#include "passes/formats/lock.h"

#include "tests/fuzz/target.h"

void looptune::fuzz(std::string_view bytes) {
  Lock lock;
  try {
    lock = parseLock(bytes, "lock");
  } catch (const LockError &) {
    return;
  }
  expect(parseLock(formatLock(lock), "lock").size() == lock.size());
}
