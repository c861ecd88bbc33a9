warpsmith_tests(knowledge_base SQLite::SQLite3)
