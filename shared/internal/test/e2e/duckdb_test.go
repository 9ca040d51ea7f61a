//go:build integration

package e2e

import (
	"encoding/csv"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// DuckDB writes the input as Parquet, and reads the archive with the docs' query.
func TestIntegrationDuckDB(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	duckdb := fmt.Sprintf("duckdb() { %q -init offline.sql -csv -noheader \"$@\"; }\n", program(t, filepath.Join(tools, "duckdb/bin"), "duckdb", "duckdb.sh"))
	s.Write("offline.sql", "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;\n")
	s.Run(duckdb + `duckdb -c "COPY (SELECT 'é,' || i % 25 AS sku, now() - to_seconds(i % 600) AS ts, (i % 25)::DECIMAL(30, 3) AS qty
		FROM range(25000) AS r(i)) TO 'sales.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE 4096)"`)
	want := map[string]int{}
	for i := 15; i < 25; i++ {
		want[fmt.Sprint("é,", i)] = 1000 * i
	}

	server := s.Serve("topk serve")
	s.Run("XDG_CACHE_HOME=$PWD topk send sales.parquet")
	s.lists("window=24h&k=10", "", want)
	server.Stop()

	// The copies stand for rows that a retry archived twice.
	s.Run(`for f in topk-data/archive/events/*/*.parquet; do cp "$f" "$f.again.parquet"; done`)
	rows, err := csv.NewReader(strings.NewReader(s.Run(duckdb + snippet(t, "docs/how-to/analysts.md", "duckdb -c")))).ReadAll()
	must(t, err)
	got := map[string]int{}
	for _, row := range rows {
		got[row[0]], err = strconv.Atoi(row[1])
		must(t, err)
	}
	if !maps.Equal(got, want) {
		t.Errorf("DuckDB counted %v, want %v", got, want)
	}
}
