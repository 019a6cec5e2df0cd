# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for nvltop, nvlctl and nvld. Every word on offer comes from the program itself.

# A line for each option of "$@": its name and, if it takes one, the kind of its value.
_nvlfabric_options() {
	"$@" --help 2>/dev/null | sed -nE \
		-e 's/^  (-.), (--[a-z0-9-]+)( [A-Z][^ ]*)?.*/\1\3\n\2\3/p' \
		-e 's/^ {6}(--[a-z0-9-]+)( [A-Z][^ ]*)?.*/\1\2/p'
}

_nvlfabric_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${3-}" -W "$1" -- "$2")
}

# SYSTEM, or SYSTEM:JOB+FAULT+...
_nvlfabric_sim() {
	local part='/^Systems/,/^$/' typed=

	if [[ $cur == *:* ]]; then
		part='/^Jobs/,$'
		typed=${cur%"${cur##*[:+]}"}
	fi
	_nvlfabric_offer "$("$@" --sim list 2>&1 | sed -nE "${part}s/^  ([a-z0-9-]+) .*/\1/p")" \
		"${cur#"$typed"}" "$typed"
	__ltrim_colon_completions "$cur"
}

# _nvlfabric_value OPTION KIND COMMAND...
_nvlfabric_value() {
	local option=$1 kind=$2 names

	shift 2
	case $option:$kind in
	--sim:*)
		_nvlfabric_sim "$@"
		;;
	--source:*)
		names=$("$@" --help | tr -d '\n' | sed -E 's/.*--source NAME[^:]*:([a-z, ]*).*/\1/')
		_nvlfabric_offer "${names//,/ }" "$cur"
		;;
	--threshold:*)
		names=$("${1%nvl*}nvlctl" check --list-thresholds 2>/dev/null |
			sed -nE 's/^([a-z_]+) = .*/\1=/p')
		_nvlfabric_offer "$names" "$cur"
		compopt -o nospace 2>/dev/null
		;;
	--user:*)
		mapfile -t COMPREPLY < <(compgen -u -- "$cur")
		;;
	*:DIR)
		_filedir -d
		;;
	*:FILE | *:PATH)
		_filedir
		;;
	esac
}

_nvlfabric() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split options kind i
	local -a command=("${1/#\~\//$HOME/}")

	_init_completion -s -n : || return

	if [[ $1 == *nvlctl ]]; then
		if ((cword == 1)) && [[ ${words[1]} != -* ]]; then
			_nvlfabric_offer "$("${command[0]}" --help |
				sed -nE 's/^  ([a-z-]+) .*/\1/p')" "$cur"
			return
		fi
		[[ ${words[1]} == -* ]] && command+=(show) || command+=("${words[1]}")
	fi

	# What follows "nvlctl stat --" is a command line of its own.
	if [[ ${command[1]-} == stat ]]; then
		for ((i = 2; i < COMP_CWORD; i++)); do
			if [[ ${COMP_WORDS[i]} == -- ]]; then
				_command_offset $((i + 1))
				return
			fi
		done
	fi

	options=$(_nvlfabric_options "${command[@]}")
	kind=$(awk -v option="$prev" '$1 == option { print $2 }' <<<"$options")
	if [[ $kind ]]; then
		_nvlfabric_value "$prev" "$kind" "${command[@]}"
	elif [[ $cur == -* ]]; then
		_nvlfabric_offer "$(awk '/^--/ { print $1 }' <<<"$options")" "$cur"
	else
		case $("${command[@]}" --help 2>/dev/null | sed -n '1s/.*OPTION\.\.\.\]//p') in
		*DIR*) _filedir -d ;;
		" [PART]") ;;
		?*) _filedir ;;
		esac
	fi
}

complete -F _nvlfabric nvlctl nvld nvltop
