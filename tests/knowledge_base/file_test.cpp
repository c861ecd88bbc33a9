// What becomes of a file that is damaged, foreign, locked, read-only or of another version.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "harness/base/error.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/migration.hpp"
#include "knowledge_base/schema.hpp"

namespace warpsmith::file_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t page = 4096;

class StoredFile : public testing::Test {
 protected:
  [[nodiscard]] Path file() const { return root_.path() / "dépôt 100%?#" / "knowledge.sqlite"; }
  [[nodiscard]] Path log() const { return file() += "-wal"; }

  void add_run() const {
    KnowledgeBase knowledge(file());
    knowledge.save_candidate(knowledge.start_run({.task_name = "t"}), {.source = std::string(5 * page, 'x')});
  }

  /// Those that hold data, which the -shm file does not.
  [[nodiscard]] std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const auto& entry : fs::directory_iterator(file().parent_path())) {
      if (!entry.path().string().ends_with("-shm")) found[entry.path().filename()] = read_file(entry.path());
    }
    return found;
  }

  void expect_refused_untouched(const std::string& reason) const {
    const auto before = files();
    const auto refusal =
        ThrowsMessage<EnvironmentError>(AllOf(HasSubstr(reason), HasSubstr(file()), HasSubstr("\nhelp: ")));
    EXPECT_THAT([&] { (void)KnowledgeBase(file()); }, refusal);
    EXPECT_THAT([&] { (void)KnowledgeBase::for_reading(file()); }, refusal);
    EXPECT_TRUE(files() == before) << reason;
  }

  /// Leaves the change in the log alone, as a process that is killed does.
  void crash_after(const std::string& script) const {
    EXPECT_TRUE(in_a_child([&] {
      sql::Database database(file());
      database.use_write_ahead_log();
      database.run_script(script);
      _exit(0);
    }));
  }

  static bool in_a_child(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      EXPECT_NO_THROW(work());
      std::fflush(stdout);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }

  /// Permissions do not bind root.
  void as_a_user_who_cannot_write(const std::function<void()>& work) const {
    fs::permissions(root_.path(), fs::perms(0755));
    fs::permissions(file().parent_path(), fs::perms(0555));
    EXPECT_TRUE(in_a_child([&] {
      constexpr uid_t nobody = 65534;
      ASSERT_TRUE(geteuid() != 0 || setuid(nobody) == 0);
      work();
    }));
    fs::permissions(file().parent_path(), fs::perms(0755));
  }

  /// As a later version would.
  static void migrate_with(sql::Database& database, const std::vector<const char*>& more) {
    std::vector<const char*> scripts(schema_migrations().begin(), schema_migrations().end());
    scripts.insert(scripts.end(), more.begin(), more.end());
    check_and_migrate(database, scripts);
  }

 private:
  TemporaryFolder root_;
};

constexpr const char* add_a_column = "ALTER TABLE runs ADD owner TEXT DEFAULT 'me'";

TEST_F(StoredFile, ANewerOneIsLeftAloneWithItsLog) {
  add_run();
  crash_after("PRAGMA user_version = 99");
  expect_refused_untouched("newer warpsmith: its format is 99");
}

TEST_F(StoredFile, AnotherProgramsIsLeftAlone) {
  sql::Database(file()).run_script("PRAGMA application_id = 7");
  expect_refused_untouched("another program's");
  sql::Database(file()).run_script("PRAGMA application_id = 0; CREATE TABLE recipes (name)");
  expect_refused_untouched("another program's");
}

TEST_F(StoredFile, ADamagedOneIsLeftAlone) {
  add_run();
  const std::string whole = read_file(file());
  const auto zeroed = [&](std::size_t at) { return std::string(whole).replace(at / page * page, page, page, '\0'); };
  for (const std::string& damaged :
       {std::string("not a database"), std::string("x"), whole.substr(0, whole.size() / 2),
        whole.substr(0, whole.size() - 10), whole.substr(0, 200) + std::string(whole.size() - 200, '\xAB'),
        zeroed(whole.size() / 2), zeroed(whole.size() - 3 * page), zeroed(whole.size() - 1)}) {
    write_file(file(), damaged);
    expect_refused_untouched("is damaged");
  }
}

TEST_F(StoredFile, AReplyOfZerosIsNotTakenForDamage) {
  add_run();
  KnowledgeBase(file()).add_model_call("t-1", {.reply = "x" + std::string(5 * page, '\0')});
  EXPECT_EQ(KnowledgeBase(file()).model_calls("t-1").at(0).reply, "x");
}

