#include "client/cli/export.h"
#include "support/command_error.h"
#include "tests/fuzz/target.h"

void looptune::fuzz(std::string_view bytes) {
  const google::protobuf::LogSilencer quiet;
  std::vector<v1::StoredAnswers> batches;
  try {
    batches = parseExport(bytes, "export");
  } catch (const CommandError &) {
    return;
  }
  ExportWriter writer;
  for (const v1::StoredAnswers &batch : batches)
    for (const v1::StoredAnswer &answer : batch.answers())
      writer.add(answer);
  expect(parseExport(writer.text(), "export").size() == batches.size());
}
