#include "knowledge_base/schema.hpp"

#include <array>

namespace warpsmith {
namespace {

// A released script never changes: add another. That goes for the JSON in a column too, and for how a key, a sketch or
// a hash of code is made. tests/formats holds a file of each release.
//
// An evaluation is one JSON value, so that the harness can report more without a migration; the columns beside it are
// copies, for queries. A lesson's figures are sums over its trials, kept with it so that recall reads one table. Its
// basis is part of its key, so that no mean mixes measured and modelled gains.
//
// Trials and winners travel between machines, so they point at no run or candidate. Each has a `uid` that follows from
// its run's, which is random: names such as "softmax-1" recur on every machine. Long texts come last in a row, so that
// reading its other columns skips them.
constexpr std::array migrations{R"(
CREATE TABLE runs (
  serial INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  uid TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),
  started_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
  ended_at TEXT,
  version TEXT NOT NULL,
  command TEXT NOT NULL,
  task_name TEXT NOT NULL,
  task TEXT NOT NULL,
  task_definition TEXT NOT NULL,
  contract TEXT NOT NULL,
  source_file TEXT NOT NULL,
  seed INTEGER NOT NULL,
  model TEXT NOT NULL,
  settings TEXT NOT NULL,
  device_kind TEXT NOT NULL,
  device_name TEXT NOT NULL,
  architecture TEXT NOT NULL,
  status TEXT NOT NULL,
  result TEXT,
  setup TEXT NOT NULL DEFAULT '',
  used_seconds REAL NOT NULL DEFAULT 0,
  baseline_seconds REAL NOT NULL DEFAULT 0
);
CREATE TABLE candidates (
  run TEXT NOT NULL REFERENCES runs (id),
  number INTEGER NOT NULL,
  parent INTEGER,
  origin TEXT NOT NULL,
  state TEXT NOT NULL,
  plan_number INTEGER NOT NULL,
  change TEXT NOT NULL,
  knob_changes TEXT,
  plan TEXT NOT NULL,
  note TEXT NOT NULL,
  source TEXT NOT NULL,
  PRIMARY KEY (run, number),
  FOREIGN KEY (run, parent) REFERENCES candidates
);
CREATE TABLE plans (
  run TEXT NOT NULL,
  number INTEGER NOT NULL,
  parent INTEGER NOT NULL,
  mate INTEGER,
  technique TEXT NOT NULL,
  text TEXT NOT NULL,
  expected_gain REAL NOT NULL,
  state TEXT NOT NULL,
  result INTEGER,
  note TEXT NOT NULL,
  PRIMARY KEY (run, number),
  FOREIGN KEY (run, parent) REFERENCES candidates
);
CREATE TABLE evaluations (
  run TEXT NOT NULL,
  candidate INTEGER NOT NULL,
  stage TEXT NOT NULL CHECK (stage IN ('search', 'finish')),
  verdict TEXT NOT NULL,
  basis TEXT NOT NULL,
  speedup REAL,
  evaluation TEXT NOT NULL,
  PRIMARY KEY (run, candidate, stage),
  FOREIGN KEY (run, candidate) REFERENCES candidates
);
CREATE TABLE model_calls (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (id),
  role TEXT NOT NULL,
  model TEXT NOT NULL,
  about INTEGER NOT NULL,
  plan_number INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  input_tokens INTEGER,
  cached_tokens INTEGER,
  output_tokens INTEGER,
  cost_usd REAL,
  charged_usd REAL NOT NULL,
  reply TEXT NOT NULL,
  system_prompt TEXT NOT NULL,
  user_prompt TEXT NOT NULL
);
CREATE INDEX model_calls_by_run ON model_calls (run, plan_number);
CREATE TABLE lessons (
  id INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  basis TEXT NOT NULL,
  architecture TEXT NOT NULL,
  category TEXT NOT NULL,
  dtype TEXT NOT NULL,
  bottleneck TEXT NOT NULL,
  technique_key TEXT NOT NULL,
  technique TEXT NOT NULL,
  first_run INTEGER,
  tries INTEGER NOT NULL DEFAULT 0,
  wins INTEGER NOT NULL DEFAULT 0,
  failures INTEGER NOT NULL DEFAULT 0,
  mean_log_gain REAL,
  recent_tries REAL NOT NULL DEFAULT 0,
  recent_reward REAL NOT NULL DEFAULT 0,
  worth REAL NOT NULL DEFAULT 0,
  first_sign TEXT NOT NULL DEFAULT '',
  best_trial INTEGER,
  UNIQUE (kind, basis, category, bottleneck, architecture, dtype, technique_key)
);
CREATE INDEX lessons_by_worth ON lessons (kind, basis, worth);
CREATE INDEX lessons_by_category ON lessons (kind, basis, category, worth);
CREATE INDEX lessons_by_bottleneck ON lessons (kind, basis, bottleneck, worth);
CREATE INDEX lessons_by_sign ON lessons (kind, basis, first_sign, worth);
CREATE INDEX lessons_by_technique ON lessons (kind, basis, technique_key, worth);
CREATE INDEX lessons_for_steering ON lessons (kind, basis, technique, category, bottleneck, architecture, dtype,
  first_run, tries, wins, failures, recent_tries, recent_reward);
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  lesson INTEGER NOT NULL REFERENCES lessons,
  own_run INTEGER REFERENCES runs,
  run TEXT NOT NULL,
  candidate INTEGER NOT NULL,
  task TEXT NOT NULL,
  made_at TEXT NOT NULL,
  verdict TEXT NOT NULL,
  won INTEGER NOT NULL,
  gain REAL,
  log_gain REAL,
  helped INTEGER NOT NULL,
  signs TEXT NOT NULL,
  sketch TEXT NOT NULL,
  diff_sketch TEXT NOT NULL,
  symptom TEXT NOT NULL,
  advice TEXT NOT NULL,
  diff TEXT NOT NULL
);
CREATE INDEX trials_by_lesson ON trials (lesson, made_at);
CREATE INDEX trials_by_run ON trials (own_run, candidate);
CREATE TABLE bands (
  band INTEGER NOT NULL,
  trial INTEGER NOT NULL,
  PRIMARY KEY (band, trial)
) WITHOUT ROWID;
CREATE TABLE winners (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  run TEXT NOT NULL,
  task TEXT NOT NULL,
  architecture TEXT NOT NULL,
  category TEXT NOT NULL,
  dtype TEXT NOT NULL,
  bottleneck TEXT NOT NULL,
  basis TEXT NOT NULL,
  baseline TEXT NOT NULL,
  signature TEXT NOT NULL,
  share REAL NOT NULL,
  record TEXT NOT NULL,
  code TEXT NOT NULL
);
CREATE INDEX winners_by_category ON winners (category);
CREATE INDEX winners_by_baseline ON winners (baseline);
CREATE INDEX winners_by_signature ON winners (signature);
CREATE TABLE recalls (
  run TEXT NOT NULL REFERENCES runs (id),
  lesson INTEGER NOT NULL REFERENCES lessons,
  PRIMARY KEY (run, lesson)
);
)"};

}  // namespace

std::span<const char* const> schema_migrations() { return migrations; }

}  // namespace warpsmith
