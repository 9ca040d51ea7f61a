#!/bin/sh
# Makes sure of DuckDB's command, which reads the archive and writes Parquet files in the integration tests.
set -eu

prefix="${TOPK_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.tools}/duckdb"
if "$prefix/bin/duckdb" --version >/dev/null 2>&1 || command -v duckdb >/dev/null; then
	exit 0
elif ! command -v micromamba >/dev/null; then
	echo "The tests need duckdb. Install it, or install micromamba (https://mamba.readthedocs.io), then run this again." >&2
	exit 1
fi
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge duckdb-cli=1.5
