#!/bin/sh
# Unpacks Debian's nginx, syslog-ng and Prometheus, which cache, ship and scrape in the integration tests.
# Installing them would start services, and replace the machine's syslog daemon.
set -eu

prefix="${TOPK_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.tools}/debian"
packages="nginx-light nginx syslog-ng-core syslog-ng-mod-http prometheus"
[ "$(cat "$prefix/.installed" 2>/dev/null)" = "$packages" ] && exit 0
if ! command -v apt-get >/dev/null; then
	echo "The tests need nginx, Prometheus, and syslog-ng with its http module. Without Debian's apt-get, their tests are skipped." >&2
	exit 0
fi
apt-cache show syslog-ng-core >/dev/null 2>&1 || apt-get update -qq
rm -rf "$prefix"
mkdir -p "$prefix"
cd "$prefix"
# shellcheck disable=SC2086 # The names are meant to split.
missing=$(apt-get install --simulate --no-install-recommends $packages | awk '$1 == "Inst" { print $2 }')
# shellcheck disable=SC2086
apt-get download -qq -o APT::Sandbox::User="$(id -un)" $packages $missing
for deb in *.deb; do
	dpkg-deb --extract "$deb" .
	rm "$deb"
done
echo "$packages" >.installed
