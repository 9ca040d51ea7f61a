package cli_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/test/testkit"
	"github.com/topk/topk/shared/internal/test/testkit/harness"
)

func saveAs(t *testing.T, name, text string) {
	t.Helper()
	testkit.Must(t, os.WriteFile(name, []byte(text), 0o600))
}

func TestLabelsShowInLists(t *testing.T) {
	h := harness.New(t, "")
	asClient(t, h)
	h.Send(harness.Event{Item: "a", Weight: 30}, harness.Event{Item: "b", Weight: 20}, harness.Event{Item: "b", Weight: 7, Time: h.Now().Add(-90 * time.Minute)})
	h.Step()
	saveAs(t, "titles.csv", "item_id,title,url\na,Old,\nb,\x1b[2JBee,/b\na,Ay,\nc,Evil,javascript:alert(1)\n,Nothing,\n")
	clientSays(t, "labels titles.csv", 1, "2 labelled on board default", "line 5: item \"c\": url is", "line 6: item_id is missing", "the last one wins", "rows were rejected: 2")

	out := clientSays(t, "top --labels --compare previous", 0, "RANK  COUNT  WAS  PREVIOUS  ITEM  TITLE", "   1     30    -         0  a     Ay", "   2     20    1         7  b")
	if strings.Contains(out, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", out)
	}
	clientSays(t, "counts b unseen a --labels --csv", 0, "\n2,b,20,20,", "\n,unseen,0,0,,,", "\n1,a,30,30,Ay,,")
	clientSays(t, "count a --labels", 0, "30  a     Ay")
	clientSays(t, "labels --delete a b", 0, "a has no label")
	clientSays(t, "counts a b --labels", 0, "RANK  COUNT  ITEM\n")
	clientSays(t, "labels --board nothing titles.csv", 1, "there is no board")
	clientSays(t, "exact --labels", 2, "unknown flag")
}

func TestLabelFilesAsPeopleSaveThem(t *testing.T) {
	asClient(t, nil)
	const want = `{"item_id":"007","title":"Café, 1.000","url":"/c"}` + "\n"
	for _, c := range []struct{ flags, text string }{
		{"", "\ufeffSKU,Product Name,Link,Date\r\n007,\"Café, 1.000\",/c,soon\r\n\r\n"},
		{"", "id;name;description;url;price\n007;Café, 1.000;Long;/c;1.000\n"},
		{"", "# exported today\nItem ID\tTitle\tURL\n007\tCafé, 1.000\t/c\n"},
		{"--encoding windows-1252", "item_id,title,url\n007,\"Caf\xe9, 1.000\",/c\n"},
		{"--no-header --item 2 --title 1 --link 3", "\"Café, 1.000\",007,/c\n"},
		{"--item Artikel --title bezeichnung", "Artikel;Bezeichnung;URL\n007;Café, 1.000;/c\n"},
		{"--image none", `[{"item_id": "007", "title": "Café, 1.000", "url": "/c", "image": {"large": "x"}}]`},
		{"--title names.fr --link links.0", `{"id": "007", "names": {"fr": "Café, 1.000"}, "links": ["/c"]}`},
	} {
		saveAs(t, "labels.txt", c.text)
		if got := clientSays(t, "labels --dry-run labels.txt "+c.flags, 0); got != want {
			t.Errorf("%q: got %s", c.text, got)
		}
	}
	saveAs(t, "stdin", "id;title\n1,5;1.000\n2,25;1.234,50\n")
	clientSays(t, "labels --dry-run -", 0, `{"item_id":"1,5","title":"1.000"}`, `{"item_id":"2,25","title":"1.234,50"}`)
	saveAs(t, "stdin", "url,title\n/a,A\n")
	clientSays(t, "labels --dry-run -", 0, `{"item_id":"/a","title":"A","url":"/a"}`)
}

func TestAnUnclearLabelFileStoresNothing(t *testing.T) {
	asClient(t, nil)
	for _, c := range []struct{ flags, text, says string }{
		{"", "id,sku,title\n1,a,A\n", `both "id" and "sku" could be the item; name the right one with --item`},
		{"", "code,title\na,A\n", "name the column of ids with --item"},
		{"", "id,colour\na,red\n", "name a column with --title, --link or --image"},
		{"--title headline", "id,title\na,A\n", `--title names "headline"`},
		{"", "id,title\na,A\nb,Caf\xe9\n", "--encoding"},
	} {
		saveAs(t, "labels.csv", c.text)
		clientSays(t, "labels labels.csv "+c.flags, 1, c.says, "Nothing was stored")
	}
}
