package api

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// gzipFrom is the size past which a reply is worth compressing. An HTTP API does not do that itself, and AWS bills the bytes.
const gzipFrom = 4 << 10

var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return w
}}

func compress(plain []byte) []byte {
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	var out bytes.Buffer
	w.Reset(&out)
	// A buffer never fails a write.
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

// acceptsGzip is true only of a request that names gzip, with a quality above zero.
func acceptsGzip(r *http.Request) bool {
	for _, header := range r.Header.Values("Accept-Encoding") {
		for choice := range strings.SplitSeq(strings.ToLower(header), ",") {
			if coding, quality, weighted := strings.Cut(choice, ";"); strings.TrimSpace(coding) == "gzip" {
				q, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(quality), "q="), 64)
				return !weighted || err == nil && q > 0
			}
		}
	}
	return false
}
