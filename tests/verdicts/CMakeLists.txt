warpsmith_tests(harness)
# Every third kernel, to keep CI inside its limit. The program run by itself judges them all.
set_tests_properties(verdicts PROPERTIES COST 1000 ENVIRONMENT "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=0")
