#include "daemon/service/calls.h"
#include "daemon/service/log.h"
#include "daemon/service/services.h"
#include "looptune/v1/store.grpc.pb.h"
#include "proto/hint_codec.h"
#include "proto/validation.h"

namespace looptune {
namespace {

class StoreService final : public v1::Store::Service {
public:
  StoreService(Store &store, std::function<void()> onUse) : store_(store), onUse_(std::move(onUse)) {}

  grpc::Status LookUp(grpc::ServerContext *context, const v1::LookUpRequest *request,
                      v1::StoredAnswer *answer) override {
    return serveCall(*context, *request, [&](const Caller &) {
      std::optional<v1::StoredAnswer> found = use().lookUp(*request);
      if (!found)
        throw Rejection(absl::StatusCode::kNotFound,
                        "the store has no answer with the key '" + request->key() + "'");
      *answer = std::move(*found);
    });
  }

  grpc::Status List(grpc::ServerContext *context, const v1::ListRequest *request,
                    v1::StoredAnswers *page) override {
    return serveCall(*context, *request, [&](const Caller &) { *page = use().list(*request); });
  }

  grpc::Status Import(grpc::ServerContext *context, const v1::StoredAnswers *request,
                      v1::Changes *changes) override {
    return serveCall(*context, *request, [&](const Caller &caller) {
      requireLocal(caller, "importing");
      v1::StoredAnswers answers = *request;
      for (v1::StoredAnswer &answer : *answers.mutable_answers()) {
        if (const std::string fault = faultOf(answer); !fault.empty())
          throw Rejection(absl::StatusCode::kInvalidArgument, "an answer cannot be imported: " + fault);
        // Spellings go into users' source, so none is taken from a file.
        for (v1::LoopReport &loop : *answer.mutable_report()->mutable_loops()) {
          if (loop.verdict().has_annotation())
            *loop.mutable_verdict()->mutable_annotation() =
                annotate(decode(loop.verdict().annotation().hint()));
          if (loop.for_lock().has_annotation())
            *loop.mutable_for_lock()->mutable_annotation() =
                annotate(decode(loop.for_lock().annotation().hint()));
        }
      }
      *changes = use().merge(answers);
      logEvent("imported", {{"added", changes->added()}, {"replaced", changes->replaced()}});
    });
  }

  grpc::Status Prune(grpc::ServerContext *context, const v1::PruneRequest *request,
                     v1::Changes *changes) override {
    return serveCall(*context, *request, [&](const Caller &caller) {
      requireLocal(caller, "pruning");
      if (std::isnan(request->older_than_seconds()) || request->older_than_seconds() < 0)
        throw Rejection(absl::StatusCode::kInvalidArgument, "the age must be a number that is not negative");
      *changes = use().prune(request->older_than_seconds());
      logEvent("pruned", {{"removed", changes->removed()}});
    });
  }

private:
  Store &use() {
    onUse_();
    return store_;
  }

  Store &store_;
  std::function<void()> onUse_;
};

} // namespace

std::unique_ptr<grpc::Service> makeStoreService(Store &store, std::function<void()> onUse) {
  return std::make_unique<StoreService>(store, std::move(onUse));
}

} // namespace looptune
