package admission_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/topk/topk/shared/internal/base/admission"
	"github.com/topk/topk/shared/internal/base/fault"
)

type countingReader struct {
	io.Reader
	total *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.total.Add(int64(n))
	return n, err
}

func TestBodiesPastThePoolStayUnreadAndAreThenRejected(t *testing.T) {
	const size, limit, senders = 2 << 20, 4 << 20, 50
	text := strings.Repeat("x", size)
	for _, declared := range []int64{size, -1} {
		synctest.Test(t, func(t *testing.T) {
			gate := admission.NewGate(1<<20, 1, 8<<20)
			var read, admitted, rejected atomic.Int64
			var all sync.WaitGroup
			for range senders {
				all.Go(func() {
					r := httptest.NewRequest(http.MethodPost, "/", countingReader{strings.NewReader(text), &read})
					r.ContentLength = declared
					body, _, err := gate.ReadBody(r, limit)
					if f, ok := errors.AsType[*fault.Error](err); ok && f.Code == "busy" {
						rejected.Add(1)
					} else if string(body) == text {
						admitted.Add(1)
					}
				})
			}
			synctest.Wait()
			if read.Load() > 9<<20 {
				t.Errorf("declaring %d: %d bytes were read into a pool of 8 MB", declared, read.Load())
			}
			if _, _, err := gate.ReadBody(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(text[:500_000])), limit); err != nil {
				t.Errorf("a small body: %v", err)
			}
			all.Wait()
			if admitted.Load() < 3 || admitted.Load()+rejected.Load() != senders {
				t.Errorf("declaring %d: %d admitted and %d rejected", declared, admitted.Load(), rejected.Load())
			}
		})
	}
}
