#include "client/cluster/planning.h"

#include "client/cluster/sbatch_settings.h"
#include "client/cluster/slurm.h"
#include "client/display/status.h"
#include "support/command_error.h"
#include "support/digest.h"
#include "support/home.h"

#include <absl/strings/str_join.h>
#include <llvm/Support/JSON.h>

#include <semaphore>

namespace looptune {
namespace {

fs::path nodeFile(const batch::Part &part) {
  return Home::locate().batches / "nodes" / part.key();
}

/// The settings that say which of a partition's nodes are meant.
std::string choiceOfNodes(const batch::Plan &plan) {
  Words settings;
  if (std::ranges::any_of(plan.slurm_options(), slurm::mayChooseNodes))
    settings.assign(plan.slurm_options().begin(), plan.slurm_options().end());
  std::ranges::copy_if(plan.sbatch_variables(), std::back_inserter(settings), slurm::mayChooseNodes);
  return absl::StrJoin(settings, "\n");
}

/// The store's answers for one source. A function that it has none for has the error NOT_STORED.
absl::StatusOr<v1::Answer> lookUp(const Client &client, v1::TuneRequest request, const batch::Node &node) {
  const bool takesStored = node.has_machine() && !request.retune() && !request.with_assembly();
  // No answer is for a machine without a name.
  *request.mutable_stored_for() = takesStored ? node.machine() : v1::Machine();
  request.set_stored_only(true);
  request.clear_retune();
  request.clear_with_assembly();
  request.clear_trace();
  return client.tune(request);
}

std::string digestOfInputs(const batch::Source &source) {
  std::string digests;
  for (const std::string &input : source.inputs())
    digests += isRegularFile(input) ? sha256(readFile(input)) : "gone";
  return sha256(digests);
}

/// The compiled module would not do for this, since it depends on the CPU and may hold the time of day.
void noteInputs(batch::Source &source) {
  const Compilation compilation = compilationOf(source);
  source.add_inputs(compilation.file);
  if (isRust(compilation.file))
    throw CommandError("a single Rust file is not tuned on a cluster; record its program instead",
                       ExitStatus::Usage);
  if (!isFortran(compilation.file) && !isIr(compilation.file))
    for (const std::string &word : wordsOfMakeRule(compilation.start({"-w", "-MM"}).wait().output))
      if (!word.ends_with(':'))
        source.add_inputs(compilation.directory / word);
  source.set_digest(digestOfInputs(source));
}

void addFunctions(const Client &client, batch::Plan &plan, batch::Part &part) {
  std::vector<absl::StatusOr<v1::Answer>> answers(plan.sources_size());
  // The daemon lets one client have only so many jobs at once.
  std::counting_semaphore<> turns(4);
  inParallel(answers.size(), [&](std::size_t index) {
    batch::Source &source = *plan.mutable_sources(static_cast<int>(index));
    if (source.digest().empty())
      noteInputs(source);
    const CompiledFile compiled = compile(plan, source, part.node());
    turns.acquire();
    answers[index] = lookUp(client, requestFor(plan, compiled), part.node());
    turns.release();
  });
  const bool anyFits = std::ranges::any_of(answers, [](const auto &each) { return each.ok(); });
  for (unsigned index = 0; index < answers.size(); ++index) {
    const std::string file = shortPath(plan.sources(static_cast<int>(index)).file());
    // Among many files some may have no loop, which is no reason to leave the others.
    if (anyFits && absl::IsInvalidArgument(answers[index].status())) {
      part.add_notes(llvm::json::fixUTF8(absl::StrCat(file, ": ", answers[index].status().message())));
      continue;
    }
    v1::Answer answer = valueOf(std::move(answers[index]), file);
    for (v1::FunctionReport &function : *answer.mutable_functions()) {
      if (function.error().code() != v1::Error::NOT_STORED) {
        *(*part.mutable_stored())[index].add_functions() = std::move(function);
        continue;
      }
      batch::Item &item = *part.add_items();
      item.set_source(index);
      item.set_linkage_name(function.linkage_name());
      item.set_name(function.name());
    }
  }
}

} // namespace

batch::Source sourceOf(const Compilation &compilation) {
  batch::Source source;
  source.set_file(compilation.file);
  source.set_directory(compilation.directory);
  source.set_compiler(compilation.compiler);
  source.mutable_flags()->Add(compilation.flags.begin(), compilation.flags.end());
  source.set_origin(compilation.origin);
  source.mutable_notes()->Add(compilation.notes.begin(), compilation.notes.end());
  return source;
}

Compilation compilationOf(const batch::Source &source, const batch::Node &node) {
  Compilation compilation{source.file(),     source.directory(),
                          source.compiler(), {source.flags().begin(), source.flags().end()},
                          source.origin(),   {source.notes().begin(), source.notes().end()}};
  if (node.has_machine())
    compilation.aimAt(node.machine().cpu(), {node.cpu_flags().begin(), node.cpu_flags().end()});
  return compilation;
}

CompiledFile compile(const batch::Plan &plan, const batch::Source &source, const batch::Node &node) {
  return CompiledFile::make(compilationOf(source, node), {plan.links().begin(), plan.links().end()});
}

v1::TuneRequest requestFor(const batch::Plan &plan, const CompiledFile &compiled) {
  v1::TuneRequest request = plan.settings();
  request.mutable_kernel()->MergeFrom(compiled.kernel);
  request.set_language(isFortran(compiled.compilation.file) ? v1::TuneRequest::FORTRAN
                                                            : v1::TuneRequest::LANGUAGE_UNSPECIFIED);
  return request;
}

void addParts(const Words &partitions, const Client &client, batch::Plan &plan) {
  for (const std::string &name : partitions.empty() ? Words{""} : partitions) {
    const slurm::Partition partition = slurm::describe(name);
    if (std::ranges::count(plan.parts(), partition.name, &batch::Part::partition) > 0)
      continue;
    batch::Part &part = *plan.add_parts();
    part.set_partition(partition.name);
    part.set_key(sha256(partition.identity + "\n" + choiceOfNodes(plan)));
    if (!isRegularFile(nodeFile(part)) || !part.mutable_node()->ParseFromString(readFile(nodeFile(part))) ||
        part.node().machine().llvm_version() != client.daemon().machine().llvm_version())
      part.clear_node();
  }
}

void rememberNode(const batch::Part &part, const batch::Node &node) {
  fs::create_directories(nodeFile(part).parent_path());
  writeMessage(nodeFile(part), node);
}

void addItems(const Client &client, batch::Plan &plan) {
  for (batch::Part &part : *plan.mutable_parts())
    plan.sources().empty() ? part.add_items()->set_name("the program") : addFunctions(client, plan, part);
}

bool isUnchanged(const batch::Source &source) {
  return digestOfInputs(source) == source.digest();
}

} // namespace looptune
