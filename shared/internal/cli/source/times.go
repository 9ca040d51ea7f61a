package source

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/topk/topk/shared/internal/base/fault"
	"github.com/topk/topk/shared/internal/model/event"
	"github.com/topk/topk/shared/internal/model/timestamp"
)

var (
	looksLikeTime = regexp.MustCompile(`^\s*(\d{1,4}[-/]\w{1,3}[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4}|1\d{9}(\d{3})?$)`)
	numericDate   = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d?)\.?(?:(?:,? +|T)(.*))?$`)
	dayMonthName  = regexp.MustCompile(`^(?:\pL+,? )?(\d\d?)(?:st|nd|rd|th|\.)?[-/ ](\pL{3,9})\.?,?[-/ ](\d{4}|\d\d)(?:(?:,? +(?:at |@ )?|T)(.*))?$`)
	monthNameDay  = regexp.MustCompile(`^(?:\pL+,? )?(\pL{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})(?:,? +(?:at |@ )?(.*))?$`)
	twelveHours   = regexp.MustCompile(`(?i)^(\d\d?)(:[\d:.]+)? ?([ap])\.?m\.?(.*)$`)
	plainNumber   = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?([eE]\+?\d+)?$`)
)

const clfTime = "02/Jan/2006:15:04:05 -0700"

// time parses the API's formats and those of spreadsheets, to epoch milliseconds.
func (r *reader) time(text string) (int64, error) {
	// Epoch seconds from 2001 on, and milliseconds.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 1e9 && n < 1e13 && !timestamp.IsCompactDate(text) {
		return timestamp.FromEpoch(n), nil
	}
	if t, ok := r.quickTime(text); ok && t.Unix() >= 0 {
		return t.UnixMilli(), nil
	}
	standard, err := r.standardTime(norm.NFKC.String(text))
	if err != nil {
		return 0, err
	}
	ms, err := timestamp.ParseIn(standard, r.zone())
	if err != nil {
		return 0, rowErrorf(event.CodeInvalidTime, "%s is not a time from 1970 on; "+
			"write it like 2026-05-07 14:02:30, with any zone as an offset such as +02:00", fault.Quote(text))
	}
	return ms, nil
}

// quickTime is the fast path for the commonest formats. The regular expressions cost ten times as much.
func (r *reader) quickTime(text string) (time.Time, bool) {
	if len(text) == len(clfTime) && text[len("02/Jan/2006")] == ':' {
		t, err := time.Parse(clfTime, text)
		return t, err == nil
	}
	date, clock, _ := strings.Cut(text, " ")
	if len(date) > len(time.DateOnly) && date[len(time.DateOnly)] == 'T' {
		t, err := time.Parse(time.RFC3339Nano, text)
		return t, err == nil
	}
	day, known := r.days[date]
	if !known {
		return day, false
	}
	zone := r.zone()
	layout := "15:04"
	if rest, ok := strings.CutSuffix(clock, " UTC"); ok {
		zone, clock = time.UTC, rest
	}
	if strings.Count(clock, ":") == 2 {
		layout = time.TimeOnly
	}
	t, err := time.Parse(layout, cmp.Or(clock, "00:00"))
	if err != nil {
		return t, false
	}
	return timestamp.InZone(time.Date(day.Year(), day.Month(), day.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC), zone)
}

// cacheDay caches the date for quickTime, if the first word of text is the whole date.
func (r *reader) cacheDay(text, clock, standard string) {
	word, rest, _ := strings.Cut(text, " ")
	if rest != clock || len(r.days) >= maxCached {
		return
	}
	date, _, _ := strings.Cut(standard, " ")
	if day, err := time.Parse("2006-1-2", date); err == nil {
		r.days[strings.Clone(word)] = day
	}
}

func (r *reader) zone() *time.Location { return cmp.Or(r.Zone, time.UTC) }

