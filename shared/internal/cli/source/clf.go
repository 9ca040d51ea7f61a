package source

import "strings"

// parseCLF appends the requestColumns of a line such as this. It ignores any further fields.
//
//	192.0.2.1 - frank [07/May/2026:14:02:30 +0000] "GET /cart HTTP/1.1" 200 512 "https://example.com/" "curl/8"
func parseCLF(cells []string, line string) ([]string, bool) {
	// The client chooses the user name, which may hold spaces and brackets, but no bare quote.
	head, rest, _ := strings.Cut(line, `] "`)
	bracket := strings.LastIndex(head, " [")
	requestLine, rest, ok := cutQuoted(rest, startsWithStatus)
	if !ok || bracket < 0 {
		return nil, false
	}
	q := request{ip: clientAddress(head[:bracket]), time: head[bracket+len(" ["):]}
	q.method, q.uri = splitRequestLine(requestLine)
	q.status, rest, _ = cutField(rest)
	q.bytes, rest, _ = cutField(rest)
	for _, header := range []*string{&q.referer, &q.agent} {
		if !strings.HasPrefix(rest, ` "`) {
			break
		}
		if *header, rest, ok = cutField(rest); !ok {
			return nil, false
		}
		*header = unescape(*header)
	}
	return q.appendTo(cells)
}

func startsWithStatus(text string) bool {
	status, _, _ := strings.Cut(strings.TrimLeft(text, " \t"), " ")
	_, ok := logNumber(status)
	return ok
}

// clientAddress reads the fields before the time: the address, the identity and the user. A virtual host or
// a syslog prefix may come first, and the address may be an X-Forwarded-For list, which starts with the client.
func clientAddress(head string) string {
	head = strings.TrimSpace(head)
	before, _, hasDash := strings.Cut(head, " - ")
	if !hasDash {
		before, _, _ = strings.Cut(head, " ")
	}
	before, _, _ = strings.Cut(strings.TrimSpace(before), ",")
	return before[strings.LastIndexAny(before, " \t")+1:]
}
