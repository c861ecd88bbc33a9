# The package's own tests. Those that need PyTorch skip without it.
add_test(NAME python COMMAND sh -c "exec \"\${WARPSMITH_PYTHON:-python3}\" -B -m unittest discover --verbose -s tests -t ."
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/python)