// standardTime rewrites a time in a format of the timestamp package. It leaves an unknown format unchanged.
func (r *reader) standardTime(text string) (string, error) {
	if m := plainNumber.FindStringSubmatch(text); m != nil {
		return r.numberAsTime(text, m[1], m[2], m[3])
	}
	if m := numericDate.FindStringSubmatch(text); m != nil {
		standard, err := r.numericDate(text, m)
		if err == nil {
			r.cacheDay(text, m[5], standard)
		}
		return standard, err
	}
	if m := dayMonthName.FindStringSubmatch(text); m != nil {
		return joinTime(m[3], monthNumber(m[2]), m[1], m[4]), nil
	}
	if m := monthNameDay.FindStringSubmatch(text); m != nil {
		return joinTime(m[3], monthNumber(m[1]), m[2], m[4]), nil
	}
	return text, nil
}

// numberAsTime catches the numbers that, as epoch seconds, would land in 1970 or centuries ahead.
func (r *reader) numberAsTime(text, whole, fraction, exponent string) (string, error) {
	text = strings.Replace(text, ",", ".", 1)
	value, _ := strconv.ParseFloat(text, 64) // The only error left is a range error, and infinity is no time.
	switch {
	case exponent != "" && len(whole)+len(fraction) < 8:
		return "", rowErrorf(event.CodeInvalidTime, "the time %s has lost its digits, as in a spreadsheet; export that column as whole numbers", text)
	case timestamp.IsCompactDate(text):
		return text, nil
	case value >= 25569 && value < 73051: // 1970 to 2100.
		day := time.Date(1899, 12, 30, 0, 0, int(math.Round(value*86400)), 0, time.UTC).Format(time.DateTime)
		r.warn("line %d: reading %s as a spreadsheet's day number, %s", r.row.Line, text, day)
		return day, nil
	case value < 1e8:
		return "", rowErrorf(event.CodeInvalidTime, "the time %s is too small for epoch seconds; check that --time names the right column", text)
	}
	return text, nil
}

func (r *reader) numericDate(text string, m []string) (string, error) {
	a, b, c, clock := m[1], m[3], m[4], m[5]
	if len(a) > 2 {
		return joinTime(a, b, c, clock), nil
	}
	order, err := r.dateOrder(text, atoi(a), atoi(b), len(c) == 4, m[2] == ".")
	switch order {
	case "dmy":
		return joinTime(c, b, a, clock), err
	case "mdy":
		return joinTime(c, a, b, clock), err
	}
	return joinTime(a, b, c, clock), err
}

func (r *reader) dateOrder(text string, a, b int, fullYear, dotted bool) (string, error) {
	const fix = "add --date-order dmy or --date-order mdy"
	switch {
	case r.DateOrder != "":
		return r.DateOrder, nil
	case !fullYear:
		return "", fmt.Errorf("the date %s does not show which part is the day and which the year; %s (or ymd)", fault.Quote(text), fix)
	case a == b || min(a, b) > 12 || min(a, b) == 0 || max(a, b) > 31: // The same, or no date, either way.
		return "dmy", nil
	case a > 12:
		r.profile.dateOrder.observe("dmy", r.row.Line, text)
	case b > 12:
		r.profile.dateOrder.observe("mdy", r.row.Line, text)
	}
	ambiguous := "dates such as %s never show which part is the day; " + fix
	if dotted {
		ambiguous = ""
	}
	order, err := r.choose(&r.profile.dateOrder, ambiguous, text)
	if err != nil || order != "" {
		return order, err
	}
	r.warn("reading dates such as %s day first; --date-order changes that", fault.Quote(text))
	return "dmy", nil
}

// joinTime writes a date year first, and then its time of day. Two digits are a year from 1970 to 2069.
func joinTime(year, month, day, clock string) string {
	if len(year) == 2 {
		year = strconv.Itoa(1970 + (atoi(year)+30)%100)
	}
	if m := twelveHours.FindStringSubmatch(clock); m != nil && atoi(m[1]) <= 12 {
		hour := atoi(m[1]) % 12
		if strings.EqualFold(m[3], "p") {
			hour += 12
		}
		clock = strconv.Itoa(hour) + cmp.Or(m[2], ":00") + m[4]
	}
	return year + "-" + month + "-" + day + " " + clock
}

// monthNumber is "0", which is no month, for a name that is not English.
func monthNumber(name string) string {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(full[:len(name)], name) {
			return strconv.Itoa(int(month))
		}
	}
	return "0"
}

// atoi is for the few digits that a pattern has matched.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
