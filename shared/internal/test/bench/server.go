package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topk/topk/shared/client"
)

// senders is how many connections carry events, to topk and to its peer alike.
const senders = 8

// server is the real topk serve, with default settings.
type server struct {
	*process
	address string
	// parameters are those of each post, and board is the one that is read.
	parameters, board string
	http              *http.Client
}

// startServer gives it an empty data folder.
func (b *bench) startServer(ctx context.Context) (*server, error) {
	return b.startServerOn(ctx, "data")
}

func (b *bench) startServerOn(ctx context.Context, dir string, flags ...string) (*server, error) {
	p, address, err := b.listening(ctx, func(address, _ string) *exec.Cmd {
		return exec.Command(filepath.Join(b.programs, "topk"), append([]string{"serve", "--addr", address, "--data", dir}, flags...)...)
	})
	if err != nil {
		return nil, err
	}
	s := &server{process: p, address: address, http: &http.Client{Timeout: waitTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 2 * senders}}}
	if err := s.call(ctx, http.MethodGet, "/healthz", nil, new(any)); err != nil {
		s.kill()
		return nil, err
	}
	return s, nil
}

func (s *server) call(ctx context.Context, method, path string, body []byte, out any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return json.Unmarshal(text, out)
}

func (s *server) post(ctx context.Context, body []byte) error {
	var receipt client.Receipt
	err := s.call(ctx, http.MethodPost, "/api/v1/events?"+s.parameters, body, &receipt)
	if err == nil && receipt.Rejected > 0 {
		return fmt.Errorf("an event was rejected: %s", receipt.Errors[0].Message)
	}
	return err
}

// postRetrying needs no pause, since the server holds a request for 10 s before it answers busy.
func (s *server) postRetrying(ctx context.Context, body []byte) error {
	const attempts = 50
	for range attempts {
		if done, err := unlessBusy(s.post(ctx, body)); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("a request was refused %d times", attempts)
}

// unlessBusy hides the errors that ask for a retry.
func unlessBusy(err error) (done bool, _ error) {
	if err != nil && (strings.Contains(err.Error(), `"busy"`) || strings.Contains(err.Error(), `"behind"`)) {
		return false, nil
	}
	return err == nil, err
}

func (s *server) top(ctx context.Context, window string) (list client.TopList, err error) {
	return list, s.call(ctx, http.MethodGet, "/api/v1/topk?k=1&board="+s.board+"&window="+window, nil, &list)
}

// send posts the bodies, one every interval, or as fast as the server takes them if that is zero.
func (s *server) send(ctx context.Context, bodies [][]byte, interval time.Duration) error {
	return s.sendOver(ctx, senders, bodies, interval)
}

func (s *server) sendOver(ctx context.Context, senders int, bodies [][]byte, interval time.Duration) error {
	began := time.Now()
	return spread(ctx, senders, func(ctx context.Context, sender int) error {
		for i := sender; i < len(bodies); i += senders {
			time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
			if err := s.postRetrying(ctx, bodies[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// load sends at full speed, and returns once the list of all time has the given total.
func (s *server) load(ctx context.Context, bodies [][]byte, total int) error {
	if err := s.send(ctx, bodies, 0); err != nil {
		return err
	}
	return await(ctx, "every event to be visible", func() (bool, error) {
		list, err := s.top(ctx, "all")
		if list.Total > uint64(total) {
			return false, fmt.Errorf("%d events were sent and %d counted", total, list.Total)
		}
		return list.Total == uint64(total), err
	})
}

// spread runs n workers at once. The first error stops the others.
func spread(ctx context.Context, n int, work func(ctx context.Context, worker int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range n {
		workers.Go(func() error { return work(ctx, worker) })
	}
	return workers.Wait()
}
