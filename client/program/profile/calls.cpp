#include "client/program/profile/calls.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace looptune {
namespace {

using recording::Line;
using recording::lineBytes;

Line lineAt(const Burst::Call &call, std::size_t index) {
  Line line = 0;
  std::memcpy(&line, &call.body[call.header.frameBytes + (index * sizeof line)], sizeof line);
  return line;
}

/// Parses one call and removes it from the front of `bytes`. Returns nothing if it is cut short or malformed.
std::optional<Burst::Call> takeCall(std::string_view &bytes) {
  Burst::Call call{};
  recording::Call &header = call.header;
  if (bytes.size() < sizeof header)
    return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  call.body = bytes.substr(sizeof header);
  if (header.magic != recording::Call::expectedMagic ||
      header.frameBytes > std::min(recording::mostFrameBytes, call.body.size()) ||
      header.lines > (call.body.size() - header.frameBytes) / sizeof(Line))
    return std::nullopt;
  std::size_t size = header.frameBytes + (header.lines * sizeof(Line));
  for (std::size_t index = 0; index < header.lines; ++index)
    size += (lineAt(call, index) & 1) * lineBytes;
  if (size > call.body.size())
    return std::nullopt;
  call.body = call.body.substr(0, size);
  bytes.remove_prefix(sizeof header + size);
  return call;
}

} // namespace

std::map<std::uint64_t, SiteCalls> parseCalls(std::string_view bytes) {
  std::map<std::uint64_t, SiteCalls> sites;
  // Untraced work is credited to the site's next burst, or at the end of the file to its last one.
  std::map<std::uint64_t, double> unclaimed;
  while (const std::optional<Burst::Call> call = takeCall(bytes)) {
    const recording::Call &header = call->header;
    SiteCalls &site = sites[header.site];
    unclaimed[header.site] += static_cast<double>(header.standsFor);
    if (header.target != 0)
      site.targets.insert(header.target);
    if (header.outcome != recording::Call::recorded) {
      site.obstacle = header.outcome == recording::Call::tally ? site.obstacle : header.outcome;
      continue;
    }
    auto burst = std::ranges::find(site.bursts, header.burst,
                                   [](const Burst &each) { return each.calls[0].header.burst; });
    if (burst == site.bursts.end())
      burst = site.bursts.insert(burst, {.site = header.site});
    burst->calls.push_back(*call);
    burst->standsFor += std::max(std::exchange(unclaimed[header.site], 0), 1.0);
    const double part = header.iterations > 0 && header.trips > 0
                            ? static_cast<double>(header.iterations) / static_cast<double>(header.trips)
                            : 1;
    burst->work += std::max(part * static_cast<double>(header.work), 1.0);
    // A nest may compute without touching memory.
    burst->accesses +=
        std::max({static_cast<double>(header.accesses), part * static_cast<double>(header.work), 1.0});
  }
  for (auto &[id, site] : sites)
    if (!site.bursts.empty())
      site.bursts.back().standsFor += unclaimed[id];
  return sites;
}

std::vector<std::pair<const Burst *, double>> drawBursts(const std::vector<const Burst *> &bursts) {
  constexpr int mostDraws = 8;
  constexpr double mostAccesses = 1.5e6;
  // The calls of a nest often differ in shape, as the layers of a network do, so a few may take longer.
  constexpr int fewDraws = 3;
  constexpr double mostAccessesOfFew = 3e7;
  constexpr double mostBytes = 48 << 20;
  double total = 0;
  for (const Burst *burst : bursts)
    total += burst->importance();
  for (int draws = mostDraws;; --draws) {
    std::vector<std::pair<const Burst *, double>> drawn;
    double accesses = 0;
    double bytes = 0;
    double passed = 0;
    for (const Burst *burst : bursts) {
      // The draws are evenly spaced along the bursts' importance.
      const double before = std::round(passed / total * draws);
      passed += burst->importance();
      const double hits = std::round(passed / total * draws) - before;
      if (hits == 0)
        continue;
      drawn.emplace_back(burst, total * hits / draws);
      accesses += burst->accesses;
      for (const Burst::Call &call : burst->calls)
        bytes += static_cast<double>(call.header.lines * lineBytes);
    }
    if (draws == 1 ||
        (accesses <= (draws > fewDraws ? mostAccesses : mostAccessesOfFew) && bytes <= mostBytes))
      return drawn;
  }
}

v1::Recording::Call decodeCall(const Burst::Call &call) {
  const recording::Call &header = call.header;
  std::vector<std::pair<Line, std::string_view>> lines;
  std::string_view contents = call.body.substr(header.frameBytes + (header.lines * sizeof(Line)));
  for (std::size_t index = 0; index < header.lines; ++index) {
    const Line line = lineAt(call, index);
    contents.remove_prefix(
        lines.emplace_back(line & ~Line{1}, contents.substr(0, (line & 1) * lineBytes)).second.size());
  }
  std::ranges::sort(lines, {}, &std::pair<Line, std::string_view>::first);

  v1::Recording::Call decoded;
  decoded.set_frame(std::string(call.body.substr(0, header.frameBytes)));
  decoded.set_iterations(header.iterations);
  decoded.set_whole_iterations(header.iterations > 0 ? header.trips : 0);
  decoded.set_float_modes(header.floatModes);
  v1::Recording::Span *span = nullptr;
  for (const auto &[address, bytes] : lines) {
    if (!span || span->address() + span->size() != address || span->contents().empty() != bytes.empty()) {
      span = decoded.add_memory();
      span->set_address(address);
    }
    span->set_size(span->size() + lineBytes);
    span->mutable_contents()->append(bytes);
  }
  return decoded;
}

} // namespace looptune
