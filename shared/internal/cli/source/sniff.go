package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	blanks = " \t\r\n"
	// headerDepth is how many lines down a header may be.
	headerDepth = 50
)

var (
	jsonStart           = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[{\]])`)
	jsonLine            = regexp.MustCompile(`^\s*\{\s*"[^"]*"\s*:`)
	commentLine         = regexp.MustCompile(`^"?#(\W|$)`)
	separatorLine       = regexp.MustCompile(`(?i)^"?sep=([^"\s\w]|\t)"?[,;\t ]*$`)
	compressedExtension = regexp.MustCompile(`\.(gz|zstd?)$`)
	formatOf            = map[string]string{".json": JSON, ".ndjson": JSON, ".jsonl": JSON, ".csv": CSV, ".tsv": TSV, ".tab": TSV}
	otherFormats        = map[string]string{
		"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook", "BZh91AY": "bzip2 data", "\xfd7zXZ": "xz data",
		gzipMagic: "compressed twice", zstdMagic: "compressed twice",
	}
)

// shape is how an input is laid out.
type shape struct {
	format    string
	separator string
	// skip counts the lines above the header, or above the first row if header is nil.
	skip   int
	header []string
	// padded means that spaces after a separator are not part of the cell.
	padded bool
}

func looksLikeJSON(sample []byte) bool { return jsonStart.Match(sample) }

func (r *reader) sniff(sample []byte) (shape, error) {
	if err := checkText(sample); err != nil {
		return shape{}, err
	}
	lines := firstLines(sample)
	named := r.format()
	format := named
	if format == "" {
		format = guessFormat(r.in.Name, sample, lines)
	}
	switch {
	case format == Parquet || format == XLSX:
		return shape{}, fmt.Errorf("this is not in the %s format", format)
	case format != "" && format != CSV && format != TSV:
		return shape{format: format}, nil
	case len(bytes.Trim(sample, blanks)) == 0:
		return shape{format: JSON}, nil
	}
	s, err := r.sniffTable(lines, format != "" || r.namesColumns())
	if named == "" && (!r.NoHeader || r.Columns[Item] == "") {
		err = cmp.Or(refuseAccessLog(lines, s), err)
	}
	return s, err
}

func checkText(sample []byte) error {
	for magic, what := range otherFormats {
		if bytes.HasPrefix(sample, []byte(magic)) {
			return fmt.Errorf("this is %s; unpack it or export it as CSV or JSON", what)
		}
	}
	if zeros := bytes.Count(sample, []byte{0}); zeros > 2 && zeros > len(sample)/50 {
		return errors.New("this is not UTF-8 text; if it is UTF-16 with no byte-order mark, add --encoding utf-16le or utf-16be")
	}
	return nil
}

// firstLines leaves out the content of lines too long to be a header.
func firstLines(sample []byte) []string {
	var lines []string
	for line := range bytes.Lines(sample) {
		lines = append(lines, strings.TrimRight(string(line[:min(len(line), chunkBytes)]), "\r\n"))
		if len(lines) == 2*headerDepth {
			break
		}
	}
	return lines
}

// guessFormat prefers content that looks like JSON to any extension. It returns "" for text that may be a table or a list.
func guessFormat(name string, sample []byte, lines []string) string {
	byName := formatOf[filepath.Ext(compressedExtension.ReplaceAllString(strings.ToLower(name), ""))]
	// A log that was cut by size starts in the middle of a line.
	if looksLikeJSON(sample) || byName == "" && len(lines) > 1 && jsonLine.MatchString(lines[1]) {
		return JSON
	}
	return byName
}

// sniffTable finds the separator and the header. Unless the text is known to be a table, it may be a list.
func (r *reader) sniffTable(lines []string, known bool) (shape, error) {
	separators := []string{",", ";", "\t", "|"}
	first := 0
	if r.Format == TSV {
		separators = []string{"\t"}
	}
	if m := separatorLine.FindStringSubmatch(lines[0]); m != nil {
		separators = []string{m[1]}
		first = 1
		known = true
	}
	if r.Delimiter != "" {
		separators = []string{r.Delimiter}
	}
	even := r.evenSeparator(lines[first:], separators)
	if r.NoHeader {
		separator := cmp.Or(even, separators[0])
		return shape{format: CSV, separator: separator, skip: first, padded: separator == " "}, nil
	}
	if r.Records && (known || even != "") && slices.ContainsFunc(lines[first:], func(line string) bool { return !isBlank(line) && !commentLine.MatchString(line) }) {
		return r.recordsHeader(lines, first, separators), nil
	}
	if s, ok := r.findHeader(lines, first, separators, even, known); ok {
		return s, nil
	}
	rows := slices.DeleteFunc(slices.Clone(lines[first:]), isBlank)
	// Comments above a table say nothing of its shape.
	if below := slices.IndexFunc(rows, func(line string) bool { return !commentLine.MatchString(line) }); below > 0 {
		rows = rows[below:]
		even = r.evenSeparator(rows, separators)
	}
	if len(rows) == 0 || !known && (even == "" || len(rows) < 2) {
		return shape{format: Lines}, nil
	}
	return shape{}, r.errNoHeader(r.likelyHeader(rows, separators))
}

