# bash completion for looptune. It needs the package bash-completion.

# Sets its caller's variables to what the command $1 takes. `values` has each option that takes a value.
_looptune_describe() {
  case $1 in
@GENERATED@
  esac
}

_looptune() {
  local cur prev words cword split
  _init_completion -s || return
  local command=looptune commands options takes_files word
  local -A values
  _looptune_describe "$command"
  for word in "${words[@]:1:cword-1}"; do
    if [[ $word == -- ]]; then
      _filedir
      return
    elif [[ $word && " $commands " == *" $word "* ]]; then
      command+=" $word"
      _looptune_describe "$command"
    fi
  done

  if [[ $prev == -* && ${values[$prev]+set} ]]; then
    case ${values[$prev]} in
    FILE) _filedir ;;
    DIR) _filedir -d ;;
    *) mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "${values[$prev]}" -- "${cur##*,}") ;;
    esac
  elif [[ $cur == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$cur")
    [[ ${COMPREPLY-} != *= ]] || compopt -o nospace
  elif $takes_files; then
    _filedir
  else
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$cur")
  fi
}

complete -F _looptune looptune
