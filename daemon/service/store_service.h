#pragma once

#include "db/store.h"
#include "looptune/v1/store.grpc.pb.h"

namespace looptune {

/// looptune.v1.Store.
class StoreService final : public v1::Store::Service {
public:
  /// `onUse` is called for each call.
  StoreService(Store &store, std::function<void()> onUse) : store_(store), onUse_(std::move(onUse)) {}

  grpc::Status LookUp(grpc::ServerContext *context, const v1::LookUpRequest *request,
                      v1::StoredAnswer *answer) override;
  grpc::Status List(grpc::ServerContext *context, const v1::ListRequest *request,
                    v1::StoredAnswers *page) override;
  grpc::Status Import(grpc::ServerContext *context, const v1::StoredAnswers *request,
                      v1::Changes *changes) override;
  grpc::Status Prune(grpc::ServerContext *context, const v1::PruneRequest *request,
                     v1::Changes *changes) override;

private:
  Store &use();

  Store &store_;
  std::function<void()> onUse_;
};

} // namespace looptune
