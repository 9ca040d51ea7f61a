package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

// idleFolder is a data folder with a few events, which no server has open.
func idleFolder(t *testing.T, yaml string) string {
	t.Helper()
	h := harness.New(t, yaml)
	asClient(t, nil)
	h.SetNow(time.Now().Add(-time.Minute))
	h.Send(harness.Event{Item: "007", Weight: 5}, harness.Event{Item: "Zoë", Weight: 4}, harness.Event{Item: "kept"})
	h.Step()
	testkit.Must(t, h.Close())
	return h.Dir
}

func TestEraseAsksFirstAndThenErasesAFilesIDs(t *testing.T) {
	dir := idleFolder(t, "")
	saveAs(t, "ids.txt", "\ufeff007\r\n\r\nZoë \r\n")
	erase := "erase --from-file ids.txt --data " + dir
	saveAs(t, "stdin", "")
	clientSays(t, erase, 1, `items (3): "007" "Zoë" "Zoë "`, "with and without", "nothing was erased")
	clientSays(t, "exact --window all --csv --data "+dir, 0, "1,007,5")
	saveAs(t, "stdin", "y\n")
	clientSays(t, erase, 0, "Erased 3 ids", "from 2 events in 1 archive file.", "Out of reach")
	if out := clientSays(t, "exact --window all --data "+dir, 0, "total 10", "kept"); strings.Contains(out, "007") || strings.Contains(out, "Zoë") {
		t.Errorf("the archive still lists them:\n%s", out)
	}
	clientSays(t, "erase --data "+dir, 1, "no erasure is unfinished")
}

func TestEraseReadsIDsFromTablesAndRefusesWhatIsUnclear(t *testing.T) {
	dir := idleFolder(t, "boards: {default: {}, readers: {count: actors}}")
	saveAs(t, "stdin", "no\n")
	for _, c := range []struct {
		flags, text string
		status      int
		says        string
	}{
		{"--as actor --column user_id", "Requested;User ID\n2026-05-07;0042\nsoon;1.000\n", 1, `actors (2): "0042" "1.000"`},
		{"--as group --column who.name", `[{"who": {"name": "a"}}, {"who": {"name": 7}}]`, 1, `groups and values (2): "group=7" "group=a"`},
		{"--board default", "item_id,weight\na,many\n", 1, `items (1): "a"`},
		{"", "a\n", 2, "add --as item or --as actor"},
		{"--as item", "\n", 1, "it has no ids"},
		{"--as item", "who,when\na,1\nb,2\n", 1, "Name the column with --column"},
		{"--as item", `{"item_id": "a"} {"other": "b"}`, 1, "has no id"},
		{"--as item --board absent", "a\n", 1, "there is no board absent"},
		{"--as actor", manyIDs(10_001), 1, "split them"},
		{"--dim author", "a\n", 2, "author=ann"},
	} {
		saveAs(t, "ids", c.text)
		clientSays(t, "erase --from-file ids --data "+dir+" "+c.flags, c.status, c.says)
	}
	clientSays(t, "erase --from-file - --data "+dir, 2, "add --yes")
	clientSays(t, "erase --item= --data "+dir, 2, "an id is empty")
}

func manyIDs(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "id%d\n", i)
	}
	return text.String()
}

func TestBackupOfAnIdleFolderNeverReplacesAnything(t *testing.T) {
	dir := idleFolder(t, "")
	backup := "backup --data " + dir + " "
	clientSays(t, backup+"new/copy", 0, "Copied")
	clientSays(t, "exact --window all --csv --data new/copy", 0, "1,007,5")
	clientSays(t, backup+"new/copy", 1, "is not empty")
	clientSays(t, backup+filepath.Join(dir, "copy"), 1, "inside the data folder")
	saveAs(t, "file", "")
	clientSays(t, backup+"file", 1, "name a new or empty folder")
	clientSays(t, "backup --data absent other", 1, "is not a topk data folder")
	clientSays(t, "backup copy", 2, "--data")

	testkit.Must(t, os.MkdirAll("interrupted/.partial/db", 0o700))
	clientSays(t, backup+"interrupted", 0, "Copied")
}
