//go:build integration

package valkeycache

import (
	"context"
	"crypto/x509"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/backend/cache"
	"github.com/topk/topk/shared/internal/backend/cache/cachetest"
	"github.com/topk/topk/shared/internal/test/testkit/awsfake"
)

var value = cache.Value{Tick: 7, Parts: [][]byte{[]byte("a"), []byte("b")}}

func start(t *testing.T) (*awsfake.Valkey, Options) {
	t.Parallel()
	server := awsfake.StartValkey(t)
	server.Allow("topk", "first")
	return server, Options{Address: server.Address, Roots: server.Roots, User: "topk", Password: fixed("first")}
}

func connect(t *testing.T, o Options) *Cache {
	c := Open(o)
	t.Cleanup(c.Close)
	eventually(t, "a publish", func() bool { return c.Publish(t.Context(), "k", value) == nil })
	return c
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestIntegrationContract(t *testing.T) {
	server, options := start(t)
	c := connect(t, options)
	cachetest.Run(t, c)
	if denied := server.Do("ACL", "LOG"); denied != "[]" {
		t.Errorf("used commands that a serverless cache blocks: %s", denied)
	}
	if got := server.Do("HGETALL", "topk:1:k"); got != "map[1:a 2:b tick:7]" {
		t.Errorf("the stored layout is %s", got)
	}
	if ttl, _ := strconv.Atoi(server.Do("TTL", "topk:1:k")); ttl < 3000 || ttl > 3600 {
		t.Errorf("the key lives for %d s, want an hour", ttl)
	}
	server.Do("HDEL", "topk:1:k", "1")
	if got, err := c.Latest(t.Context(), "k"); err == nil {
		t.Errorf("a value that lacks a part was read as %+v", got)
	}
}

func TestIntegrationTokensRefresh(t *testing.T) {
	server, options := start(t)
	var token atomic.Value
	token.Store("first")
	options.Password = func(context.Context) (string, error) { return token.Load().(string), nil }
	options.RefreshEvery = 50 * time.Millisecond
	c := connect(t, options)
	eventually(t, "the open connection to sign in again", func() bool { return strings.Contains(server.Do("INFO", "commandstats"), "cmdstat_auth:") })

	server.Allow("topk", "second")
	token.Store("second")
	server.Do("ACL", "SETUSER", "topk", "<first")
	server.Do("SCRIPT", "FLUSH")
	server.Do("CLIENT", "KILL", "USER", "topk")
	if err := c.Publish(t.Context(), "after", value); err != nil {
		t.Errorf("the first call after the server hung up and the old token ran out: %v", err)
	}
}

func TestIntegrationOutage(t *testing.T) {
	server, options := start(t)
	before := connect(t, options)
	server.Stop()
	during := Open(options)
	defer during.Close()
	for _, c := range []*Cache{before, during} {
		if _, err := c.Latest(t.Context(), "k"); err == nil || errors.Is(err, cache.ErrMiss) {
			t.Errorf("with the server down: got %v", err)
		}
	}
	server.Start()
	server.Allow("topk", "first")
	for _, c := range []*Cache{before, during} {
		eventually(t, "a miss from the empty server", func() bool {
			_, err := c.Latest(t.Context(), "k")
			return errors.Is(err, cache.ErrMiss)
		})
	}
}

func TestIntegrationAStalledServerTimesOut(t *testing.T) {
	server, options := start(t)
	c := connect(t, options)
	// Closing the connection that sends this takes a second of the pause.
	server.Do("CLIENT", "PAUSE", "8000", "ALL")
	if _, err := c.Latest(t.Context(), "k"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	eventually(t, "the value", func() bool {
		got, err := c.Latest(t.Context(), "k")
		return err == nil && got.Tick == value.Tick
	})
}

func TestIntegrationAReadWaitsForASlowFirstConnection(t *testing.T) {
	_, options := start(t)
	connect(t, options)
	delay := sync.OnceFunc(func() { time.Sleep(1200 * time.Millisecond) })
	password := options.Password
	options.Password = func(ctx context.Context) (string, error) {
		delay()
		return password(ctx)
	}
	c := Open(options)
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if got, err := c.Latest(ctx, "k"); err != nil || got.Tick != value.Tick {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestIntegrationErrorsNameTheirCause(t *testing.T) {
	_, options := start(t)
	wrongPassword, untrusted := options, options
	wrongPassword.Password, untrusted.Roots = fixed("wrong"), x509.NewCertPool()
	for cause, o := range map[string]Options{"WRONGPASS": wrongPassword, "unknown authority": untrusted} {
		c := Open(o)
		defer c.Close()
		if err := c.Publish(t.Context(), "k", value); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestIntegrationACallOutlivesAConnectionThatDiedUnnoticed(t *testing.T) {
	server, options := start(t)
	c := connect(t, options)
	server.Do("CLIENT", "KILL", "USER", "topk")
	if got, err := c.Latest(t.Context(), "k"); err != nil || got.Tick != value.Tick {
		t.Errorf("got %+v, %v", got, err)
	}
}
