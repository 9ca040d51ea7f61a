#!/bin/sh
# Installs OpenTofu, which validates the Terraform example, and a local mirror of the AWS provider in plugins/.
set -eu

prefix="${TOPK_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.tools}/opentofu"
[ -e "$prefix/.installed" ] && exit 0
if ! command -v micromamba >/dev/null; then
	echo "OpenTofu and its AWS provider come from conda-forge. Install micromamba (https://mamba.readthedocs.io), then run this again." >&2
	exit 1
fi
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge opentofu=1.11.5 terraform-provider-aws=6.46.0
touch "$prefix/.installed"
