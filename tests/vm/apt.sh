# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# An apt of our own, in a temporary folder: it needs no root and installs nothing.

apt_state=$(mktemp -d)
trap 'rm -rf "$apt_state"' EXIT

debian_sources() {
	mirror=${DEBIAN_MIRROR:-http://deb.debian.org}
	deb="deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	release=${1%-backports}
	echo "$deb $mirror/debian $release main"
	case $1 in
	*-backports) echo "$deb $mirror/debian $1 main" ;;
	sid) ;;
	*) echo "$deb $mirror/debian-security $1-security main" ;;
	esac
}

# apt_open SUITE ARCH: SUITE is one of Debian's, or "own" for this machine's sources.
apt_open() {
	rm -rf "${apt_state:?}"/*
	mkdir -p "$apt_state/lists/partial" "$apt_state/archives/partial" "$apt_state/none"
	: >"$apt_state/status"
	cat >"$apt_state/apt.conf" <<-END
		Dir::State "$apt_state";
		Dir::State::status "$apt_state/status";
		Dir::Cache "$apt_state";
		APT::Architecture "$2";
		APT::Architectures { "$2"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Debug::NoLocking "true";
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	END
	if [ "$1" != own ]; then
		debian_sources "$1" >"$apt_state/sources.list"
		cat >>"$apt_state/apt.conf" <<-END
			Dir::Etc::SourceList "$apt_state/sources.list";
			Dir::Etc::SourceParts "$apt_state/none";
			Dir::Etc::PreferencesParts "$apt_state/none";
		END
	fi
	# One unreachable third-party repository fails the update but need not stop the download.
	apt_get update >"$apt_state/update.log" 2>&1 || true
	case $1 in
	*-backports) echo "APT::Default-Release \"$1\";" >>"$apt_state/apt.conf" ;;
	esac
}

apt_get() {
	apt-get -c "$apt_state/apt.conf" -qq "$@"
}

# apt_closure PACKAGE...: these and all that they depend on.
apt_closure() {
	apt_get --simulate install "$@" >"$apt_state/plan" ||
		{ cat "$apt_state/update.log" >&2 && return 1; }
	awk '$1 == "Inst" { print $2 "=" substr($3, 2) }' "$apt_state/plan"
}

# apt_unpack DIR PACKAGE...: without the distribution's own modules, but for those that the
# file $kept_modules has patterns for.
# DIR/DEBIAN says which package and version holds each library, for dpkg-shlibdeps, and has each
# package's files in NAME.list and its source package in NAME.source.
apt_unpack() {
	into=$1
	shift
	mkdir -p "$into/DEBIAN"
	(cd "$apt_state/archives" && apt_get download "$@") ||
		{ cat "$apt_state/update.log" >&2 && return 1; }
	for archive in "$apt_state"/archives/*.deb; do
		record=$into/DEBIAN/$(dpkg-deb --field "$archive" Package)
		dpkg-deb --fsys-tarfile "$archive" | tar -xv -C "$into" --keep-directory-symlink \
			--no-same-owner --exclude='*.ko' --exclude='*.ko.*' >"$record.list"
		if [ -n "${kept_modules:-}" ] && [ "${record#*/DEBIAN/linux-image-}" != "$record" ]; then
			# A kernel may have one built in, or lack it.
			dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$into" --keep-directory-symlink \
				--no-same-owner --wildcards -T "$kept_modules" 2>/dev/null || true
		fi
		# shellcheck disable=SC2016 # dpkg-deb expands these
		dpkg-deb --show --showformat='${source:Package}=${source:Version}\n' "$archive" \
			>"$record.source"
		for list in shlibs symbols; do
			dpkg-deb --info "$archive" "$list" >>"$into/DEBIAN/$list" 2>/dev/null || true
		done
		rm "$archive"
	done
}

# new_root DIR: an empty tree with /usr merged.
new_root() {
	rm -rf "$1"
	for folder in bin sbin lib lib64; do
		mkdir -p "$1/usr/$folder"
		ln -s "usr/$folder" "$1/$folder"
	done
}
