package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	ruleRecords = 1_500_000
	ruleRounds  = 5
)

// The rules are those of the recipe for a web log, except that every record passes the where, so each makes three rows.
const (
	plainBoards = "boards: {default: {}, talkers: {}, bytes: {}, failing: {}}"
	ruledBoards = `
boards:
  default: {}
  talkers: {source: web, rules: {item: ip}}
  bytes: {source: web, rules: {item: path(uri), weight: bytes}}
  failing: {source: web, rules: {where: status >= 500, item: method + " " + path(uri)}}`
)

// webLog returns the same counts in two forms: log records, and three events for each. Every body has requestEvents lines.
func webLog(now time.Time) (records, events [][]byte) {
	addresses, pages := newZipf(1, 1<<24), newZipf(0.8, billion)
	var record []byte
	var plain [3][]byte
	for n := 1; n <= ruleRecords; n++ {
		a, size := addresses.next(), 200+pages.random.IntN(50_000)
		ip, page := fmt.Sprintf("10.%d.%d.%d", a>>16&255, a>>8&255, a&255), "/v/"+string(appendID(nil, pages.next()))
		at := now.UnixMilli() - int64(n%requestEvents)
		record = fmt.Appendf(record, `{"timestamp":%d,"ip":%q,"method":"GET","uri":"%s?ref=home","status":503,"bytes":%d}`+"\n", at, ip, page, size)
		plain[0] = fmt.Appendf(plain[0], `{"board":"talkers","timestamp":%d,"item_id":%q}`+"\n", at, ip)
		plain[1] = fmt.Appendf(plain[1], `{"board":"bytes","timestamp":%d,"item_id":%q,"weight":%d}`+"\n", at, page, size)
		plain[2] = fmt.Appendf(plain[2], `{"board":"failing","timestamp":%d,"item_id":"GET %s"}`+"\n", at, page)
		if n%requestEvents == 0 {
			records = append(records, record)
			events = append(events, plain[:]...)
			record = nil
			plain = [3][]byte{}
		}
	}
	return records, events
}

// rules lets the two forms take turns, and reports each one's median.
func (b *bench) rules(ctx context.Context, t *table) error {
	records, events := webLog(time.Now())
	var plain, ruled []time.Duration
	for range ruleRounds {
		first, firstErr := b.serverCPU(ctx, plainBoards, "", events)
		second, secondErr := b.serverCPU(ctx, ruledBoards, "source=web", records)
		if err := errors.Join(firstErr, secondErr); err != nil {
			return err
		}
		plain = append(plain, first/ruleRecords)
		ruled = append(ruled, second/ruleRecords)
	}
	ratio := float64(quantile(ruled, 0.5)) / float64(quantile(plain, 0.5))
	t.row("sent as\tCPU\tleast\tmost\ttarget")
	t.row("three plain events\t%d ns\t%d ns\t%d ns\t", quantile(plain, 0.5), plain[0], plain[ruleRounds-1])
	t.row("one record\t%d ns\t%d ns\t%d ns\t%.2fx; %s", quantile(ruled, 0.5), ruled[0], ruled[ruleRounds-1], ratio, checkTarget("no more", ratio <= 1))
	return nil
}

// serverCPU is all that a server uses from its start until the bodies are visible and in Parquet.
func (b *bench) serverCPU(ctx context.Context, settingsYAML, parameters string, bodies [][]byte) (time.Duration, error) {
	s, err := b.startServerWith(ctx, "data", settingsYAML)
	if err != nil {
		return 0, err
	}
	defer s.kill()
	s.parameters = parameters
	s.board = "failing"
	if err := s.load(ctx, bodies, ruleRecords); err != nil {
		return 0, err
	}
	s.http.CloseIdleConnections()
	return s.stop()
}
