// Fills the store of the daemon in LOOPTUNE_HOME, and sends it mixed requests at LOOPTUNE_SERVER. Client N
// has its certificate in LOOPTUNE_TLS/N. Fails on any error but a stated refusal.
#include "looptune/client.h"
#include "support/deadline.h"
#include "support/files.h"
#include "support/home.h"
#include "tests/support/kernels.h"

#include <absl/strings/str_format.h>

#include <iostream>
#include <map>
#include <mutex>
#include <random>
#include <thread>

namespace looptune {
namespace {

using namespace std::chrono_literals;

class Load {
public:
  explicit Load(int winners) {
    *winning_.mutable_kernel() =
        kernelOf("void f(short *a) { for (int i = 0; i < 512; i++) a[i] ^= 3; }", {"-O2", "-fno-vectorize"});
    v1::FunctionReport report;
    while (!report.settled())
      report = local_.tune(winning_).value().functions(0);
    // Each is a real winner, under another fingerprint.
    const v1::StoredAnswer real = local_.lookUp(report.key()).value();
    v1::StoredAnswers batch;
    for (int number = 1; number <= winners; ++number) {
      (*batch.add_answers() = real).set_fingerprint(std::to_string(number));
      if (number % 2000 == 0 || number == winners)
        local_.merge(std::exchange(batch, {})).value();
    }
    std::ignore =
        local_.list({}, [&](const v1::StoredAnswer &each) { return keys_.push_back(each.key()), true; });
  }

  void timeLookUps() {
    v1::TuneRequest endless = winning_;
    endless.set_exhaustive(true);
    endless.set_retune(true);
    const Client client = connect(0);
    const std::jthread busy([&](const std::stop_token &stop) {
      while (!stop.stop_requested())
        std::ignore = local_.tune(endless, {.stop = stop});
    });
    while (local_.status().value().jobs() == 0)
      std::this_thread::sleep_for(1ms);
    std::mt19937 random(std::random_device{}());
    std::vector<double> times;
    while (times.size() < std::min<std::size_t>(keys_.size(), 10'000)) {
      const Stopwatch watch;
      client.lookUp(keys_[random() % keys_.size()]).value();
      times.push_back(1000 * watch.seconds());
    }
    std::ranges::sort(times);
    std::cout << absl::StrFormat(
        "%d look-ups by key among %d winners, while a job runs: median %.2f ms, p99 %.2f ms\n", times.size(),
        keys_.size(), times[times.size() / 2], times[times.size() * 99 / 100]);
  }

  bool mix(int clients, int requests) {
    constexpr int parts = 5;
    std::vector<Client> all;
    for (int number = 0; number < clients; ++number)
      all.push_back(connect(number));
    std::cout << "the daemon's memory after each fifth, in MiB:";
    for (int part = 0; part < parts; ++part) {
      std::atomic<int> left = requests / parts;
      std::vector<std::jthread> threads;
      for (const Client &client : all)
        threads.emplace_back([&] {
          for (std::mt19937 random(std::random_device{}()); left-- > 0;)
            askOnce(client, random);
        });
      threads.clear();
      const std::string status = readFile(absl::StrFormat("/proc/%d/status", local_.daemon().pid()));
      std::cout << " " << std::stol(status.substr(status.find("VmRSS:") + 6)) / 1024 << std::flush;
    }
    std::cout << "\n";
    for (const auto &[outcome, count] : outcomes_)
      std::cout << absl::StrFormat("%6d  %s\n", count, outcome);
    return !failed_;
  }

private:
  static Client connect(int number) {
    Client::Options options{.name = std::to_string(number)};
    if (const char *folder = std::getenv("LOOPTUNE_TLS"))
      options.tls = std::filesystem::path(folder) / options.name;
    return Client::connect(options).value();
  }

  void askOnce(const Client &client, std::mt19937 &random) {
    const unsigned draw = random() % 100;
    v1::TuneRequest request = winning_;
    if (draw < 40)
      return note("look up by key", client.lookUp(keys_[random() % keys_.size()]).status());
    if (draw < 65)
      return note("tune, stored", client.tune(request).status());
    if (draw < 75)
      return note("look up by kernel", client.lookUp(request).status());
    if (draw < 85)
      return note("status and jobs", draw % 2 == 0 ? client.status().status() : client.jobs().status());
    if (draw < 88)
      return note("list", client.list({}, [](const v1::StoredAnswer &) { return false; }));
    if (draw < 91)
      return note("explain", client.explain(request.kernel()).status());
    if (draw < 94) {
      request.mutable_kernel()->set_module("no IR " + std::to_string(random()));
      return note("a bad module", client.tune(request).status(), absl::StatusCode::kInvalidArgument);
    }
    request.set_min_gain(0.03 + (1e-12 * static_cast<double>(random())));
    if (draw < 96)
      return note("tune, new", client.tune(request).status());
    const absl::StatusOr<std::string> job = client.detach(request);
    note("detach and cancel", job.ok() ? client.cancel(*job).status() : job.status());
  }

  void note(const std::string &kind, const absl::Status &status,
            absl::StatusCode expected = absl::StatusCode::kOk) {
    const std::scoped_lock lock(mutex_);
    const bool full = absl::IsResourceExhausted(status) && Client::retryAfter(status);
    failed_ |= status.code() != expected && !full;
    ++outcomes_[kind + (status.code() == expected ? ""
                        : full                    ? ": the queue is full"
                                                  : ": ERROR " + status.ToString())];
  }

  Client local_ = Client::connect({.server = Home::locate().socket}).value();
  v1::TuneRequest winning_;
  Words keys_;
  std::mutex mutex_;
  std::map<std::string, int> outcomes_;
  bool failed_ = false;
};

} // namespace
} // namespace looptune

int main(int argc, char **argv) try {
  if (argc != 4)
    throw std::runtime_error("usage: bench-load CLIENTS REQUESTS WINNERS");
  looptune::Load load(std::stoi(argv[3]));
  load.timeLookUps();
  return load.mix(std::stoi(argv[1]), std::stoi(argv[2])) ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
