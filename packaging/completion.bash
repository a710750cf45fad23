# shellcheck shell=bash
# Completion for wavegauge. Every name comes from --help, so that the two cannot disagree.

# Usage: _wavegauge_names HELP HEADING
_wavegauge_names() {
    sed -n "/^$2/,/^\$/s/^  \\([^ ][^ ]*\\).*/\\1/p" <<<"$1"
}

_wavegauge() {
    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} help value names

    # Bash splits --flag=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $flag == = ]]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    help=$("$1" --help 2>/dev/null) || return
    value=$(_wavegauge_names "$help" Options | awk -F= -v flag="$flag" '$1 == flag { print $2 }')
    [[ $flag != capture ]] || value=DIR

    case $value in
    DIR | FILE)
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
        else
            names=$(_wavegauge_names "$help" Commands)
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}

complete -F _wavegauge wavegauge
