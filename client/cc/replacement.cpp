#include "client/cc/replacement.h"

#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "passes/formats/listing.h"

#include <iostream>

namespace looptune {
namespace {

std::string escapedForMake(const std::string &path) {
  std::string escaped;
  for (const char letter : path)
    escaped.append(letter == ' ' || letter == '#' ? "\\" : letter == '$' ? "$" : "").push_back(letter);
  return escaped;
}

} // namespace

bool compileInstead(const CompilerCommand &command, std::size_t source, const std::string &identity,
                    const Words &options, const fs::path &object, std::string &obstacle) {
  const HandOver handOver = translate(command.compilationOf(source), identity);
  if (obstacle = handOver.obstacle; !obstacle.empty())
    return false;
  const fs::path outcome = object.string() + ".outcome";
  Words more = pluginFlags(options, false);
  more.insert(more.end(), {"-fno-crash-diagnostics", "-c", "-o", object});
  // The object's debug information must name its files as the build's own would.
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.has(HidesPaths))
      std::copy_n(&command.words[argument.at], argument.count, std::back_inserter(more));
  const Process::Result result =
      runProcess({handOver.compilation.command(more, command.words[source]),
                  command.directory,
                  {outcomeVariable + ("=" + outcome.string()), "CCACHE_DISABLE=1"}});
  if (result.status != 0) {
    obstacle = describeRejection(result.errors);
    return false;
  }
  std::cerr << result.errors;
  if (!fs::exists(outcome) ||
      readFile(outcome).find(static_cast<char>(LockOutcome::Hinted)) == std::string::npos)
    return false;
  // A command that also links leaves no object to compare with.
  const bool links = command.kind != CompilerCommand::Kind::Compile;
  const fs::path own = links ? fs::path(object.string() + ".own") : command.output(source);
  if (links) {
    Words compile = command.compilationOf(source).flags;
    compile.insert(compile.begin(), command.words[0]);
    compile.insert(compile.end(), {"-w", "-c", "-o", own, command.words[source]});
    runProcess({compile, command.directory});
  }
  obstacle = obstacleToMixing(object, own, identity);
  return obstacle.empty();
}

void addToDepfiles(const CompilerCommand &command, const fs::path &lock) {
  std::set<fs::path> files;
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.has(WritesDepfile) && argument.values.size() > 1)
      files.insert(argument.values[1]);
    else if (const std::string named = lastOf(command.words, {option::OPT_MF}).value();
             argument.has(WritesDepfile))
      for (fs::path output : command.outputs())
        files.insert(named.empty() ? output.replace_extension(".d") : fs::path(named));
  for (const fs::path &file : files) {
    std::string rules = readFile(command.directory / file);
    std::size_t end = rules.find('\n');
    while (end != std::string::npos && end > 0 && rules[end - 1] == '\\')
      end = rules.find('\n', end + 1);
    // The empty rule keeps make from failing if the lock is deleted later.
    if (const std::string name = escapedForMake(lock); end != std::string::npos)
      writeFile(command.directory / file, rules.insert(end, " " + name).append(name).append(":\n"));
  }
}

} // namespace looptune
