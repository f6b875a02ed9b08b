// Call facts as the daemon gets them, in the source's names, and as it sends them back.
#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/extract/signature.h"

namespace looptune {

/// Leaves out the facts that are not of whole parameters. The signature must have been made without facts.
wire::CallFacts encodeFacts(const CallFacts &facts, const Signature &signature);
CallFacts decodeFacts(const wire::CallFacts &facts);

} // namespace looptune
