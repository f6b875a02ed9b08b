#include "db/schema.h"
#include "proto/verdicts.h"

#include <SQLiteCpp/VariadicBind.h>

namespace looptune {
namespace {

void bindMessage(SQLite::Statement &statement, int index, const google::protobuf::Message &message) {
  const std::string bytes = message.SerializeAsString();
  statement.bind(index, static_cast<const void *>(bytes.c_str()), static_cast<int>(bytes.size()));
}

void insertWinners(SQLite::Database &database, std::int64_t id, const v1::FunctionReport &report) {
  SQLite::Statement winner(database, "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
  for (const v1::LoopReport &loop : report.loops()) {
    if (!hasWinner(loop))
      continue;
    const v1::Verdict &verdict = isFaster(loop) ? loop.verdict() : loop.for_lock();
    const v1::Speedup &speedup = verdict.measurement().speedup();
    SQLite::bind(winner, id, loop.loop().id(), verdict.annotation().llvm(), speedup.estimate(), speedup.low(),
                 speedup.high(), static_cast<int>(verdict.classes().reassoc()),
                 static_cast<int>(verdict.classes().ivdep()));
    winner.exec();
    winner.reset();
  }
}

} // namespace

std::string selectAnswers() {
  return "SELECT id, key, fingerprint, conditions, cpu_model, llvm_version, owner, question, "
         "copies, updated_at, request, report FROM searches ";
}

v1::StoredAnswer readAnswer(SQLite::Database &database, const SQLite::Statement &row, bool whole) {
  v1::StoredAnswer answer;
  v1::Machine &machine = *answer.mutable_machine();
  int column = 1;
  for (std::string *field :
       {answer.mutable_key(), answer.mutable_fingerprint(), answer.mutable_conditions(),
        machine.mutable_cpu_model(), machine.mutable_llvm_version(), answer.mutable_owner(),
        answer.mutable_question(), answer.mutable_copies(), answer.mutable_updated_at()})
    *field = row.getColumn(column++).getString();
  v1::FunctionReport &report = *answer.mutable_report();
  bool sound = answer.mutable_request()->ParseFromString(row.getColumn(column).getString()) &&
               report.ParseFromString(row.getColumn(column + 1).getString());
  if (whole) {
    SQLite::Statement trials(database, "SELECT trial FROM trials WHERE search = ? ORDER BY ordinal");
    trials.bind(1, row.getColumn(0).getInt64());
    while (sound && trials.executeStep())
      sound = report.add_trials()->ParseFromString(trials.getColumn(0).getString());
  } else {
    report.clear_samples();
  }
  if (!sound) {
    answer.clear_request();
    report.Clear();
    report.mutable_error()->set_code(v1::Error::INTERNAL);
    report.mutable_error()->set_message("the answer " + answer.key() + " is damaged; --retune replaces it");
  }
  report.set_key(answer.key());
  return answer;
}

void writeAnswer(SQLite::Database &database, v1::StoredAnswer answer) {
  const std::string key = keyOf(answer);
  SQLite::Statement erase(database, "DELETE FROM searches WHERE key = ?");
  erase.bind(1, key);
  erase.exec();

  v1::FunctionReport &report = *answer.mutable_report();
  google::protobuf::RepeatedPtrField<v1::Trial> trials;
  trials.Swap(report.mutable_trials());
  report.clear_key();
  SQLite::Statement insert(database,
                           "INSERT INTO searches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  SQLite::bind(insert, key, answer.fingerprint(), answer.conditions(), answer.machine().cpu_model(),
               answer.machine().llvm_version(), answer.owner(), answer.question(), report.name(),
               static_cast<int>(report.settled()), answer.copies(), answer.updated_at());
  bindMessage(insert, 12, answer.request());
  bindMessage(insert, 13, report);
  insert.exec();

  const std::int64_t id = database.getLastInsertRowid();
  insertWinners(database, id, report);
  SQLite::Statement trial(database, "INSERT INTO trials VALUES (?, ?, ?, ?, ?)");
  for (int ordinal = 0; ordinal < trials.size(); ++ordinal) {
    const v1::Trial &each = trials[ordinal];
    SQLite::bind(trial, id, ordinal, v1::Trial::Outcome_Name(each.outcome()), each.search_speedup());
    bindMessage(trial, 5, each);
    trial.exec();
    trial.reset();
  }
}

std::string keyOf(const v1::StoredAnswer &answer) {
  return keyFrom({answer.fingerprint(), answer.conditions(), answer.machine().cpu_model(),
                  answer.machine().llvm_version(), answer.owner()});
}

} // namespace looptune
