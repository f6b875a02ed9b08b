// The boundary at which a worker's replies are checked. A client's code may have written them, so past it
// every index is in range, every list has its length, and every number is finite.
#pragma once

#include "daemon/session/runner.h"

namespace looptune {

/// Throws Failure if the description is malformed.
void check(const wire::Description &description);

/// Whether a stored report, which may have been imported, can be about the function.
bool fits(const v1::FunctionReport &report, const wire::Function &function);

/// Passes each request on to a worker, and throws Failure if the reply does not fit the request.
class CheckedRunner : public Runner {
public:
  CheckedRunner(Runner &worker, const wire::Description &description)
      : worker_(worker), description_(description) {}

  wire::Study open(const wire::Open &request) override;
  wire::Builds build(const wire::Build &request) override;
  wire::Prepared prepare(const wire::Prepare &request) override;
  wire::Size findSize(const wire::FindSize &request) override;
  wire::Checks check(const wire::Check &request) override;
  wire::Observations observe(const wire::Observe &request) override;
  wire::Times race(const wire::Race &request) override;

private:
  void checkBuilt(const wire::Built &built, bool hasCode) const;

  Runner &worker_;
  const wire::Description &description_;
  /// The number of loops in the open function.
  int loops_ = 0;
};

} // namespace looptune