TEST_F(StoredFile, ADamagedValueNamesTheFile) {
  add_run();
  for (const char* damage :
       {"UPDATE runs SET status = 'lost'", "UPDATE runs SET task = '{'", "DROP TABLE candidates; DROP TABLE runs"}) {
    sql::Database(file()).run_script(damage);
    EXPECT_THAT([&] { (void)KnowledgeBase::for_reading(file()).runs(); },
                ThrowsMessage<EnvironmentError>(HasSubstr(file().string() + " is damaged")));
  }
}

TEST_F(StoredFile, AStrayLogIsNeitherDroppedNorWrittenIntoIt) {
  crash_after("CREATE TABLE recipes (name)");
  const std::string stray = read_file(log());
  fs::remove(file());
  expect_refused_untouched("is missing or empty, but its write-ahead log");

  fs::remove(log());
  add_run();
  write_file(log(), stray);
  expect_refused_untouched("-wal aside");
  write_file(log(), "not a log");
  expect_refused_untouched("damaged write-ahead log");
  fs::remove(log());
  EXPECT_EQ(KnowledgeBase(file()).runs().size(), 1U);
}

TEST_F(StoredFile, ALockedOneSaysSoAndCanStillBeRead) {
  add_run();
  sql::Database holder(file());
  holder.run_script("BEGIN IMMEDIATE");
  EXPECT_EQ(KnowledgeBase::for_reading(file()).runs().size(), 1U);
  sql::Database second(file());
  second.set_patience(std::chrono::milliseconds(10));
  EXPECT_THAT([&] { migrate_with(second, {}); }, ThrowsMessage<EnvironmentError>(HasSubstr("is locked")));
}

TEST_F(StoredFile, InAReadOnlyFolderItIsReadWithItsLog) {
  const auto expect_model = [&](const std::string& model) {
    const auto before = files();
    as_a_user_who_cannot_write([&] {
      EXPECT_EQ(KnowledgeBase::for_reading(file()).run("t-1").model, model);
      EXPECT_THAT([&] { (void)KnowledgeBase(file()); },
                  ThrowsMessage<EnvironmentError>(HasSubstr("cannot be written to")));
    });
    EXPECT_TRUE(files() == before);
  };
  add_run();
  expect_model("");
  crash_after("UPDATE runs SET model = 'in the log'");
  expect_model("in the log");
  fs::remove(file() += "-shm");
  expect_model("in the log");
}

TEST_F(StoredFile, ReadingMakesNoneAndStoresNothing) {
  KnowledgeBase knowledge = KnowledgeBase::for_reading(file());
  EXPECT_TRUE(knowledge.runs().empty());
  EXPECT_THROW((void)knowledge.start_run({}), EnvironmentError);
  EXPECT_FALSE(fs::exists(file().parent_path()));
}

TEST_F(StoredFile, AMigrationKeepsTheRowsAndABackup) {
  add_run();
  const Path backup = file() += ".format-1.bak";
  write_file(backup, "an earlier backup");
  sql::Database database(file());
  migrate_with(database, {add_a_column,
                          "CREATE TABLE rebuilt (serial INTEGER PRIMARY KEY, id TEXT UNIQUE, owner);"
                          " INSERT INTO rebuilt SELECT serial, id, owner FROM runs;"
                          " DROP TABLE runs; ALTER TABLE rebuilt RENAME TO runs"});
  EXPECT_THAT(sql::Database(file()).select(&sql::Statement::text, "SELECT id || owner FROM runs"),
              ElementsAre("t-1me"));
  EXPECT_EQ(database.select_number("PRAGMA user_version"), 3);
  EXPECT_EQ(read_file(backup), "an earlier backup");
  EXPECT_EQ(KnowledgeBase(file() += ".format-1.2.bak").candidate("t-1", 0).source.size(), 5 * page);
}

TEST_F(StoredFile, AMigrationThatFailsChangesNothing) {
  add_run();
  const auto before = files();
  for (const char* bad : {"UPDATE nothing SET x = 1", "DELETE FROM runs"}) {
    sql::Database database(file());
    EXPECT_THROW(migrate_with(database, {add_a_column, bad}), EnvironmentError);
  }
  EXPECT_TRUE(files() == before);
}

TEST_F(StoredFile, AMigrationWaitsForAnOlderProgramAndAReaderNeedsNone) {
  add_run();
  const KnowledgeBase older(file());
  sql::Database reader(file(), sql::Access::read);
  migrate_with(reader, {add_a_column});
  EXPECT_THAT(reader.select(&sql::Statement::text, "SELECT owner FROM runs"), ElementsAre("me"));

  sql::Database writer(file());
  writer.set_patience(std::chrono::milliseconds(10));
  EXPECT_THAT([&] { migrate_with(writer, {add_a_column}); }, ThrowsMessage<EnvironmentError>(HasSubstr("is locked")));
  EXPECT_EQ(writer.select_number("PRAGMA user_version"), 1);
}

}  // namespace
}  // namespace warpsmith::file_test
