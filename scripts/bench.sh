#!/bin/sh
# Builds the product and the benchmarks, and runs the figures that are named, or all. See docs/reference/performance.md.
set -eu

root="$(cd "$(dirname "$0")/.." && pwd)"
programs="$root/build/bench"
cd "$root"

sh scripts/setup/valkey.sh
valkey="$(PATH="${TOPK_TOOLS:-$root/.tools}/valkey/bin:$PATH" && (command -v valkey-server || command -v redis-server))"
clickhouse="${TOPK_TOOLS:-$root/.tools}/clickhouse"
[ -d "$clickhouse/node_modules/chdb" ] || npm install --prefix "$clickhouse" --no-audit --no-fund --ignore-scripts chdb@3.4.0
export NODE_PATH="$clickhouse/node_modules"
CGO_ENABLED=0 go build -tags lambda.norpc -o "$programs/" ./scripts/topk ./functions/...
go build -C shared/internal/test/bench -o "$programs/bench" .
exec "$programs/bench" -root "$root" -programs "$programs" -valkey "$valkey" "$@"
