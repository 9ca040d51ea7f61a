package dynamostore_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/backend/store"
	"github.com/topk/topk/shared/internal/backend/store/dynamostore"
	"github.com/topk/topk/shared/internal/test/testkit/awsfake"
)

// BenchmarkPut measures the SDK's work for a call, which the cost model and the scale benchmark charge to each function.
// The calls end at a stub of the HTTP client, so TLS and the kernel are left out.
func BenchmarkPut(b *testing.B) {
	for _, size := range []int{16, 32 << 10} {
		b.Run(fmt.Sprint(size, " bytes"), func(b *testing.B) {
			config := awsfake.Config("http://127.0.0.1:1")
			config.HTTPClient = emptyResponses{}
			st := dynamostore.New(config, "table")
			item := store.Item{Key: store.Key{Partition: "claim/orders/1", Sort: "claim"}, Value: make([]byte, size)}
			for b.Loop() {
				if err := st.Put(b.Context(), item, store.IfExpired(time.Now())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

type emptyResponses struct{}

func (emptyResponses) Do(r *http.Request) (*http.Response, error) {
	_, err := io.Copy(io.Discard, r.Body)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, err
}
