package auth

import (
	"context"
	"slices"
	"strings"

	"github.com/topk/topk/shared/internal/base/fault"
)

// Caller is the holder of a key, an anonymous sender or a trusted one. Its errors are *fault.Error.
type Caller interface {
	// Name is the producer's name in the archive, and keeps its idempotency keys apart. It may be empty.
	Name() string
	// Permit checks a scope on a board. An empty board asks whether the caller has the scope on any.
	Permit(scope Scope, board string) error
	// Spend takes events from the caller's rate limit: all of them, or none.
	Spend(ctx context.Context, events int) error
	// SpendRequest takes one request from the rate limit of a key that cannot write.
	SpendRequest(ctx context.Context) error
}

// EveryBoard asks Permit whether the caller has a scope on all boards. It is no board's name.
const EveryBoard = "*"

// Trusted is a named caller within the process. It may do anything, at any rate.
type Trusted string

// Name is the producer's name.
func (t Trusted) Name() string { return string(t) }

// Permit allows everything.
func (Trusted) Permit(Scope, string) error { return nil }

// Spend allows any number of events.
func (Trusted) Spend(context.Context, int) error { return nil }

// SpendRequest allows any number of requests.
func (Trusted) SpendRequest(context.Context) error { return nil }

// anonymous has no key, and may read only what is public.
type anonymous struct {
	// denial, if set, replaces the error that asks for a key.
	denial error
}

func (anonymous) Name() string { return "" }

func (n anonymous) Permit(scope Scope, _ string) error {
	if n.denial != nil {
		return n.denial
	}
	return fault.New(fault.Unauthorized, "missing_key",
		"this needs a key with scope %s, in Authorization: Bearer KEY or X-Api-Key; make one with topk keys create NAME --scope %[1]s", scope)
}

func (n anonymous) Spend(context.Context, int) error { return n.Permit(ScopeWrite, "") }

func (anonymous) SpendRequest(context.Context) error { return nil }

// holder has a valid key.
type holder struct {
	key    *Key
	limits *limits
}

func (h holder) Name() string { return h.key.Name }

func (h holder) Permit(scope Scope, board string) error {
	if !h.key.has(scope) {
		return fault.New(fault.Forbidden, "forbidden_scope",
			"this needs scope %s, and key %s has only %s; make one with topk keys create NAME --scope %[1]s", scope, h.key.ID, JoinScopes(h.key.Scopes))
	}
	if board == EveryBoard && len(h.key.Boards) > 0 {
		return fault.New(fault.Forbidden, "forbidden_board",
			"this needs a key for all boards, and key %s is only for %s; make one with topk keys create NAME --scope %s", h.key.ID, strings.Join(h.key.Boards, ", "), scope)
	}
	if board != "" && len(h.key.Boards) > 0 && !slices.Contains(h.key.Boards, board) {
		return fault.New(fault.Forbidden, "forbidden_board",
			"key %s is not for board %s; name one of its boards (%s), or use another key", h.key.ID, fault.Quote(board), strings.Join(h.key.Boards, ", "))
	}
	return nil
}

func (h holder) Spend(ctx context.Context, events int) error {
	if h.key.Rate == 0 || events <= 0 {
		return nil
	}
	return h.limits.spend(ctx, meter{h.key.Name, eventsUnit}, h.key.Rate, events)
}

// SpendRequest passes a key that can write, whose rate is in events.
func (h holder) SpendRequest(ctx context.Context) error {
	if h.key.Rate == 0 || h.key.has(ScopeWrite) {
		return nil
	}
	return h.limits.spend(ctx, meter{h.key.Name, requestsUnit}, h.key.Rate, 1)
}
