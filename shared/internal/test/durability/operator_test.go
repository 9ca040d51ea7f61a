//go:build unix

package durability

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/topk/topk/shared/client"
	"github.com/topk/topk/shared/internal/test/testkit/residue"
)

func (l *load) snapshot() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

func TestABackupUnderLoadHasAllThatWasAcknowledgedAndPassesTheAudit(t *testing.T) {
	dir, load := t.TempDir(), startLoad(t)
	s := launch(t, dir)
	load.aim(s)
	// Some events are then in the archive's files, and some only on the stream.
	succeeds(t, "exact", "--data", dir)
	load.awaitMore()
	before := load.snapshot()
	backup := filepath.Join(t.TempDir(), "copy")
	succeeds(t, "backup", "--data", dir, backup)
	load.awaitMore()
	load.verify(s, dir)
	must(t, os.RemoveAll(dir))

	restored := launch(t, backup)
	url := restored.url()
	var list client.TopList
	eventually(t, "the backup's stream to be counted", func() bool {
		list = get[client.TopList](t, url+"/api/v1/topk?k=1000&window=all")
		return list.Total >= before.total() && get[client.Status](t, url+"/api/v1/status").LagSeconds == 0
	})
	// A clean stop counts whatever is left.
	restored.end(syscall.SIGTERM)
	url = launch(t, backup).url()
	counted := tally{}
	for _, item := range get[client.TopList](t, url+"/api/v1/topk?k=1000&window=all").Items {
		counted[item.ItemID] = item.MinCount
	}
	for item, final := range load.snapshot() {
		if counted[item] < before[item] || counted[item] > final {
			t.Fatalf("%s has %d in the backup; it had %d before, and %d in the end", item, counted[item], before[item], final)
		}
	}
	counted.checkArchive(t, backup, "default")
	wantAuditToPass(t, backup)
}

func wantAuditToPass(t *testing.T, dir string) {
	t.Helper()
	if out := succeeds(t, "audit", "--json", "--data", dir, "--to", time.Now().Add(time.Hour).Format(time.RFC3339)); !strings.Contains(out, "every board passed") {
		t.Errorf("the audit says:\n%s", out)
	}
}

func TestAnErasureKilledHalfWayUnderLoadLeavesNoTrace(t *testing.T) {
	dir, load := t.TempDir(), startLoad(t)
	config := filepath.Join(t.TempDir(), "topk.yaml")
	must(t, os.WriteFile(config, []byte("boards: {default: {}, people: {dedupe: true}, readers: {count: actors}}"), 0o600))
	s := launch(t, dir, "--config", config)
	load.aim(s)
	send := func(n int) {
		body := fmt.Sprintf(`{"board": "people", "item_id": "~ann", "event_id": "~ann/%d", "weight": 9} {"board": "people", "item_id": "a", "group": "^club", "event_id": %[1]d}
			{"board": "readers", "item_id": "a", "actor": "!ann"} {"board": "readers", "item_id": "a", "actor": "bob"}`, n)
		if status, response, err := post(s.url(), fmt.Sprint("people-", n), []byte(body)); status != http.StatusAccepted {
			t.Fatalf("%d %s %v", status, response, err)
		}
	}
	send(1)
	succeeds(t, "exact", "--data", dir)
	send(2)
	traces := residue.Traces{"~ann", "^club", "!ann"}

	erasing := process(t, "erase", "--data", dir, "--item", "~ann", "--group", "^club", "--actor", "!ann", "--yes")
	said := &server{}
	erasing.Stderr = said
	must(t, erasing.Start())
	eventually(t, "the id to be hidden", func() bool {
		return len(get[client.TopList](t, s.url()+"/api/v1/topk?board=people").Items) == 1 && strings.Contains(said.said(), "Hiding")
	})
	eventually(t, "the counts to be rewritten", func() bool { return strings.Contains(said.said(), "Waiting for the consumers and") })
	must(t, erasing.Process.Kill())
	s.end(syscall.SIGKILL)
	if erasing.Wait() == nil {
		t.Fatal("the erasure ended before it was killed")
	}
	if found, err := traces.InFolder(filepath.Join(dir, "archive")); len(found) == 0 {
		t.Fatalf("the archive has no id half way (%v)", err)
	}

	s = launch(t, dir, "--config", config)
	load.aim(s)
	if out, said, ok := command(t, "erase", "--data", dir); !ok || !strings.Contains(said, "Resuming") || !strings.Contains(out, "Out of reach") {
		t.Fatalf("topk erase says:\n%s%s", said, out)
	}
	// The files are read as the command left them, with no shutdown to tidy them.
	must(t, s.Process.Signal(syscall.SIGSTOP))
	found, err := traces.InFolder(dir)
	must(t, s.Process.Signal(syscall.SIGCONT))
	if len(found) > 0 || err != nil {
		t.Errorf("the ids are still in %q (%v)", found, err)
	}
	for board, want := range map[string][2]uint64{"people": {20, 2}, "readers": {4, 2}} {
		list := get[client.TopList](t, s.url()+"/api/v1/topk?window=all&board="+board)
		if list.Total != want[0] || len(list.Items) != 1 || list.Items[0].MinCount != want[1] || list.Items[0].ApproxCount != want[1] {
			t.Errorf("%s has %+v; want a total of %d, and only a with %d", board, list, want[0], want[1])
		}
	}
	load.verify(s, dir)
	wantAuditToPass(t, dir)
}
