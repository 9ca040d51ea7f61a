package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/topk/topk/shared/internal/cli"
)

// serving runs topk serve until stop, which returns its exit status.
func serving(t *testing.T, dir string, flags ...string) (url string, stop func() int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	said, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- cli.Run(ctx, append([]string{"serve", "--addr", "127.0.0.1:0", "--data", dir}, flags...), nil, io.Discard, stderr)
	}()
	first, err := bufio.NewReader(said).ReadString('\n')
	url = regexp.MustCompile(`http://\S+`).FindString(first)
	if url == "" {
		t.Fatalf("serve said %q, %v", first, err)
	}
	go func() { _, _ = io.Copy(io.Discard, said) }()
	return url, func() int { cancel(); return <-status }
}

func TestServeFinishesARequestInFlightAndKeepsIt(t *testing.T) {
	dir := t.TempDir()
	url, stop := serving(t, dir)
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	responses := bufio.NewReader(conn)
	exchange := func(text string, want int) {
		t.Helper()
		_, _ = io.WriteString(conn, text) // The read below reports any failure.
		response, err := http.ReadResponse(responses, nil)
		if err != nil || response.StatusCode != want {
			t.Fatalf("got %v, %v; want %d", response, err, want)
		}
		response.Body.Close()
	}
	exchange("POST /api/v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 15\r\nExpect: 100-continue\r\n\r\n", http.StatusContinue)
	stopped := make(chan int)
	go func() { stopped <- stop() }()
	for probe := conn; probe != nil; {
		// The shutdown has begun once the listener refuses.
		probe, _ = net.Dial("tcp", conn.RemoteAddr().String())
		if probe != nil {
			probe.Close()
		}
	}
	exchange(`{"item_id":"a"}`, http.StatusAccepted)
	if status := <-stopped; status != 0 {
		t.Errorf("serve ended with %d", status)
	}

	url, stop = serving(t, dir)
	defer stop()
	if got := operate(t, 0, "", "top", "--url", url, "--csv"); !strings.Contains(got, "1,a,1,1,true") {
		t.Errorf("after a restart the list is %q", got)
	}
}

func TestServeAndDemoRefuseWithACause(t *testing.T) {
	dir, config := t.TempDir(), filepath.Join(t.TempDir(), "topk.yaml")
	if err := os.WriteFile(config, []byte("lane: 8"), 0o600); err != nil {
		t.Fatal(err)
	}
	url, stop := serving(t, dir)
	defer stop()
	taken := strings.TrimPrefix(url, "http://")
	operate(t, 1, "is in use by another topk process", "serve", "--data", dir, "--addr", "127.0.0.1:0")
	operate(t, 1, "is in use by another topk process", "serve", "--data", dir, "--addr", taken)
	operate(t, 1, "choose another address with --addr", "serve", "--data", t.TempDir(), "--addr", taken)
	operate(t, 1, `unknown key "lane"`, "serve", "--data", t.TempDir(), "--config", config)
	operate(t, 2, "a host and a port", "serve", "--data", t.TempDir(), "--addr", "8080")
	operate(t, 1, "is not empty", "demo", "--data", dir)
	operate(t, 0, "", "status", "--url", url)
}

func TestCostPrintsTheSameInBothForms(t *testing.T) {
	var estimate struct {
		Shards, Lanes int
		Total         float64
		Lines         []struct{ Dollars float64 }
	}
	if err := json.Unmarshal([]byte(operate(t, 0, "", "cost", "--events-per-second", "1e6", "--json")), &estimate); err != nil {
		t.Fatal(err)
	}
	for _, line := range estimate.Lines {
		estimate.Total -= line.Dollars
	}
	text := operate(t, 0, "", "cost", "--events-per-second", "1000000", "--reads-per-second", "10000")
	if estimate.Total > 0.01 || estimate.Total < -0.01 || estimate.Shards != 32 || estimate.Lanes != 16 ||
		!strings.Contains(text, "lanes: 16, aws.shards: 32, aws.aggregators: 3") || !regexp.MustCompile(`API Gateway requests a second +11,000 +10,000 +over`).MatchString(text) {
		t.Errorf("%+v\n%s", estimate, text)
	}
	operate(t, 2, "events-per-second", "cost")
	operate(t, 2, "must be 0, or from", "cost", "--events-per-second", "NaN")
	operate(t, 2, "--top-share", "cost", "--events-per-second", "1", "--top-share", "20")
	operate(t, 2, "--batch", "cost", "--events-per-second", "1", "--batch", "0")
}
