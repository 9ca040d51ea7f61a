package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// clickHouseSettings are tried in turn, and the cheapest counts.
var clickHouseSettings = []struct{ name, json string }{
	{"defaults", `{}`},
	{"one thread", `{"async_insert":0,"max_threads":1,"input_format_parallel_parsing":0}`},
	{"async_insert", `{"async_insert":1,"wait_for_async_insert":1}`},
}

// clickHouseRun is what scripts/tools/clickhouse.js prints. Times are in microseconds.
type clickHouseRun struct {
	CPU, Wall time.Duration
	Events    int
	Top       []struct {
		Item  string
		Count uint64
	}
}

func (r clickHouseRun) leaders() (list []counted) {
	for _, item := range r.Top[:min(leaders, len(r.Top))] {
		list = append(list, counted{item.Item, item.Count})
	}
	return list
}

// clickHouse inserts a file of JSON lines. It runs in its client's process, so it pays for no HTTP.
func (b *bench) clickHouse(ctx context.Context, mode, file string, insertRows int, settings string) (got clickHouseRun, err error) {
	dir, err := os.MkdirTemp(b.scratch, "clickhouse")
	if err != nil {
		return got, err
	}
	defer os.RemoveAll(dir)
	script := filepath.Join(b.root, "scripts", "tools", "clickhouse.js")
	cmd := exec.CommandContext(ctx, "node", script, mode, dir, file, strconv.Itoa(insertRows), settings)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return got, fmt.Errorf("run ClickHouse: %w", err)
	}
	return got, json.Unmarshal(out, &got)
}

// timeClickHouse returns the run that took the least CPU, and the name of its settings.
func (b *bench) timeClickHouse(ctx context.Context, bodies [][]byte, insertRows int) (best run, name string, err error) {
	file, lines := filepath.Join(b.scratch, "events.json"), bytes.Join(bodies, nil)
	if err := os.WriteFile(file, lines, 0o600); err != nil {
		return best, "", err
	}
	defer os.Remove(file)
	for _, settings := range clickHouseSettings {
		got, err := b.clickHouse(ctx, "insert", file, insertRows, settings.json)
		if err != nil {
			return best, "", err
		}
		if sent := bytes.Count(lines, []byte("\n")); got.Events != sent {
			return best, "", fmt.Errorf("%d events were sent to ClickHouse and %d stored", sent, got.Events)
		}
		if r := (run{events: got.Events, wall: got.Wall * time.Microsecond, usage: usage{cpu: got.CPU * time.Microsecond}}); name == "" || r.cpu < best.cpu {
			best, name = r, settings.name
		}
	}
	return best, name, nil
}
