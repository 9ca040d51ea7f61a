// Package auth keeps the API's keys, and decides what the sender of a request may do.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/topk/topk/shared/internal/base/fault"
)

// Scope is a permission.
type Scope string

// The scopes. ScopeAdmin has all the others.
const (
	ScopeWrite    Scope = "write"
	ScopeBackfill Scope = "backfill"
	ScopeRead     Scope = "read"
	ScopeModerate Scope = "moderate"
	ScopeLabel    Scope = "label"
	ScopeAdmin    Scope = "admin"
)

// Scopes are all that a key can have.
var Scopes = []Scope{ScopeWrite, ScopeBackfill, ScopeRead, ScopeModerate, ScopeLabel, ScopeAdmin}

const (
	// A name travels in every row that its producer sends.
	maxNameBytes = 64
	maxRate      = 1_000_000_000
)

// A key's text is topk_ID_SECRET. The id finds its record, and is not secret.
var keyText = regexp.MustCompile(`^topk_([0-9a-f]{12})_[0-9a-f]{48}$`)

// Grant is what a key allows.
type Grant struct {
	// Name is the producer. Its keys share one rate limit and one set of idempotency keys.
	Name   string  `json:"name"`
	Scopes []Scope `json:"scopes"`
	// Boards is empty for all of them.
	Boards []string `json:"boards,omitempty"`
	// Rate is in events a second, or in requests for a key that cannot write. Zero means no limit.
	Rate int `json:"rate,omitempty"`
	// Expires marks a temporary key, which does not close an open server.
	Expires time.Time `json:"expires,omitzero"`
}

// Key describes a key. Nothing in it gives the key's text away.
type Key struct {
	ID string `json:"id"`
	Grant
	Created time.Time `json:"created"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// record is a key as it is stored. A plain SHA-256 is enough, since the secret has 192 random bits.
type record struct {
	Key
	Hash string `json:"hash"`
}

// Check names what is wrong with a grant.
func (g Grant) Check() error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	switch {
	case strings.TrimSpace(g.Name) == "" || len(g.Name) > maxNameBytes || !utf8.ValidString(g.Name) || strings.ContainsFunc(g.Name, unprintable):
		return fmt.Errorf("the name %s must be 1 to %d bytes of printable text", fault.Quote(g.Name), maxNameBytes)
	case len(g.Scopes) == 0:
		return errors.New("a key needs a scope: " + JoinScopes(Scopes))
	case g.Rate < 0 || g.Rate > maxRate:
		return fmt.Errorf("the rate is %d; it must be from 1 to %d a second, or 0 for no limit", g.Rate, maxRate)
	case slices.Contains(g.Boards, ""):
		return errors.New("a board's name is empty; name no board to allow them all")
	}
	for _, scope := range g.Scopes {
		if !slices.Contains(Scopes, scope) {
			return fmt.Errorf("unknown scope %s; the scopes are %s", fault.Quote(string(scope)), JoinScopes(Scopes))
		}
	}
	return nil
}

// JoinScopes writes scopes as --scope takes them.
func JoinScopes(scopes []Scope) string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return strings.Join(names, ",")
}

// has lets backfill imply write, without which it would be of no use.
func (g Grant) has(scope Scope) bool {
	return slices.ContainsFunc(g.Scopes, func(held Scope) bool {
		return held == scope || held == ScopeAdmin || held == ScopeBackfill && scope == ScopeWrite
	})
}

func (g Grant) temporary() bool { return !g.Expires.IsZero() }

func newKeyText() (id, text string) {
	var random [6 + 24]byte
	_, _ = rand.Read(random[:]) // It never fails.
	id = hex.EncodeToString(random[:6])
	return id, "topk_" + id + "_" + hex.EncodeToString(random[6:])
}

// idOf is empty for text that cannot be a key.
func idOf(text string) string {
	if !keyText.MatchString(text) {
		return ""
	}
	return strings.Split(text, "_")[1]
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (r *record) matches(text string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Hash), []byte(hashOf(text))) == 1
}