// likelyHeader is the first row that fills as many cells as most rows have, which passes over titles.
func (r *reader) likelyHeader(rows []string, separators []string) []string {
	separator, width, _ := r.commonWidth(rows, separators)
	separator = cmp.Or(separator, separators[0])
	for _, row := range rows {
		// An index column has no name.
		if cells := r.split(row, separator); len(cells) >= width && filled(cells) >= max(width-1, min(width, 2)) {
			return cells
		}
	}
	return r.split(rows[0], separator)
}

func (r *reader) errNoHeader(cells []string) error {
	wanted := "no column has a usual name for the item"
	if name := r.Columns[Item]; name != "" {
		wanted = fmt.Sprintf("no column is named %q", name)
	}
	fix := "Name the column with --item; with no header add --no-header and give its number"
	if r.Delimiter == "" {
		fix += "; if each whole line is an id, use --format lines"
	}
	return fmt.Errorf("%s; the header seems to be %s. %s", wanted, quoteAll(cells), fix)
}

// evenSeparator is the one that cuts four lines in five into the same number of cells, if any does.
func (r *reader) evenSeparator(lines []string, separators []string) string {
	rows := slices.DeleteFunc(slices.Clone(lines), isBlank)
	separator, _, n := r.commonWidth(rows, separators)
	if 5*n < 4*len(rows) {
		return ""
	}
	return separator
}

// commonWidth finds the separator that cuts the most rows, n, into one number of cells above 1.
func (r *reader) commonWidth(rows []string, separators []string) (best string, width, n int) {
	for _, separator := range separators {
		widths := map[int]int{}
		for _, row := range rows {
			cells := len(r.split(row, separator))
			widths[cells]++
			// On a tie the later, rarer separator wins: commas also occur in numbers and in text.
			if cells > 1 && widths[cells] >= n {
				best = separator
				width = cells
				n = widths[cells]
			}
		}
	}
	return best, width, n
}

// findHeader picks the line and separator that give an item's column and the most other known names.
func (r *reader) findHeader(lines []string, first int, separators []string, even string, known bool) (shape, bool) {
	var best shape
	var bestScore, bestNames int
	top := true // Only blank lines are above.
	for i := first; i < min(len(lines), headerDepth); i++ {
		for _, separator := range separators {
			cells := r.split(lines[i], separator)
			names, rank := r.knownNames(cells)
			// A list of words may well hold "title" or "page, id".
			convincing := names > 1 || top && rank < 2 || known && (top || rank < 2 || len(cells) > 1) || top && separator == even
			// One word above rows of several cells is a title.
			title := len(cells) == 1 && even != "" && (!top || rank > 0)
			if rank < 0 || !convincing || title {
				continue
			}
			if score := 2*names + min(len(cells)-1, 1); score > bestScore {
				if bestNames > 1 && best.skip < i {
					r.warn("line %d looks like a header too, and its table is skipped; to count it, send it as a file of its own", best.skip+1)
				}
				best = shape{format: CSV, separator: separator, skip: i, header: cells, padded: isPadded(lines[i], separator)}
				bestScore, bestNames = score, names
			}
		}
		top = top && isBlank(lines[i])
	}
	return best, bestScore > 0
}

// knownNames counts the fields that cells name. The rank is that of the item's name, or -1.
func (r *reader) knownNames(cells []string) (count, rank int) {
	rank = -1
	named := map[Field]bool{}
	for _, cell := range cells {
		m := meaningOf(cell)
		if m.rank >= 0 && r.Columns[m.field] != "" {
			m.rank = -1
		}
		for field, name := range r.Columns {
			if name != "" && sameName(name, cell) {
				m = meaning{Field(field), 0}
			}
		}
		if m.rank < 0 {
			continue
		}
		named[m.field] = true
		if m.field == Item && (rank < 0 || m.rank < rank) {
			rank = m.rank
		}
	}
	return len(named), rank
}

func isPadded(line string, separator string) bool {
	n := strings.Count(line, separator)
	return separator == " " || n > 0 && separator != "\t" && strings.Count(line, separator+" ") == n
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
