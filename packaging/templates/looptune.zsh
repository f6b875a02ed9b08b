#compdef looptune

# Completes the words that follow the command $1.
_looptune_command() {
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a commands specifications
  case $1 in
@GENERATED@
  esac
  (( $#commands )) && specifications+=('1: :->command' '*:: :->rest')
  (( $#specifications )) || return
  _arguments -C $specifications && return
  case $state in
  command) _describe command commands ;;
  rest) _looptune_command "$1 $words[1]" ;;
  *) return 1 ;;
  esac
}

if (( $words[(i)--] < CURRENT )); then
  _files
else
  _looptune_command looptune
fi
