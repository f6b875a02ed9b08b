#include "client/program/profile/calls.h"
#include "passes/formats/listing.h"
#include "tests/fuzz/target.h"

#include <cmath>

/// As a file of calls, and as a listing of sites.
void looptune::fuzz(std::string_view bytes) {
  for (const auto &[site, calls] : parseCalls(bytes)) {
    std::vector<const Burst *> bursts;
    for (const Burst &burst : calls.bursts)
      bursts.push_back(&burst);
    for (const auto &[burst, importance] : drawBursts(bursts)) {
      expect(std::isfinite(importance));
      for (const Burst::Call &call : burst->calls)
        expect(decodeCall(call).frame().size() == call.header.frameBytes);
    }
  }
  Listing listing;
  try {
    listing = decodeListing(bytes);
  } catch (const std::exception &) {
    return;
  }
  expect(decodeListing(encodeListing(listing)).sites.size() == listing.sites.size());
}
