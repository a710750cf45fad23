# shellcheck shell=bash
# Completion for wavegauge. Every name comes from --help-long, so the two cannot disagree.

# Usage: _wavegauge_names HELP HEADING
_wavegauge_names() {
    sed -n "/^$2/,/^\$/s/^  \\([^ ][^ ]*\\).*/\\1/p" <<<"$1" | tr -d '[]'
}

_wavegauge() {
    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} help value names
    local commands command each

    # Bash splits --flag=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $flag == = ]]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    help=$("$1" --help-long 2>/dev/null) || return
    commands=$(_wavegauge_names "$help" Commands)
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        # The rest of the line is the command that `run` starts.
        if [[ $command == run && $each == -- ]]; then
            compopt -o default 2>/dev/null
            [[ $flag != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
        if [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$each"$'\n'* ]]; then
            command=$each
            help=$("$1" "$command" --help-long 2>/dev/null) || return
        fi
    done

    value=$(_wavegauge_names "$help" Options | awk -F= -v flag="$flag" '$1 == flag { print $2 }')
    [[ $flag != capture ]] || value=DIR

    case $value in
    DIR | FILE | SOCKET)
        compopt -o default 2>/dev/null
        return
        ;;
    NAME) names=$(_wavegauge_names "$help" Scenarios) ;;
    *'|'*) names=${value//|/ } ;;
    ?*) return ;;
    *)
        if [[ $word == -* ]]; then
            names=$(
                _wavegauge_names "$help" Options | cut -d= -f1
                _wavegauge_names "$help" Collectors | sed 's/.*/--collector.& --no-collector.&/'
            )
        elif [[ -z $command ]]; then
            names=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}

complete -F _wavegauge wavegauge
