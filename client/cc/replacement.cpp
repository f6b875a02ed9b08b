#include "client/cc/replacement.h"

#include "client/cc/products.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"

#include <iostream>

namespace looptune {

bool compileInstead(const CompilerCommand &command, std::size_t source, const std::string &identity,
                    const Words &options, const fs::path &object, std::string &obstacle) {
  const HandOver handOver = translate(command.compilationOf(source), identity);
  if (obstacle = handOver.obstacle; !obstacle.empty())
    return false;
  Words more = pluginFlags(options, false);
  more.insert(more.end(), {"-fno-crash-diagnostics", "-c", "-o", object});
  // The object's debug information must name its files as the build's own would.
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.has(HidesPaths))
      std::copy_n(&command.words[argument.at], argument.count, std::back_inserter(more));
  const Process::Result result = runProcess(
      {handOver.compilation.command(more, command.words[source]), command.directory, {"CCACHE_DISABLE=1"}});
  if (result.status != 0) {
    obstacle = describeRejection(result.errors);
    return false;
  }
  std::cerr << result.errors;
  if (!hasHints(object))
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

} // namespace looptune
