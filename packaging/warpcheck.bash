# Bash completion for warpcheck. The commands and options come from its --help.
# shellcheck shell=bash

_warpcheck_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

_warpcheck() {
    local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} commands topic=() help
    commands=$("$program" --help | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p')
    if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        topic=("${COMP_WORDS[1]}")
    elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1}" == *" --tool"* ]]; then
        topic=(--tool memcheck)
    fi
    COMPREPLY=()
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    --checks) _warpcheck_offer "all none memory uninit race sync api leak nan" ;;
    explain) _warpcheck_offer "$("$program" explain | cut -d ' ' -f 1)" ;;
    help) _warpcheck_offer "$commands" ;;
    --engine) _warpcheck_offer "auto cpu gpu" ;;
    --deep) _warpcheck_offer "auto first all none" ;;
    --tool) _warpcheck_offer "memcheck racecheck initcheck synccheck" ;;
    *)
        if [[ $word == -* ]]; then
            help=$("$program" "${topic[@]}" --help)
            _warpcheck_offer "$(grep -oE '^ +--[a-z-]+' <<<"$help")"
        elif ((COMP_CWORD == 1)) && [[ $word != */* ]]; then
            _warpcheck_offer "$commands"
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
        fi
        ;;
    esac
}

complete -o default -o filenames -F _warpcheck warpcheck
