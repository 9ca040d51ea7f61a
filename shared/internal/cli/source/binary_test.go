package source

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/topk/topk/shared/internal/test/testkit"
)

var saleTime = time.Date(2026, 5, 7, 14, 2, 30, 0, time.UTC)

const saleEvent = `{"item_id":"café","timestamp":1778162550000,"weight":1200}`

func zstdOf(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func parquetOf[T any](t testing.TB, rows ...T) string {
	var b bytes.Buffer
	testkit.Must(t, parquet.Write(&b, rows, parquet.MaxRowsPerRowGroup(300)))
	return b.String()
}

type sale struct {
	SKU  string    `parquet:"sku,optional"`
	Time time.Time `parquet:"time,timestamp(microsecond)"`
	Qty  int64     `parquet:"qty"`
}

// formatted is a cell with a built-in format's id, or a format's code.
type formatted struct{ value, format any }

func workbookOf(t testing.TB, edit func(*excelize.File) error, rows ...[]any) string {
	book := excelize.NewFile()
	if edit != nil {
		testkit.Must(t, edit(book))
	}
	for y, row := range rows {
		for x, value := range row {
			name, _ := excelize.CoordinatesToCellName(x+1, y+1)
			var style excelize.Style
			if cell, ok := value.(formatted); ok {
				value = cell.value
				style.NumFmt, _ = cell.format.(int)
				if code, ok := cell.format.(string); ok {
					style.CustomNumFmt = &code
				}
			}
			id, err := book.NewStyle(&style)
			testkit.Must(t, err)
			testkit.Must(t, book.SetCellValue("Sheet1", name, value))
			testkit.Must(t, book.SetCellStyle("Sheet1", name, name, id))
		}
	}
	b, err := book.WriteToBuffer()
	testkit.Must(t, err)
	return b.String()
}

func saleWorkbook(t testing.TB, edit func(*excelize.File) error) string {
	return workbookOf(t, edit, []any{"SKU", "Date", "Qty"}, []any{"café", formatted{saleTime, 14}, 1200})
}

func TestZstd(t *testing.T) {
	packed := zstdOf("a\nb\n")
	check(t, []example{
		{name: "joined frames", text: zstdOf("a\n") + zstdOf("b\n"), want: items("a", "b")},
		{name: "from pzstd", text: zstdSkippableMagic + "\x00\x00\x00\x00" + packed, want: items("a", "b")},
		{name: "the inner extension", file: "a.csv.zst", text: zstdOf("url\na\n"), want: items("a")},
		{name: "cut short", text: packed[:len(packed)-6], stops: "cut short"},
		{name: "a huge window", text: zstdMagic + "\x00\xa8\x01\x00\x00", stops: "--long=31"},
		{name: "text that starts like it", text: "(a\nP*M\n", want: items("(a", "P*M")},
	})
}

func TestParquet(t *testing.T) {
	one := parquetOf(t, sale{"café", saleTime, 1200})
	many := make([]sale, 1000)
	var events []string
	for i := range many {
		many[i] = sale{"café", saleTime, 1200}
		events = append(events, saleEvent)
	}
	many[700].SKU, events[700] = "", "line 701: missing_item_id"
	check(t, []example{
		{name: "row groups", text: parquetOf(t, many...), want: events},
		{name: "gzipped", text: gzipped(one), want: []string{saleEvent}},
		{name: "among files in another encoding", text: one, options: Options{Encoding: charmap.Windows1252}, want: []string{saleEvent}},
		{name: "no rows", text: parquetOf[sale](t)},
		{name: "a long row", text: parquetOf(t, sale{SKU: strings.Repeat("x", maxRowBytes)}), want: []string{"line 1: malformed_row"}},
		{name: "cut short", text: one[:len(one)-9], stops: "cut short"},
		{name: "a damaged page", text: strings.ReplaceAll(one, "café", "cafè"), stops: "damaged at row 1"},
		{name: "another format", text: one, options: Options{Format: CLF}, stops: "this is Parquet"},
		{name: "not Parquet", text: "a\n", options: Options{Format: Parquet}, stops: "not in the parquet format"},
	})
}

func TestParquetTypes(t *testing.T) {
	type user struct {
		ID *int64 `parquet:"id"`
	}
	type row struct {
		Local    time.Time        `parquet:"time,timestamp(millisecond:local)"`
		Day      int32            `parquet:"on,date"`
		Spark    deprecated.Int96 `parquet:"spark"`
		Price    int64            `parquet:"price,decimal(3:10)"`
		Refund   [9]byte          `parquet:"refund,decimal(2:20)"`
		Unsigned uint64           `parquet:"unsigned"`
		Float    float32          `parquet:"float"`
		NaN      float64          `parquet:"nan"`
		Flag     bool             `parquet:"flag"`
		UUID     [16]byte         `parquet:"uuid,uuid"`
		Hash     []byte           `parquet:"hash"`
		User     user             `parquet:"user"`
		Tags     []string         `parquet:"tags,list"`
	}
	text := parquetOf(t, row{
		saleTime, 20580, deprecated.Int96{1e9, 0, julianEpoch + 20580}, 10000, [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 1},
		math.MaxUint64, 0.1, math.NaN(), true, [16]byte{15: 1}, []byte{0xff}, user{new(int64(1<<53 + 1))}, []string{"x", "y"},
	})
	check(t, []example{{text: text, options: Options{Records: true, Zone: time.FixedZone("", 3600)}, says: `lists and maps are not read: "tags"`, want: []string{
		`{"timestamp":1778158950000,"time":"2026-05-07 14:02:30","on":"2026-05-07","spark":"2026-05-07T00:00:01Z","price":"10","refund":"-2.55",` +
			`"unsigned":"18446744073709551615","float":"0.1","flag":"true","uuid":"00000000-0000-0000-0000-000000000001","hash":"ff","user.id":"9007199254740993"}`,
	}}})
}

func TestWorkbookCellsGiveTheirValues(t *testing.T) {
	for want, cell := range map[string]any{
		"007":                 "007",
		"00501":               formatted{501, "00000"},
		"4006381333931":       formatted{4006381333931, 11},
		"1234.5":              formatted{1234.5, `[Red]#,##0 "days"`},
		"0.3":                 math.Nextafter(0.3, 1),
		"2026-05-07":          formatted{46149, "mmm"},
		"2026-05-07 14:02:30": formatted{saleTime, "[$-407]dd/mm/yy"},
		"14:02:30":            formatted{saleTime, 18},
		"1.5":                 formatted{1.5, "[h]:mm"},
		"text":                formatted{"text", 14},
	} {
		check(t, []example{{name: want, text: workbookOf(t, nil, []any{"item"}, []any{cell}), want: items(want)}})
	}
}

func TestWorkbooks(t *testing.T) {
	notes := func(visible bool) func(*excelize.File) error {
		return func(book *excelize.File) error {
			_, _ = book.NewSheet("Empty")
			_, _ = book.NewSheet("Notes")
			_ = book.SetSheetCol("Notes", "B2", &[]any{"item", "a"})
			return book.SetSheetVisible("Notes", visible)
		}
	}
	report := workbookOf(t, nil, []any{"Sales"}, nil, []any{nil, "SKU", "Date", "Time", "Qty", "Note"},
		[]any{nil, "café", formatted{46149, 14}, formatted{0.585069444444444, 20}, formatted{1200, 3}, "two\nlines"}, nil,
		[]any{nil, "b", formatted{46149, 14}, formatted{0.5, 20}, formatted{2.5, 1}}, []any{nil, "Total", nil, nil, 1202.5})
	sold := []string{saleEvent}
	check(t, []example{
		{name: "a report", text: report, want: []string{saleEvent, "line 6: invalid_weight"}, says: "line 7 is a row of totals"},
		{name: "dates from 1904", want: sold, text: saleWorkbook(t, func(book *excelize.File) error {
			return book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
		})},
		{name: "a hidden sheet", text: saleWorkbook(t, notes(false)), want: sold},
		{name: "two sheets", text: saleWorkbook(t, notes(true)), stops: `"Sheet1", "Notes" all have rows; name one with --sheet`},
		{name: "a sheet with no item", text: saleWorkbook(t, notes(true)), options: named("sku"), want: sold, says: `reading only "Sheet1"`},
		{name: "a named sheet", text: saleWorkbook(t, notes(true)), options: Options{Sheet: "notes"}, want: items("a")},
		{name: "no such sheet", text: report, options: Options{Sheet: "x"}, stops: `the sheets are "Sheet1"`},
		{name: "no header", text: workbookOf(t, nil, []any{1, "a"}, []any{2}), options: Options{NoHeader: true, Columns: named("2").Columns}, want: []string{a, "line 2: missing_item_id"}},
		{name: "empty", text: workbookOf(t, nil)},
		{name: "cut short", text: report[:len(report)/2], stops: "cannot be read as an Excel workbook"},
		{name: "a damaged sheet", text: strings.Replace(stored(t, report), "<v>1200", "<v>1300", 1), stops: "checksum"},
	})
}

// stored zips a workbook again with no compression.
func stored(t testing.TB, workbook string) string {
	in, err := zip.NewReader(strings.NewReader(workbook), int64(len(workbook)))
	testkit.Must(t, err)
	var b bytes.Buffer
	out := zip.NewWriter(&b)
	for _, file := range in.File {
		from, _ := file.Open()
		to, _ := out.CreateHeader(&zip.FileHeader{Name: file.Name})
		_, err := io.Copy(to, from)
		testkit.Must(t, err)
	}
	testkit.Must(t, out.Close())
	return b.String()
}

func TestAPipedBinaryFileLeavesNoCopy(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, text := range []string{parquetOf(t, sale{"café", saleTime, 1200}), saleWorkbook(t, nil)} {
		example{want: []string{saleEvent}}.check(t, Input{Reader: strings.NewReader(text)})
		example{stops: "cut short"}.check(t, Input{Reader: strings.NewReader(gzipped(text)[:150])})
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
