package event

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
)

// actorHashBytes of the HMAC are kept. Among a billion actors of one item, the chance of any collision is 3%.
const actorHashBytes = 8

type actorHasher struct {
	mac    hash.Hash
	buffer []byte
	// A record's rows share their actor.
	last, lastHash string
}

// HashActor is the form in which an actor is stored under a key.
func HashActor(key []byte, actor string) string {
	return (&parseState{req: Request{ActorKey: key}}).hashActor(actor)
}

// hashActor returns the form in which an actor is stored, which must never change.
func (r *parseState) hashActor(actor string) string {
	if r.actors == nil {
		r.actors = &actorHasher{mac: hmac.New(sha256.New, r.req.ActorKey)}
	}
	h := r.actors
	if actor != h.last {
		h.buffer = append(h.buffer[:0], actor...)
		h.mac.Reset()
		h.mac.Write(h.buffer)
		h.buffer = h.mac.Sum(h.buffer[:0])
		h.last = actor
		h.lastHash = base64.RawURLEncoding.EncodeToString(h.buffer[:actorHashBytes])
	}
	return h.lastHash
}
