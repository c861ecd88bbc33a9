#compdef warpsmith
# Completes warpsmith's commands, flags and values in zsh, by asking the program.
_warpsmith() {
  local -a lines choices
  local missed=1
  lines=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  # _describe wants VALUE:HELP.
  choices=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
  _describe warpsmith choices && missed=0
  if [[ $lines[1] == files ]]; then
    compset -P '--[^=]#='
    _files && missed=0
  fi
  return missed
}

# It is either loaded from $fpath or sourced.
if [[ $funcstack[1] == _warpsmith ]]; then _warpsmith "$@"; else compdef _warpsmith warpsmith; fi
