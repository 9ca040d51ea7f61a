//go:build integration

package rehearsal

import (
	"fmt"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"github.com/topk/topk/infra/internal/synth"
	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/settings"
)

const adoptSettings = `
name: adopting
lanes: 2
boards:
  default: {windows: [all]}
  fans: {windows: [all], count: actors}
aws: {memory_mb: {max: 512}, %s}
`

func TestIntegrationANewStackAdoptsTheTableAndBucket(t *testing.T) {
	own := synth.Default(t)
	table, bucket := own.Find("AWS::DynamoDB::Table", "").ID, strings.ToLower(own.Find("AWS::S3::Bucket", "").ID)
	// The emulator's sequence numbers grow with a stream's time of creation. This order gives the new stream the lower ones.
	second := create(t, currentBuild(t, fmt.Sprintf(adoptSettings, fmt.Sprintf("adopt: {table: %s, bucket: %s}", table, bucket))))
	first := deployStack(t, fmt.Sprintf(adoptSettings, "shards: 2"))
	firehose := first.startFirehose()

	views := []event{{ItemID: "a", Weight: 3}, {ItemID: "b", Weight: 2}, {ItemID: "c", Weight: 1}}
	fans := []event{{ItemID: "a", Actor: "ann", Weight: 1}, {ItemID: "a", Actor: "bob", Weight: 1}, {ItemID: "b", Actor: "ann", Weight: 1}}
	for range 8 { // Enough for both shards to have a checkpoint.
		first.post(t, "", views)
	}
	counted := slices.Repeat(views, 8)
	first.post(t, "board=fans", fans)
	first.awaitTop(t, "window=all", counted, 10)
	// These reach the bucket but not the table, as do the events after a restored table's point in time.
	gap := []event{{ItemID: "a", Weight: 100}, {ItemID: "gap", Weight: 50}}
	first.post(t, "", gap)
	check(t, firehose.flush())
	first.retireAll()
	t.Cleanup(second.retireAll) // They must end before the first stack's emulators do.

	firehose = second.inherit(firehose)
	second.post(t, "", views)
	counted = append(counted, views...)
	fans = append(fans, event{ItemID: "b", Actor: "cyd", Weight: 1})
	second.post(t, "board=fans", fans)
	fans = append(fans, fans[:3]...)
	check(t, second.catchUp())
	if old, fresh := lastSequence(first), lastSequence(second); fresh.Cmp(old) >= 0 {
		t.Fatalf("the new stream is at %s, past the checkpoint at %s, so nothing could be mistaken for a redelivery", fresh, old)
	}

	t.Run("the old key reads counts that continue, and no actor counts again", func(t *testing.T) {
		for board, events := range map[string][]event{"default": counted, "fans": fans} {
			second.eventually(t, func() error {
				var list client.TopList
				check(t, second.get("topk?window=all&board="+board, &list))
				return isExact(list, events, 10)
			})
		}
	})
	t.Run("doctor passes the pipeline, and says what a restored table lacks", func(t *testing.T) {
		second.during(second.catchUp, func() {
			out, err := second.topk("doctor", "--stack", second.name, "--no-archive")
			if err == nil || !strings.Contains(out, "ok    lists") || !strings.Contains(err.Error(), "update-time-to-live --table-name "+table) {
				t.Errorf("got %s, %v; want every stage but the last to pass", out, err)
			}
			t.Log(err)
		})
	})
	t.Run("a replay closes the gap, and leaves no backlog of the old stream", func(t *testing.T) {
		second.startStepFunctions()
		check(t, firehose.flush())
		tick := func() error {
			// A new instance stores its lists at once, which the check would otherwise wait a minute for.
			second.function("Aggregator").retire()
			return second.catchUp()
		}
		second.during(tick, func() {
			if out, err := second.topk("replay", "--stack", second.name, "--wait", "1s"); err == nil || !strings.Contains(err.Error(), "switch --force") {
				t.Errorf("got %s, %v; want totals that differ", out, err)
			}
			_, err := second.topk("replay", "switch", "--force", "--stack", second.name)
			check(t, err)
		})
		second.awaitTop(t, "window=all", append(counted, gap...), 10)
		second.awaitTop(t, "window=all&board=fans", fans, 10)
		var status client.Status
		check(t, second.get("status", &status))
		if status.LagSeconds != 0 {
			t.Errorf("the counts are %v s behind", status.LagSeconds)
		}
	})
}

