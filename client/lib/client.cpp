#include "looptune/client.h"

#include "client/lib/connection.h"
#include "looptune/v1/store.grpc.pb.h"
#include "support/limits.h"

#include <absl/strings/numbers.h>

namespace looptune {
namespace {

template <typename T>
absl::StatusOr<T> resultOf(const absl::Status &status, T value) {
  if (!status.ok())
    return status;
  return value;
}

enum class Repeat : std::uint8_t { Safe, Never };

template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> ask(Client::Connection &connection,
                          grpc::Status (Stub::*method)(grpc::ClientContext *, const Request &, Reply *),
                          const Request &request, const CallOptions &call, Repeat repeat = Repeat::Safe) {
  Reply reply;
  const absl::Status status =
      connection.call(call, [&](const auto &channel, auto &context, bool &repeatable) {
        repeatable = repeat == Repeat::Safe;
        Stub stub(channel);
        return (stub.*method)(&context, request, &reply);
      });
  return resultOf(status, std::move(reply));
}

struct Outcome {
  std::string job;
  v1::Answer answer;
};

template <typename Stream>
grpc::Status follow(Stream &events, const CallOptions &call, Outcome &outcome, bool &repeatable) {
  for (v1::TuneEvent event; events.Read(&event); repeatable = false) {
    if (event.has_answer())
      outcome.answer = std::move(*event.mutable_answer());
    else if (event.has_job_id())
      outcome.job = event.job_id();
    else if (event.has_progress() && call.onProgress)
      call.onProgress(event.progress());
  }
  return events.Finish();
}

absl::StatusOr<Outcome> submit(Client::Connection &connection, const v1::TuneRequest &request,
                               const CallOptions &call) {
  const std::size_t total = request.ByteSizeLong();
  // For a request that is too large, only the size is sent, so that the daemon replies with its limit.
  const std::string bytes = total > mebibyte && total <= mostRequestBytes ? request.SerializeAsString() : "";
  Outcome outcome;
  const absl::Status status =
      connection.call(call, [&](const auto &channel, auto &context, bool &repeatable) {
        v1::Tuner::Stub stub(channel);
        if (total <= mebibyte)
          return follow(*stub.Tune(&context, request), call, outcome, repeatable);
        const auto stream = stub.TuneInChunks(&context);
        v1::Chunk chunk;
        chunk.set_total_bytes(total);
        std::size_t sent = 0;
        do {
          chunk.set_data(bytes.substr(sent, mebibyte));
          sent += mebibyte;
        } while (stream->Write(chunk) && sent < bytes.size());
        stream->WritesDone();
        return follow(*stream, call, outcome, repeatable);
      });
  return resultOf(status, std::move(outcome));
}

v1::JobRequest naming(const std::string &job) {
  v1::JobRequest request;
  request.set_id(job);
  return request;
}

} // namespace

absl::StatusOr<Client> Client::connect(Options options) try {
  auto connection = std::make_shared<Connection>(std::move(options));
  const absl::Status greeted = connection->greet();
  return resultOf(greeted, Client(std::move(connection)));
} catch (const std::runtime_error &error) {
  return absl::UnavailableError(error.what());
}

absl::StatusOr<v1::Answer> Client::tune(const v1::TuneRequest &request, const CallOptions &call) const {
  absl::StatusOr<Outcome> outcome = submit(*connection_, request, call);
  if (!outcome.ok())
    return outcome.status();
  return request.detach() ? wait(outcome->job, call) : std::move(outcome->answer);
}

absl::StatusOr<v1::Answer> Client::explain(const v1::Kernel &kernel, const CallOptions &call) const {
  v1::ExplainRequest request;
  *request.mutable_kernel() = kernel;
  return explainAsAsked(request, call);
}

absl::StatusOr<v1::Answer> Client::explainPlans(const v1::Kernel &kernel, const CallOptions &call) const {
  v1::ExplainRequest request;
  *request.mutable_kernel() = kernel;
  request.set_with_plans(true);
  return explainAsAsked(request, call);
}

absl::StatusOr<v1::Answer> Client::explainAsAsked(const v1::ExplainRequest &request,
                                                  const CallOptions &call) const {
  return ask(*connection_, &v1::Tuner::Stub::Explain, request, call);
}

absl::StatusOr<std::string> Client::detach(v1::TuneRequest request, const CallOptions &call) const {
  request.set_detach(true);
  const absl::StatusOr<Outcome> outcome = submit(*connection_, request, call);
  return resultOf(outcome.status(), outcome.ok() ? outcome->job : "");
}

absl::StatusOr<v1::Answer> Client::wait(const std::string &job, const CallOptions &call) const {
  Outcome outcome;
  const absl::Status status =
      connection_->call(call, [&](const auto &channel, auto &context, bool &repeatable) {
        v1::Tuner::Stub stub(channel);
        return follow(*stub.Wait(&context, naming(job)), call, outcome, repeatable);
      });
  return resultOf(status, std::move(outcome.answer));
}

absl::StatusOr<v1::Job> Client::cancel(const std::string &job) const {
  return ask(*connection_, &v1::Tuner::Stub::Cancel, naming(job), connection_->briefly());
}

absl::StatusOr<v1::JobList> Client::jobs() const {
  return ask(*connection_, &v1::Tuner::Stub::ListJobs, {}, connection_->briefly());
}

absl::StatusOr<v1::Answer> Client::lookUp(v1::TuneRequest request, const CallOptions &call) const {
  request.set_stored_only(true);
  absl::StatusOr<v1::Answer> answer = tune(request, call);
  if (answer.ok())
    for (const v1::FunctionReport &function : answer->functions())
      if (function.error().code() == v1::Error::NOT_STORED)
        return absl::NotFoundError("the store has no answer for " + function.name());
  return answer;
}

absl::StatusOr<v1::StoredAnswer> Client::lookUp(const std::string &key, bool whole) const {
  v1::LookUpRequest request;
  request.set_key(key);
  request.set_whole(whole);
  return ask(*connection_, &v1::Store::Stub::LookUp, request, connection_->briefly());
}

absl::Status Client::list(v1::ListRequest request,
                          const std::function<bool(const v1::StoredAnswer &)> &visit) const {
  do {
    const absl::StatusOr<v1::StoredAnswers> page =
        ask(*connection_, &v1::Store::Stub::List, request, connection_->briefly());
    if (!page.ok() || !std::ranges::all_of(page->answers(), visit))
      return page.status();
    request.set_after(page->next());
  } while (!request.after().empty());
  return absl::OkStatus();
}

absl::StatusOr<v1::Changes> Client::merge(const v1::StoredAnswers &answers, const CallOptions &call) const {
  return ask(*connection_, &v1::Store::Stub::Import, answers, call, Repeat::Never);
}

absl::StatusOr<v1::Changes> Client::prune(std::chrono::duration<double> olderThan,
                                          const CallOptions &call) const {
  v1::PruneRequest request;
  request.set_older_than_seconds(olderThan.count());
  return ask(*connection_, &v1::Store::Stub::Prune, request, call, Repeat::Never);
}

absl::StatusOr<v1::DaemonStatus> Client::status() const {
  return connection_->status(false);
}

absl::Status Client::stopDaemon() const {
  return connection_->stopDaemon(false);
}

const std::string &Client::address() const {
  return connection_->address();
}

bool Client::isRemote() const {
  return connection_->isRemote();
}

const v1::DaemonStatus &Client::daemon() const {
  return connection_->daemon();
}

bool Client::daemonIsOlder() const {
  return connection_->daemonIsOlder();
}

std::optional<std::chrono::milliseconds> Client::retryAfter(const absl::Status &status) {
  const auto hint = status.GetPayload(retryPayload);
  std::int64_t count = 0;
  return hint && absl::SimpleAtoi(std::string(*hint), &count)
             ? std::optional(std::chrono::milliseconds(count))
             : std::nullopt;
}

} // namespace looptune
