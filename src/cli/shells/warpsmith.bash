# shellcheck shell=bash
# Completes warpsmith's commands, flags and values in bash, by asking the program.
_warpsmith() {
  local line=${COMP_LINE:0:COMP_POINT} words=() kind value
  # COMP_WORDS would be split at `:` and `=` too.
  # shellcheck disable=SC2162 # A backslash keeps a space in its word.
  read -a words <<<"$line"
  [[ $line != *[^\\]' ' ]] || words+=('')
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r value _; do COMPREPLY+=("${value#"$kept"}"); done
  } < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
  [[ $kind == files ]] || return 0
  # With no word of ours, bash completes the path by itself.
  compopt -o filenames -o default 2>/dev/null
  ((${#COMPREPLY[@]} == 0)) || mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
}
complete -F _warpsmith warpsmith
