#pragma once

#include "passes/formats/recording.h"

namespace looptune::recording {

/// Runs a site's traced nest on the program's memory, notes each cache line at its first touch, and undoes
/// every store. The nest owns the bytes that it writes, since it has nothing that synchronises, so no other
/// thread can tell. A long call is cut short. Fills in `call` from `outcome` on, bar `burst` to `trips`. One
/// thread at a time. False if there is no memory for it.
bool dryRun(const Site &site, const char *frame, Call &call);

/// Encodes the call for the file, with the lines of the last dry run. The bytes are valid until the next one.
const char *serialize(const Call &call, const char *frame, std::size_t &size);

// NOLINTBEGIN(readability-identifier-naming): these are recording::symbols.
extern "C" {
void looptune_record_visit(Site *site, Credit *credit, const char *frame, std::uint64_t work,
                           std::uint64_t trips);
void looptune_record_load(const char *address, std::uint64_t size);
void looptune_record_store(const char *address, std::uint64_t size);
void looptune_record_iterate();
void looptune_record_stop(std::uint32_t obstacle, void *target);
void looptune_sample_self(int count, char **arguments, char **variables);
}
// NOLINTEND(readability-identifier-naming)

} // namespace looptune::recording
