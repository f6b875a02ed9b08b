#include "support/timing_gate.h"

#include "support/home.h"

#include <absl/cleanup/cleanup.h>

#include <iostream>
#include <sys/file.h>
#include <thread>

namespace looptune {

using namespace std::chrono_literals;

Descriptor TimingGate::enter(const Work &beforeWaiting, const std::function<bool()> &cancelled) {
  Descriptor pass;
  // The next process in line holds a second lock, so that one that leaves cannot come straight back in.
  Descriptor nextInLine;
  try {
    const Home home = Home::locate();
    home.create();
    pass = openFile(home.timingGate, O_RDWR | O_CREAT);
    nextInLine = openFile(home.timingGate.native() + ".next", O_RDWR | O_CREAT);
  } catch (const std::runtime_error &) {
    // A client of a remote daemon needs no home, and without one it has no daemon here to wait for.
    return {};
  }
  bool told = false;
  for (const Descriptor *lock : {&nextInLine, &pass})
    while (flock(lock->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      if (!std::exchange(told, true))
        beforeWaiting();
      if (cancelled())
        throw Cancelled();
      std::this_thread::sleep_for(20ms);
    }
  return pass;
}

Descriptor TimingGate::enter() {
  return enter([] { std::cerr << "looptune: waiting for another looptune to finish timing\n"; },
               [] { return false; });
}

double TimingGate::busySeconds() const {
  return busyBefore_ + (reading_ + compiling_ > 0 ? busy_.seconds() : 0);
}

double TimingGate::time(const Work &race) {
  std::unique_lock lock(mutex_);
  timing_ = true;
  // Work that has outlasted one wait would outlast the next, and use up the job's budget.
  outlasted_ = !changed_.wait_for(lock, outlasted_ ? 0ms : 500ms, [&] { return reading_ + compiling_ == 0; });
  const double before = busySeconds();
  const Stopwatch stopwatch;
  lock.unlock();
  const absl::Cleanup end = [&] {
    const std::scoped_lock again(mutex_);
    timing_ = false;
    changed_.notify_all();
  };
  race();
  const std::scoped_lock again(mutex_);
  return (busySeconds() - before) / stopwatch.seconds();
}

void TimingGate::aside(unsigned &count, const std::function<bool()> &mayStart,
                       const std::function<bool()> &cancelled, const Work &work) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, 50ms, mayStart))
    if (cancelled())
      throw Cancelled();
  if (reading_ + compiling_ == 0)
    busy_ = {};
  ++count;
  lock.unlock();
  const absl::Cleanup end = [&] {
    const std::scoped_lock again(mutex_);
    if (reading_ + compiling_ == 1)
      busyBefore_ = busySeconds();
    --count;
    changed_.notify_all();
  };
  work();
}

void TimingGate::read(const std::function<bool()> &cancelled, const Work &work) {
  constexpr unsigned mostAtOnce = 4;
  aside(reading_, [&] { return reading_ < mostAtOnce; }, cancelled, work);
}

void TimingGate::compile(const std::function<bool()> &cancelled, const Work &work) {
  constexpr unsigned mostAtOnce = 2;
  aside(compiling_, [&] { return !timing_ && compiling_ < mostAtOnce; }, cancelled, work);
}

} // namespace looptune
