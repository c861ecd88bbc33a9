# Completes warpsmith's commands, flags and values in fish, by asking the program.
function __warpsmith_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    string join \n -- $lines[2..]
    # For a command that it does not know, fish completes paths.
    test "$lines[1]" = files; and complete --do-complete "__warpsmith_paths $current"
end

complete --command warpsmith --no-files --arguments '(__warpsmith_complete)'
