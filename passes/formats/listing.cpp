#include "passes/formats/listing.h"

#include <nlohmann/json.hpp>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoopIdentity, function, file, code, ordinal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UserCall, source, line, column, caller, callee)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListedLoop, identity, internal, target, llvm, mark, parent, name, source,
                                   line, column, written, innermost, restrictable, userCalls, symbol, width,
                                   interleave, unroll, fullyUnrolled, idiom, gathers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingSite, id, parent, marks, obstacles, callees)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listing, loops, effectsKnown, sites, unlifted, withheld, spared)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordingPlan, hot, keptRolled, folder, targets, lenders)

namespace {

std::string toCbor(const nlohmann::json &json) {
  std::string bytes;
  nlohmann::json::to_cbor(json, bytes);
  return bytes;
}

} // namespace

bool lists(const Listing &listing, Mark mark) {
  return std::ranges::count(listing.loops, mark, &ListedLoop::mark) > 0;
}

std::filesystem::path nestFile(const std::filesystem::path &folder, std::uint64_t site) {
  return folder / (std::to_string(site) + ".bc");
}

std::string lentSymbol(const std::string &name, const std::filesystem::path &bitcode) {
  return name + lentMark + bitcode.stem().string();
}

std::string encodeListing(const Listing &listing) {
  return toCbor(listing);
}

Listing decodeListing(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<Listing>();
}

std::string encodePlan(const RecordingPlan &plan) {
  return toCbor(plan);
}

RecordingPlan decodePlan(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<RecordingPlan>();
}

} // namespace looptune