func (c *cloud) retireAll() {
	for _, f := range c.functions {
		f.retire()
	}
}

// inherit gives the stack another's table, bucket and key, and returns its own Firehose.
// The table is as a restore leaves it: the emulator has no TTL, and knows nothing of backups.
func (c *cloud) inherit(old *firehose) *firehose {
	table := old.cloud.services["dynamodb"]
	c.services["dynamodb"] = service{needs: table.needs, handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if operation(r) == "DescribeContinuousBackups" {
			respond(w, http.StatusOK, parse([]byte(`{"ContinuousBackupsDescription": {"PointInTimeRecoveryDescription": {"PointInTimeRecoveryStatus": "DISABLED"}}}`)))
			return
		}
		table.handler.ServeHTTP(w, r)
	})}
	c.services["s3"] = old.cloud.services["s3"]
	c.key = old.cloud.key
	return &firehose{cloud: c, bucket: old.bucket, s3: old.s3, taken: map[string][]types.Record{}}
}

// lastSequence is the number of the last record that the consumer was given from the first shard.
func lastSequence(c *cloud) *big.Int {
	records := c.stream.delivered[*c.stream.shards()[0].ShardId]
	if len(records) == 0 {
		c.t.Fatal("the first shard has had no record")
	}
	n, _ := new(big.Int).SetString(*records[len(records)-1].SequenceNumber, 10)
	return n
}

// checkNewCatalog leaves Glue as a stack that adopts the bucket finds it: with no partitions, and with empty watermarks.
func (a *archived) checkNewCatalog(t *testing.T) {
	query := func(format string, args ...any) [][]string {
		rows, err := a.trino.query(fmt.Sprintf(format, args...))
		check(t, err)
		return rows
	}
	const (
		daily  = `SELECT board, count(*), sum(total), sum(returned) FROM daily_counts GROUP BY 1 ORDER BY 1`
		clicks = `SELECT count(*) FROM events WHERE board = 'clicks'`
	)
	totals := query(daily)
	for table, column := range map[string]string{"daily_parts": "received_day", "daily_late": "day_key", "event_repeats": "arrival_hour"} {
		for _, row := range query(`SELECT %s FROM "%s$partitions"`, column, table) {
			query(`CALL system.unregister_partition('%s', '%s', ARRAY['%s'], ARRAY['%s'])`, a.trino.database, table, column, row[0])
		}
	}
	query(`CREATE OR REPLACE VIEW watermarks AS %s`, deploy.ArchiveOf(settings.Default()).Watermarks.SQL)
	if rows := query(daily); len(rows) > 0 {
		t.Fatalf("the catalog still has %v", rows)
	}

	for _, table := range []string{"daily_parts", "daily_late"} {
		// This is Trino's MSCK REPAIR TABLE.
		query(`CALL system.sync_partition_metadata('%s', '%s', 'ADD')`, a.trino.database, table)
	}
	a.want(t, daily, totals)
	a.want(t, clicks, [][]string{cells(len(a.boards["clicks"]))})

	// The next audit has a day to store, and writes beside the old files.
	a.editJSON("archive", "marks", func(state map[string]any) {
		state["next_day"] = must(time.Parse(time.RFC3339, state["next_day"].(string))).Add(-day)
	})
	_, err := a.audit()
	check(t, err)
	a.want(t, `SELECT repeats_until <> '' AND late_until <> '' FROM watermarks`, [][]string{{"true"}})
	a.want(t, daily, totals)
	a.want(t, clicks, [][]string{cells(len(a.boards["clicks"]))})
}
