// The boundary at which requests are validated, and what a stored answer is keyed by.
#pragma once

#include "looptune/worker/worker.pb.h"

namespace looptune {

/// These four checks throw Failure with BAD_REQUEST.
void requireSize(const char *what, std::uint64_t bytes, std::uint64_t limit);
void validate(const v1::Kernel &kernel);
void validate(const v1::TuneRequest &request);
void validate(const v1::ExplainRequest &request);
void requireKnownArguments(const v1::TuneRequest &request, const wire::Description &description);

/// Marks the constants of the function's calls to which a workload gives another value.
void overrideConstants(const v1::TuneRequest &request, wire::Function &function);

/// The request without its kernel's code, and with only those arguments that name an input of `function`.
/// Workloads that then coincide are merged.
v1::TuneRequest narrowTo(const wire::Function &function, const v1::TuneRequest &request);

/// The part of a narrowed request that the answer depends on, with digests in the place of files' bytes.
v1::TuneRequest conditionsOf(const v1::TuneRequest &narrowed, const v1::Kernel &kernel);
/// Raised when a fix or a new kind of hint outdates earlier answers. They stay in the store and are not
/// served, but their winners are tried first.
constexpr int answerRevision = 11;
std::string digestOfConditions(const wire::Function &function, const v1::TuneRequest &conditions,
                               int revision = answerRevision);
std::string digestOfCopies(const wire::Function &function);
/// A digest of the exact bytes of the kernel and the workloads, and of the options that the answer depends
/// on. It uses nothing that a worker computed.
std::string digestOfQuestion(const v1::TuneRequest &request);

} // namespace looptune
