// looptuned: serves looptune.v1 on a Unix socket that only its user can open, and on TCP if asked.
#include "daemon/service/server.h"
#include "support/connection.h"

#include <CLI/CLI.hpp>

int main(int argc, char **argv) try {
  CLI::App app("The looptune daemon. `looptune` starts it when needed. LOOPTUNE_HOME moves its files.");
  looptune::ServerOptions options;
  CLI::Option *idle =
      app.add_option("--idle", options.idleSeconds,
                     "Exit after this long without work; 0, the default with --listen, is never")
          ->envname("LOOPTUNE_IDLE_SECONDS")
          ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--drain", options.drainSeconds, "After SIGTERM, give the jobs this long to end")
      ->check(CLI::NonNegativeNumber.description(""));
  for (const char *name : {"--idle", "--drain"})
    app.get_option(name)->type_name("SECONDS")->capture_default_str();
  app.add_option("--queue", options.queueBound,
                 "How many jobs may wait or run; one client may have a quarter")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N")
      ->capture_default_str();
  CLI::Option *tls =
      app.add_option("--tls", options.tls, "The folder of ca.pem, cert.pem and key.pem")->type_name("DIR");
  CLI::Option *listen =
      app.add_option("--listen", options.listen, "Also serve clients over TCP, with mutual TLS")
          ->type_name("HOST:PORT")
          ->check([](const std::string &text) {
            return looptune::isHostAndPort(text) ? "" : "it must be HOST:PORT";
          })
          ->needs(tls);
  tls->needs(listen);
  app.add_option("--log", options.log, "The log's file, or - for standard error")->type_name("FILE");
  app.set_version_flag("--version", LOOPTUNE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (listen->count() > 0 && idle->count() == 0)
    options.idleSeconds = 0;
  return looptune::serve(options);
} catch (const std::exception &error) {
  std::cerr << "looptuned: " << error.what() << "\n";
  return 1;
}
