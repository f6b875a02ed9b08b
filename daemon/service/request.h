// The boundary at which requests are validated, and what a stored answer is keyed by.
#pragma once

#include "db/store.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// These throw Failure.
void validate(const v1::Kernel &kernel);
void validate(const v1::TuneRequest &request);
void requireKnownArguments(const v1::TuneRequest &request, const wire::Description &description);

/// The request without its kernel's code, and with only those arguments that name an input of `function`.
/// Workloads that then coincide are merged.
v1::TuneRequest narrowTo(const wire::Function &function, const v1::TuneRequest &request);

/// The part of a narrowed request that the answer depends on, with digests in the place of files' bytes.
v1::TuneRequest conditionsOf(const v1::TuneRequest &narrowed, const v1::Kernel &kernel);
SearchKey keyOf(const wire::Function &function, const v1::TuneRequest &conditions,
                const v1::Machine &machine);
std::string digestOfCopies(const wire::Function &function);

/// In hex.
std::string sha256(std::string_view bytes);

} // namespace looptune
