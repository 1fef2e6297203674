# Bash completion for warpwise. It asks the command for its subcommands, options and GPUs.
_warpwise() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 choices= i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] && return # the user's program and its files
    done
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help |
            awk '/^Commands:/, /^$/ { if (/^ /) print $1 }')"
    elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -En 's/^  (-., | {4})(--[a-z0-9-]+).*/\2/p')
    elif [[ $previous == --gpu || $previous == gpus ]]; then
        # After the last comma, if there is one.
        choices=$("$program" gpus --json - | sed -En 's/^ *"name": "([[:alnum:]]+)",?$/\1/p')
        mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _warpwise warpwise
